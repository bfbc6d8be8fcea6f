"""The code of docs/memory.md runs, and prints what the page shows."""

import re
from pathlib import Path

from test_scheduling_manual import run_python

PAGE = (Path(__file__).parent.parent / "docs" / "memory.md").read_text("utf-8")


def test_the_examples_print_what_is_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    examples = re.findall(r"^```python\n(.*?)^```\s+```text\n(.*?)^```", PAGE, re.DOTALL | re.M)
    assert len(examples) == PAGE.count("```python")
    for code, text in examples:
        run_python(code, names)
        assert capsys.readouterr().out == text
