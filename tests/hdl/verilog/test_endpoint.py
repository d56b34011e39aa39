import gc
import json
import re

import pytest

from nvbrick import EndpointConfig, NodeConfig
from nvbrick.transaction import Completer
from nvbrick_tools import cli
from nvbrick_tools.eda.toolchain import ICARUS, VERILATOR, find


def test_the_command_writes_the_text_that_is_tested(endpoint_text, capsys):
    assert cli.main(["verilog", "--top", "endpoint", "--window", "all", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["module"], found["verilog"]) == ("nvbrick_endpoint", endpoint_text())
    ports = {p.name: (p.direction, p.bits.strip()) for p in endpoint_text().ports}
    expected = {
        "link_up": ("output", ""),
        "identity": ("input", "[31:0]"),
        "phy_rx": ("input", "[127:0]"),
        "s_axi_awatop": ("input", "[5:0]"),
        "s_axi_araddr": ("input", "[47:0]"),
        "s_axi_rid": ("output", "[3:0]"),
        "m_axi_wstrb": ("output", "[15:0]"),
        "m_axi_bresp": ("input", "[1:0]"),
    }
    assert {name: ports[name] for name in expected} == expected


def test_a_gang_with_every_option_is_lint_clean_and_has_one_copy_of_each_part(gang, tmp_path):
    (tmp_path / "gang.v").write_text(gang)
    assert "Warning" not in find(VERILATOR).run(
        ["verilator", "--lint-only", "-Wall", "gang.v"], tmp_path
    )
    assert find(ICARUS).run(["iverilog", "-g2005", "-o", "gang.vvp", "gang.v"], tmp_path) == ""
    assert len(re.findall(r"^module \w+_deframer\b", gang, flags=re.MULTILINE)) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--links 2", "--links needs --top endpoint"),
        ("--top endpoint --links 0 --window all", "1 to 18 links, not 0"),
        ("--top endpoint --links 19 --window all", "1 to 18 links, not 19"),
        ("--top endpoint --window all --frames", "cannot carry frames"),
        ("--top endpoint --window all --timeout 100", "4,096 to"),
        ("--top endpoint --window 4096", "neither all nor BASE:SIZE"),
        ("--top endpoint", "--window BASE:SIZE, such as 0x80000000:1GiB, or --window all"),
        ("--top node", "--window BASE:SIZE, such as 0x80000000:1GiB, or --window all"),
        ("--top node --window 0:3T", "41 bits"),
        ("--top switch --sole-writer", "--sole-writer needs --top endpoint"),
        ("--top node --window all --sole-writer --no-atomics", "which are turned off"),
        ("--top endpoint --window 0:0", "must hold some addresses"),
        ("--top endpoint --window 0:257T", "48 bits"),
        ("--top endpoint --window 0x100:4KiB", "multiples of 4 KiB"),
    ],
)
def test_a_bad_option_is_one_line(options, cause, capsys):
    assert cli.main(["verilog", *options.split()]) != 0
    out, error = capsys.readouterr()
    assert out == "" and error.count("\n") == 1 and cause in error


@pytest.mark.filterwarnings("ignore::amaranth.hdl.UnusedElaboratable")
@pytest.mark.parametrize("part", [EndpointConfig, NodeConfig, Completer])
def test_amaranth_needs_a_window_too(part):
    with pytest.raises(ValueError, match=r'window=range\(BASE, BASE \+ SIZE\), or window="all"'):
        part()
    # Amaranth warns of an unused part when it is collected.
    gc.collect()
