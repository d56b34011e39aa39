import csv
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from importlib.metadata import version
from itertools import product
from pathlib import Path

import pytest

from nvbrick_tools import cli
from nvbrick_tools.errors import ToolError
from nvbrick_tools.report import Report, compile_report, run_all, runs

PICTURES = ("efficiency-plot", "goodput-plot", "map-")


class Made(HTMLParser):
    """A page, and the rows of the file beside it."""

    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], page.read_text(encoding="utf-8")
        self.feed(self.text)
        self.csv = page.with_suffix(".csv").read_text(encoding="utf-8")
        self.rows = list(csv.DictReader(self.csv.splitlines()))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def select(self, **wanted):
        return [row for row in self.rows if wanted.items() <= row.items()]

    def values(self, section, kind):
        return [float(row["value"]) for row in self.select(section=section, kind=kind)]

    def by_item(self, section, kind):
        rows = self.select(section=section, kind=kind)
        return {row["item"]: float(row["value"]) for row in rows}


@pytest.fixture(scope="module")
def estimated(tmp_path_factory):
    """Made with no simulator or compiler in reach."""
    folder = tmp_path_factory.mktemp("report")
    command = [Path(sys.executable).with_name("nvbrick"), "report", "-o", "r.html", "--json"]
    environment = {**os.environ, "PATH": "", "NVBRICK_CACHE": str(folder / "cache")}
    output = subprocess.check_output([*command, "--engine=estimate"], cwd=folder, env=environment)
    assert sorted(file.name for file in folder.iterdir()) == ["r.csv", "r.html"]
    made = Made(folder / "r.html")
    made.json = json.loads(output)
    return made


@pytest.fixture(scope="module")
def report():
    return compile_report(run_all(1, simulate=False))


def check_agreement(made):
    """The CSV is the page's numbers in order, and the points of its pictures."""
    numbers = re.findall(r'<data value="([^"]*)"[^>]*>([^<]*)</data>', made.text)
    assert all(value == shown for value, shown in numbers)
    shown = [attributes for tag, attributes in made.tags if tag == "data"]
    rows = [row for row in made.rows if not row["x"] and not row["item"].startswith("Use of ")]
    assert len(rows) == len(numbers) > 80
    for number, row in zip(shown, rows, strict=True):
        assert all(number[f"data-{key}"] == row[key] for key in ("section", "item", "kind", "unit"))
        decimals = len(number["value"].partition(".")[2])
        assert abs(float(number["value"]) - float(row["value"])) <= 0.5001 * 10**-decimals
    assert all(row["format"] == "1" and row["unit"] and row["source"] for row in made.rows)


def test_the_page_is_self_contained(estimated):
    tags = [tag for tag, _ in estimated.tags]
    assert not {"script", "iframe", "object", "img"} & set(tags)
    assert tags.count("svg") == 8
    ids = [attributes["id"] for _, attributes in estimated.tags if "id" in attributes]
    assert len(ids) == len(set(ids))
    targets = re.findall(r'(?:href="|src="|url\()([^")]*)', estimated.text)
    assert all(to.startswith("data:") or (to[0] == "#" and to[1:] in ids) for to in targets)
    assert "@import" not in estimated.text


def test_the_page_says_what_it_is(estimated):
    text = " ".join(estimated.text.split())
    assert f"nvbrick {version('nvbrick')}, engine estimate, seed 1" in text
    for words in ("independent of NVIDIA", "not wire-compatible", "not NVIDIA's", "Tartan"):
        assert words in text.replace("&#39;", "'")


def test_the_csv_and_json_agree_with_the_page(estimated):
    check_agreement(estimated)
    assert estimated.json["ok"] and estimated.json["csv"] == "r.csv"
    values = [figure["value"] for figure in estimated.json["figures"]]
    assert values == [float(row["value"]) for row in estimated.rows]
    assert len(estimated.select(section="map-dgx1", unit="%")) == 16
    assert len(estimated.select(section="efficiency-plot", kind="published")) == 4


def test_the_published_and_measured_figures(estimated):
    values = estimated.values
    assert values("efficiency", "published") == [94.12, 80, 88.9, 66.7]
    assert values("p100", "published") == [40, 160]
    assert values("generations", "published") == [300, 600, 900, 1800]
    assert values("p100", "measured") == [17.76, 35.67]
    assert values("dgx1", "measured") == [17.76, 37.66]
    assert values("dgx1-large", "measured") == [
        18.48,
        36.95,
        36.39,
        17.28,
        34.56,
        52.09,
        62.24,
        5.57,
    ]
    assert values("later", "measured") == [274, 230, 376, 365, 480, 682, 838]
    assert values("pcie", "measured") == [18.48, 10.73, 62.24]
    assert "230 to 235" in estimated.select(section="later", value="230.0")[0]["source"]


def test_a_measurement_has_its_size_and_stands_beside_ours_of_that_size(estimated):
    sizes = []
    for row in estimated.select(kind="measured"):
        size = re.search(r"\d+ [MG]iB|large sizes|size unknown", row["source"])[0]
        ours = estimated.select(section=row["section"], item=row["item"], kind="estimated")
        if size[0].isdigit():
            assert f" of {size} " in ours[0]["source"], row
        sizes.append(size)
    assert (sizes.count("large sizes"), sizes.count("size unknown"), len(sizes)) == (7, 1, 22)


def test_the_efficiencies_are_credited_to_where_they_were_found(estimated):
    rows = [row for row in estimated.select(kind="published") if row["unit"] == "%"]
    assert len(rows) == 8
    assert all("second-hand" in row["source"] and "wikichip" in row["source"] for row in rows)


def test_a_map_of_a_later_generation_says_whose_link_layer_it_is(report):
    saying = [picture.name for picture in report.maps if "link layer" in picture.svg]
    assert saying == ["map-dgx1v", "map-switched"]


def test_the_formulas_give_the_published_figures(estimated):
    for section in ("efficiency", "p100", "generations"):
        formulas = estimated.by_item(section, "formula")
        for item, published in estimated.by_item(section, "published").items():
            assert formulas[item] == pytest.approx(published, abs=0.05)


def test_what_the_sentences_claim(estimated):
    limits = estimated.by_item("dgx1", "formula")
    rings = [limits[f"All-reduce on {gpus} GPUs"] / (20 * 16 / 17) for gpus in (2, 3, 4, 8)]
    assert rings == pytest.approx([1, 2, 3, 4])
    for section, kind in product(("dgx1", "dgx1-large", "later"), ("estimated", "measured")):
        limits, rates = (estimated.by_item(section, one) for one in ("formula", kind))
        assert all(rates[item] < limits[item] for item in rates.keys() & limits.keys())
    maps = ("dgx1", "five", "dgx1v", "copy", "switched")
    uses = (estimated.select(section=f"map-{name}", unit="%") for name in maps)
    assert [sum(float(row["value"]) > 0 for row in use) for use in uses] == [16, 4, 24, 1, 24]


def test_inputs_are_marked_in_words(estimated):
    assert {row["role"] for row in estimated.select(section="inputs")} == {"input"}
    for row in estimated.select(section="generations"):
        assert row["role"] == ("input" if row["item"].endswith("raw") else "prediction")
    cells = re.findall(r"<td.*?</td>", estimated.text, flags=re.DOTALL)
    inputs = [r for r in estimated.select(role="input") if not r["section"].startswith(PICTURES)]
    marked = sum(">input<" in cell for cell in cells)
    assert marked == len(inputs) - len(estimated.select(section="inputs"))


def test_an_estimate_leaves_the_simulated_cells_empty(estimated):
    assert not estimated.select(kind="simulated")
    assert set(re.findall(r'<td class="simulated">(.*?)</td>', estimated.text, re.DOTALL)) == {""}
    assert "Simulated (" not in estimated.text


def test_another_process_makes_the_same_files(estimated, report):
    assert report.html() == estimated.text
    assert report.csv() == estimated.csv


def test_text_is_escaped(report):
    assert "1&lt;b&gt;" in replace(report, version="1<b>").html()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("kept.csv", "ends in .html"),
        ("kept", "ends in .html"),
        ("", "it is a folder"),
        ("folder.html", "it is a folder"),
        ("taken.html", "taken.csv: it is a folder"),
        ("missing/r.html", "its folder does not exist"),
        ("alias.html", "would overwrite"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(name, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("nvbrick_tools.commands.report.run_all", None)
    Path("kept.csv").write_text("mine")
    Path("folder.html").mkdir()
    Path("taken.csv").mkdir()
    Path("alias.html").symlink_to("alias.csv")
    before = set(tmp_path.iterdir())
    assert cli.main(["report", "-o", name]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert Path("kept.csv").read_text() == "mine"
    assert set(tmp_path.iterdir()) == before


def test_the_output_is_required(capsys):
    assert cli.main(["report"]) == 2
    assert "--output" in capsys.readouterr().err


@pytest.mark.parametrize(("owner", "name"), [(runs, "estimate"), (Report, "html")])
def test_a_failure_leaves_both_files_as_they_were(owner, name, report, tmp_path, monkeypatch):
    def fail(_):
        raise ToolError("no")

    monkeypatch.setattr(owner, name, fail)
    monkeypatch.setattr("nvbrick_tools.commands.report.compile_report", lambda _: report)
    files = [tmp_path / "r.html", tmp_path / "r.csv"]
    for file in files:
        file.write_text("old")
    assert cli.main(["report", "-o", str(files[0]), "--engine", "estimate"]) == 1
    assert [file.read_text() for file in files] == ["old", "old"]


@pytest.mark.long
def test_the_full_report(nvbrick, tmp_path):
    result = nvbrick("report", "-o", "r.html")
    assert result.returncode == 0, result.stderr
    assert "Simulating" in result.stderr
    made = Made(tmp_path / "r.html")
    check_agreement(made)
    assert all(row["source"].startswith("rtl: ") for row in made.select(kind="simulated"))

    for section, count in {"efficiency": 4, "p100": 5, "generations": 0, "dgx1": 7}.items():
        simulated, formulas = (made.by_item(section, kind) for kind in ("simulated", "formula"))
        assert len(simulated) == count
        assert all(0.98 < value / formulas[item] <= 1 for item, value in simulated.items())
    goodput = made.values("goodput-plot", "simulated")
    assert goodput == sorted(goodput, reverse=True) and goodput[0] > 99 > 15 > goodput[-1] > 0
    assert len(made.select(section="efficiency-plot", kind="simulated")) == 10
    assert len(made.select(section="map-cut", kind="simulated", unit="%")) == 16
