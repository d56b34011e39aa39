"""`nvbrick topology`, and its drawings."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from nvbrick_tools.topology import BUILT_INS, Routes, draw, load
from nvbrick_tools.topology.drawing import BOX, FAILED, IDLE, USE_COLOURS, save_drawing
from nvbrick_tools.topology.layout import lay_out
from nvbrick_tools.topology.report import describe


def test_a_machine_goes_out_as_toml_and_back_through_standard_input(nvbrick, tmp_path):
    toml = nvbrick("topology", "S822LC", "--toml").stdout
    found = json.loads(nvbrick("topology", "-", "--json", "-o", "it.png", input=toml).stdout)
    assert (found["gpus"], found["links"], found["switched"]) == (4, 12, False)
    assert found["assumptions"] == list(load("s822lc").notes)
    assert (tmp_path / "it.png").read_bytes().startswith(b"\x89PNG")


def test_the_built_ins_are_listed(nvbrick):
    lines = nvbrick("topology").stdout.splitlines()
    assert [line.split()[0] for line in lines[1:]] == list(BUILT_INS)


def test_mistakes_are_told_in_one_line(refuses):
    refuses("topology", "hgx-h100", cause="did you mean hgx-h100-")
    refuses("topology", "dgx1", "-o", "it.jpg", cause=".svg, .png or .pdf")
    refuses("topology", "dgx1v", "--generation", "1", cause="GPU0 has 6 links")


def test_a_large_machine_is_summarised():
    lines = describe(Routes(load("nvl72"))).splitlines()
    assert max(map(len, lines)) <= 100
    assert "NV18  between 2,556 pairs: 18 NVLink paths" in lines
    assert "1278-1295   GPU71 - SW0..SW17, 1 to each" in lines


@pytest.mark.parametrize("name", BUILT_INS)
def test_no_device_covers_another(name):
    spots = list(lay_out(load(name)).values())
    assert all(abs(a - b) > abs(BOX) for i, a in enumerate(spots) for b in spots[:i])


def test_each_link_shows_its_use_or_its_failure():
    figure = Figure()
    draw(load("dgx1v"), figure.subplots(), use={2: 1.0, 3: 0.25}, failed=[0])
    live, dead = figure.axes[0].collections
    colours = [to_hex(colour) for colour in live.get_colors()]
    assert colours == [IDLE] * 21 + [to_hex(USE_COLOURS(share)) for share in (0.25, 1.0)]
    assert len({line.tobytes() for line in live.get_segments()}) == 23
    assert [to_hex(colour) for colour in dead.get_colors()] == [FAILED]
    assert len(figure.axes) == 2


@pytest.mark.parametrize(("name", "says"), [("dgx1", False), ("dgx1v", True), ("hgx-b200-4", True)])
def test_a_drawing_of_a_later_generation_says_whose_link_layer_it_is(name, says):
    axes = Figure().subplots()
    draw(load(name), axes)
    assert ("nvbrick's link layer at this generation's rate" in axes.get_title()) == says


def test_a_name_stays_text_in_a_drawing(tmp_path):
    name = r"<script>$\oops^$ & co"
    save_drawing(replace(load("power8"), name=name), tmp_path / "it.svg")
    texts = {text.text for text in ElementTree.parse(tmp_path / "it.svg").findall(".//{*}text")}
    assert {name, "GPU3", "CPU1"} <= texts
