"""Ops, types and verifiers. Nothing here rewrites."""

import sys

_FIRST = "xdsl.ir" not in sys.modules

from . import shortcuts  # noqa: E402

shortcuts.install(before_any_ir=_FIRST)
