from types import SimpleNamespace

import pytest
import rattler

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


def test_only_what_is_run_is_installed_and_the_downloads_go(machine, monkeypatch, tmp_path):
    needs = {
        "verilator": ["perl", "python >=3.11", "gxx_impl_linux-64", "libgcc >=15", "__glibc >=2"],
        "perl": ["libgcc>=13", "libxcrypt"],
        "python": ["openssl", "libgcc"],
        "gxx_impl_linux-64": ["sysroot_linux-64"],
        "zlib": ["libzlib 1.3.2 h25fd6f3_3"],
    }
    leaves = ["lz4-c", "libzlib", "libgcc", "libxcrypt", "openssl", "sysroot_linux-64"]
    installed, folders = [], []

    async def solve(channels, _, *, gateway, **__):
        assert channels == ["conda-forge"]
        folders.append(gateway)
        return [
            SimpleNamespace(name=rattler.PackageName(name), depends=needs.get(name, []))
            for name in [*needs, *leaves]
        ]

    async def install(records, prefix, *, cache_dir, **_):
        installed.extend(record.name.normalized for record in records)
        folders.append(cache_dir)
        for folder in prefix, cache_dir:
            folder.mkdir(parents=True)

    monkeypatch.setattr(rattler, "Gateway", lambda cache_dir: cache_dir)
    monkeypatch.setattr(rattler, "solve", solve)
    monkeypatch.setattr(rattler, "install", install)
    entry = find.__wrapped__(VERILATOR).prefix.parent
    assert " ".join(sorted(installed)) == "libgcc libxcrypt libzlib lz4-c perl verilator zlib"
    assert entry.parent == tmp_path / "cache"
    assert [folder.is_relative_to(entry) for folder in folders] == [True, True]
    assert sorted(path.name for path in entry.glob("[!.]*")) == ["bin", "env"]
