"""With a stand-in for the hardware, whose source the tests can change."""

import sys
from importlib import import_module
from pathlib import Path

import pytest

from nvbrick_tools.eda import exports
from nvbrick_tools.eda.exports import exported
from nvbrick_tools.errors import ToolError

SOURCE = """
import os, uuid
from nvbrick.verilog import Verilog
WORD = "old"
def export(option):
    if option == "refuse":
        raise ValueError("no such width")
    if option == "crash":
        os._exit(9)
    return Verilog(f"{WORD} {option} {uuid.uuid4()}", "top", (), {})
"""


@pytest.fixture
def hardware(tmp_path, monkeypatch):
    (tmp_path / "stand_in").mkdir()
    (tmp_path / "stand_in/__init__.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("NVBRICK_CACHE", str(tmp_path / "cache"))
    module = import_module("stand_in")
    monkeypatch.setattr(exports, "nvbrick", module)
    yield module
    del sys.modules["stand_in"]


def test_an_export_is_made_again_only_for_other_options_source_or_tools(hardware, monkeypatch):
    hardware.WORD = "patched"
    first = exported(hardware.export, 1)
    assert first.startswith("old 1 ") and first.top == "top"
    assert exported(hardware.export, 1) == first
    assert exported(hardware.export, 2).startswith("old 2 ")

    Path(hardware.__file__).write_text(SOURCE.replace('"old"', '"new"', 1))
    second = exported(hardware.export, 1)
    assert second.startswith("new 1 ")
    monkeypatch.setattr(exports, "version", lambda package: "9.9")
    assert exported(hardware.export, 1) != second


def test_an_edit_during_the_export_is_not_kept_under_the_old_source(hardware, monkeypatch):
    run = exports._run

    def edit_and_run(*arguments):
        Path(hardware.__file__).write_text(SOURCE.replace('"old"', '"new"'))
        run(*arguments)

    monkeypatch.setattr(exports, "_run", edit_and_run)
    assert exported(hardware.export, 1).startswith("old ")
    assert exported(hardware.export, 1).startswith("new ")


def test_a_failure_reaches_the_caller(hardware):
    with pytest.raises(ValueError, match=r"^no such width$"):
        exported(hardware.export, "refuse")
    with pytest.raises(ToolError, match=r"^the export failed: exit status 9$"):
        exported(hardware.export, "crash")
