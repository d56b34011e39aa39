import re
from pathlib import Path

import pytest

from nvbrick_tools.checking.sources import Sources
from nvbrick_tools.errors import ToolError

LIST = """\
// A comment, with -f gone.f in it
# another
+incdir+inc+rtl+ \\
+define+PLAIN+WIDTH=8+TEXT="a+b c"  /* gone.v
   gone.v */ -DOTHER=1 -D SPACED -GDEPTH=64 -sv
a#1.v\t"rtl/with space.v"  // and after a file
-f rtl/inner.f -v $TOP/${NAME}.$(END)
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in {"TOP": "rtl", "NAME": "library", "END": "v"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("UNSET", raising=False)
    for name in (
        "a#1.v",
        "both.v",
        "inc/x",
        *(f"rtl/{n}.v" for n in ("with space", "library", "b", "both")),
    ):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    Path("rtl/inner.f").write_text("b.v both.v")

    def read(text, **saved):
        Path("top.f").write_text(text, **saved)
        (sources := Sources()).read_list(Path("top.f"))
        return sources

    return read


@pytest.mark.parametrize(
    "saved", [{}, {"newline": "\r\n", "encoding": "utf-8-sig"}, {"newline": "\r"}]
)
def test_a_list_is_read_however_it_was_saved(read, saved):
    sources = read(LIST, **saved)
    files = ["a#1.v", "rtl/with space.v", "rtl/b.v", "both.v", "rtl/library.v"]
    assert (sources.files, sources.includes) == ([*map(Path, files)], [Path("inc"), Path("rtl")])
    defines = {"PLAIN": "1", "WIDTH": "8", "TEXT": '"a+b c"', "OTHER": "1", "SPACED": "1"}
    assert (sources.defines, sources.parameters) == (defines, {"DEPTH": "64"})


def test_with_a_capital_f_paths_are_from_the_list(read):
    assert read("-F rtl/inner.f").files == [Path("rtl/b.v"), Path("rtl/both.v")]


def test_a_list_that_is_named_twice_is_read_once(read):
    assert len(read("-f rtl/inner.f -f rtl/inner.f").files) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("both.v\n\ngone.v", "top.f, line 3: gone.v does not exist"),
        ("-f top.f", "the file list top.f includes itself"),
        ("both.v -f", "line 1: -f needs a value"),
        ("$UNSET/a.v", "the variable UNSET is not set"),
        ('"both.v', "a quote is not closed"),
        ("-Wall", "pass it with --build-arg=-Wall"),
        ("-y rtl", "list the library's files"),
        ("+incdir+both.v", "the include folder both.v does not exist"),
        ("b\0o\0", "not UTF-8 text"),
    ],
)
def test_a_bad_list_is_refused(read, text, cause):
    with pytest.raises(ToolError, match=re.escape(cause)):
        read(text)
