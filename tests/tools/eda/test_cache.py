import os
import subprocess
import sys
import time

import pytest

from nvbrick_tools.eda.cache import cached_folder
from nvbrick_tools.errors import ToolError

MIB = 1 << 20
DAY = 24 * 3600


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """An empty cache with room for three entries of 1 MiB."""
    monkeypatch.setenv("NVBRICK_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NVBRICK_CACHE_LIMIT", "3.5MiB")
    (tmp_path / "cache").mkdir()
    return tmp_path / "cache"


def fill(folder):
    (folder / "product").write_bytes(os.urandom(MIB))


def use(*kinds):
    """Asks for each entry, and lets it go at once."""
    for kind in kinds:
        cached_folder(kind, [], fill, user=set())
        time.sleep(0.02)  # file times are coarse


def kept(root):
    return "".join(sorted(path.name.partition("-")[0] for path in root.iterdir()))


def python(program):
    """A process that has `cached_folder`."""
    program = f"from nvbrick_tools.eda.cache import cached_folder\n{program}"
    pipe = subprocess.PIPE
    return subprocess.Popen([sys.executable, "-c", program], stdin=pipe, stdout=pipe, text=True)


def test_a_build_is_made_once_and_a_failed_one_is_not_kept():
    def fail(folder):
        (folder / "half").touch()
        raise ToolError("failed")

    with pytest.raises(ToolError):
        cached_folder("build", ["a"], fail)
    folder = cached_folder("build", ["a"], lambda folder: (folder / "whole").touch())
    assert cached_folder("build", ["a"], fail) == folder
    assert [path.name for path in folder.glob("[!.]*")] == ["whole"]
    assert cached_folder("build", ["b"], lambda _: None) != folder


def test_the_least_recently_used_goes_first_and_leaves_no_lock(root):
    use("a", "b", "c", "a", "d")
    assert kept(root) == "acd"
    use("e", "b")
    assert kept(root) == "bde"


def test_an_entry_stays_while_its_user_lives_or_for_good_without_one(root):
    user = set()
    cached_folder("a", [], fill, user=user)
    cached_folder("b", [], fill)
    use("c", "d", "e")
    assert kept(root) == "abe"
    del user
    use("f")
    assert kept(root) == "bef"


def test_an_entry_over_the_limit_is_still_given(root, monkeypatch):
    monkeypatch.setenv("NVBRICK_CACHE_LIMIT", "0")
    use("a", "b")
    assert (cached_folder("c", [], fill) / "product").exists()
    assert kept(root) == "c"


def test_what_another_process_uses_stays_until_it_is_killed(root):
    use("a")
    with python("cached_folder('a', [], None); print(flush=True); input()") as other:
        other.stdout.readline()
        use("b", "c", "d")
        assert kept(root) == "acd"
        other.kill()
    use("e")
    assert kept(root) == "cde"


def test_processes_that_fill_and_evict_the_same_entries_always_find_them_whole(monkeypatch):
    monkeypatch.setenv("NVBRICK_CACHE_LIMIT", "0")
    program = """
import random
def fill(folder):
    for name in "ab":
        (folder / name).open("x").close()
input()
for _ in range(300):
    user = set()
    folder = cached_folder(random.choice("xyz"), [], fill, user=user)
    assert all((folder / name).exists() for name in "ab" * 20)
    del user
"""
    processes = [python(program) for _ in range(3)]
    for process in processes:
        print(file=process.stdin, flush=True)
    for process in processes:
        process.communicate()
    assert [process.returncode for process in processes] == [0, 0, 0]


def plant(root, names, days):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
        os.utime(root / name, (time.time() - days * DAY,) * 2)


def test_files_that_are_not_the_caches_own_stay(root, tmp_path, monkeypatch):
    monkeypatch.setenv("NVBRICK_CACHE_LIMIT", "0")
    digits = "0123456789abcdef"
    others = ["notes", "poetry.lock", "poetry/file", "conda/numpy/file", f"batch-{digits}/file"]
    others += [f"photos-{digits}{end}" for end in (".lock", "/file", "0123/file")]
    plant(root, others, days=100)
    plant(tmp_path, ["elsewhere/file"], days=100)
    cached_folder(
        "a", [], lambda folder: (folder / "link").symlink_to(tmp_path / "elsewhere"), set()
    )
    use("b")
    assert not list(root.glob("a-*"))
    assert all((root / name).exists() for name in [*others, "../elsewhere/file"])


@pytest.mark.parametrize("shared", [False, True])
def test_entries_of_the_first_release_go_once_nothing_has_read_them_for_days(root, shared):
    tool, build, read, young = (
        f"{kind}-{'0' * 16}" for kind in ("yosys", "batch", "engine", "nextpnr")
    )
    plant(root, [f"{name}.lock" for name in (tool, build, read)], days=3)
    plant(root, [f"{tool}/env/conda-meta/tk-8.json", f"{build}/.finished", f"{read}/so"], days=3)
    plant(
        root, ["conda/.cache.lock", "conda/tk-8.lock", "conda/tk-8/file", "yowasp-frugal/a"], days=3
    )
    plant(root, [f"{young}.lock", f"{young}/.finished", *["conda/mine"] * shared], days=1)
    os.utime(root / read / "so", (time.time(), 0))
    use("a")
    left = {path.name for path in root.glob("[!a]*")}
    assert left == {read, f"{read}.lock", young, f"{young}.lock", *["conda"] * shared}
    assert {path.name for path in root.glob("conda/[!.]*")} == {*["mine"] * shared}


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("NVBRICK_CACHE_LIMIT", "lots", "NVBRICK_CACHE_LIMIT: 'lots' is not a number of bytes"),
        ("NVBRICK_CACHE", "/dev/null/cache", "cannot make the cache /dev/null/cache"),
    ],
)
def test_a_bad_setting_is_one_line(refuses, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    assert refuses("send", "/dev/null", "-o", "out", cause=cause).stderr.count("\n") == 1
