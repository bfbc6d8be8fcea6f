# Each target installs what it needs into .venv. To choose the interpreter: make PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
# Tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

# The environment is made anew for another interpreter, or when pyproject.toml changes.
INTERPRETER := $(shell $(PYTHON) -c 'import os, sys, zlib; \
	sys.version_info >= (3, 11) and print(zlib.crc32(os.fsencode(sys.base_prefix + sys.version)))')
ifeq ($(INTERPRETER),)
$(error Treadle needs Python 3.11 or later, which `$(PYTHON)` is not: name one with PYTHON=)
endif
ENVIRONMENT := .venv/made-$(INTERPRETER)

.PHONY: demo test lint bench gpu-check
.NOTPARALLEL:

demo: $(ENVIRONMENT)
	$(BIN)/python examples/demo.py

test: .venv/with-test
	$(BIN)/pytest --numprocesses=auto --dist=worksteal --quiet $(ARGS)
	$(BIN)/lit --succinct --verbose filecheck

lint: .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright --pythonpath $(BIN)/python

bench: .venv/with-bench
	@$(BIN)/python -m benchmarks $(ARGS)

# It has an environment of its own, which keeps PYTHON's CuPy. With no network: WHEELS=folder
gpu-check:
	@$(PYTHON) benchmarks/gpu_check.py $(if $(WHEELS),--wheels "$(WHEELS)")

$(ENVIRONMENT): pyproject.toml
	"$$($(PYTHON) -c 'import sys; print(sys._base_executable)')" -m venv --clear .venv
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/with-%: $(ENVIRONMENT)
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
