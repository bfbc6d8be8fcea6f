"""What the README tells a new user to do works."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import treadle

ROOT = Path(__file__).parent.parent
README = (ROOT / "README.md").read_text("utf-8")
(EXAMPLE,) = re.findall(r"^```python\n(.*?)^```", README, re.DOTALL | re.MULTILINE)


def test_the_example_runs(tmp_path, capsys):
    script = tmp_path / "example.py"
    script.write_text(EXAMPLE)
    names = runpy.run_path(str(script))
    np.testing.assert_allclose(names["C"], names["A"] @ names["B"])
    assert treadle.Schedule.parse(capsys.readouterr().out) == names["kernel"].schedule


@pytest.mark.parametrize("link", re.findall(r"\]\((?!https:)([^)#]+)", README))
def test_links_lead_to_files(link):
    assert (ROOT / link).is_file()


def test_every_page_is_linked():
    pages = (page.relative_to(ROOT) for page in ROOT.glob("docs/*.md"))
    assert [page for page in pages if f"]({page})" not in README] == []


def test_it_names_the_targets_of_the_makefile():
    (targets,) = re.findall(r"^\.PHONY: (.*)", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert re.findall(r"^make ([\w-]+)", README, re.MULTILINE) == targets.split()
