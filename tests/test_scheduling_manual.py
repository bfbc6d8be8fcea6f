"""The manual's code runs and prints what it shows, and its tables hold every step."""

import inspect
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from treadle import Schedule

PAGE = (Path(__file__).parent.parent / "docs" / "scheduling.md").read_text("utf-8")
BLOCKS = re.findall(r"^```(\w*)\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


def run_python(code, names):
    """Each block gets a file, since Treadle reads a function's source."""
    path = Path(tempfile.mkdtemp(dir="."), "example.py")
    path.write_text(code, "utf-8")
    exec(compile(code, str(path), "exec"), names)


def run_shell(code, _):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    subprocess.run(code, shell=True, check=True, env={**os.environ, "PATH": path})


def test_the_examples_print_what_is_shown(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for (language, code), (following, text) in zip(BLOCKS, [*BLOCKS[1:], ("", "")]):
        if language != "text":
            {"python": run_python, "sh": run_shell}[language](code, names)
            printed = re.sub(r"\S*/example\.py", "example.py", capfd.readouterr().out)
            assert printed == (text if following == "text" else "")


def row_for(name, method):
    parameters = list(inspect.signature(method).parameters.values())[1:]
    plain = (str(parameter.replace(annotation=parameter.empty)) for parameter in parameters)
    return f"{name}({', '.join(plain)})"


def test_the_tables_have_every_step_with_its_arguments():
    methods = inspect.getmembers(Schedule, inspect.isfunction)
    steps = [row_for(name, f) for name, f in methods if name[0] != "_" and name != "parse"]
    assert sorted(re.findall(r"^\| `(\w+\(.*?\))`", PAGE, re.MULTILINE)) == sorted(steps)
