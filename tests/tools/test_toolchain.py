import pytest
import rattler

from nvbrick_tools.eda.cache import cached_folder
from nvbrick_tools.eda.toolchain import VERILATOR, find, require_compiler
from nvbrick_tools.errors import ToolError


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """An empty cache and PATH, and no conda-forge. Returns a function that installs a Verilator."""

    async def offline(*_, **__):
        raise OSError("no route to host\nand more detail")

    monkeypatch.setenv("NVBRICK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(rattler, "solve", offline)

    def install(version):
        (tmp_path / "verilator").write_text(f"#!/bin/sh\necho Verilator {version} 2025-01-01\n")
        (tmp_path / "verilator").chmod(0o755)

    return install


def test_a_recent_tool_on_path_is_used(machine, tmp_path):
    machine("5.036")
    assert find.__wrapped__(VERILATOR).folder == tmp_path


def test_an_old_tool_is_passed_over_and_the_command_to_run_is_given(machine):
    machine("5.006")
    with pytest.raises(ToolError, match=r"no route to host\); run: conda create .* verilator=5"):
        find.__wrapped__(VERILATOR)


def test_a_missing_compiler_is_named(machine):
    with pytest.raises(ToolError, match="apt-get install make g"):
        require_compiler()


def test_a_build_is_made_once_and_a_failed_one_is_not_kept(machine):
    def fail(folder):
        (folder / "half").touch()
        raise ToolError("failed")

    with pytest.raises(ToolError):
        cached_folder("build", ["a"], fail)
    folder = cached_folder("build", ["a"], lambda folder: (folder / "whole").touch())
    assert cached_folder("build", ["a"], fail) == folder
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
    assert cached_folder("build", ["b"], lambda _: None) != folder
