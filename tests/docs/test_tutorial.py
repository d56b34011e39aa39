"""The tutorial's files are saved, and its commands run, exactly as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

PAGE = (Path(__file__).parents[2] / "docs/start/tutorial.md").read_text()
BLOCK = re.compile(r"(?:as\s`([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```", flags=re.DOTALL | re.MULTILINE)


def matches(printed, output):
    """`...` is any lines if it stands alone, and otherwise any text within its line."""
    lines = (
        r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + "\n"
        for line in printed.splitlines()
    )
    return bool(re.fullmatch("".join(lines), output))


@pytest.mark.parametrize(
    ("printed", "expected"),
    [("a\n...\n", True), ("a\nb ...\n...\nd\n", True), ("a\n...\nc\n", False), ("a...d\n", False)],
)
def test_only_what_the_dots_stand_for_may_differ(printed, expected):
    assert matches(printed, "a\nb 1\nc\nd\n") == expected


def test_the_tutorial(tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}
    commands = []
    for name, kind, text in BLOCK.findall(PAGE):
        if kind != "console":
            assert name, f"the page does not say where to save this:\n{text}"
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
            continue
        for command, printed in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            result = subprocess.run(
                command,
                shell=True,
                cwd=tmp_path,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            # These depend on what the cache holds.
            output = re.sub(r"(?m)^(Building|Getting|Caching) .*\n", "", result.stdout)
            assert result.returncode == 0 and matches(printed, output), f"$ {command}\n{output}"
            commands.append(command)

    assert len(commands) == PAGE.count("\n$ ")
    cases = ElementTree.parse(tmp_path / "results.xml").iter("testcase")
    assert [case.get("name") for case in cases] == ["traffic"]
    (workflow,) = (tmp_path / ".github/workflows").iterdir()
    assert commands[-1].startswith(re.findall(r"- run: (.*)", workflow.read_text())[-1])
