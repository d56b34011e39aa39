"""What the export gives vendors' tools: attributes, and constraints for its clock crossings."""

import json
import re
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache

import pytest
from tests.support.designs import (
    BOARD,
    ECP5,
    ENDPOINT,
    GTP,
    LINK,
    QSFP,
    SWITCH,
    TIMEOUT,
    WIDE_GEARED,
    top_of,
    verilog_of,
)

from nvbrick import NodeConfig
from nvbrick.verilog import constraints
from nvbrick_tools.eda.toolchain import VERILATOR, find
from nvbrick_tools.synthesis.flow import run_yosys

FULL_BOARD = replace(BOARD, registers=True, frames=True)
NODE = NodeConfig(links=1, link=ECP5, window="all")
BUILDS = [
    LINK,
    FULL_BOARD,
    GTP,
    replace(ENDPOINT, link=ECP5, timeout=TIMEOUT),
    *(
        pytest.param(config, marks=pytest.mark.long)
        for config in (
            replace(ENDPOINT, links=2, link=BOARD),
            replace(SWITCH, ports=2, link=ECP5),
            NODE,
            QSFP,
            WIDE_GEARED,
        )
    ),
]


@cache
def netlist_of(config):
    """Flat, but with every register as the text has it, named by its path."""
    script = f"hierarchy -top {top_of(config)}; proc; rename -wire -suffix _reg t:*dff*; flatten"
    folder = run_yosys({"link.v": verilog_of(config)}, f"{script}; opt_clean; write_json out.json")
    return json.loads((folder / "out.json").read_text())["modules"][top_of(config)]


def bits_of(cell, direction, but=()):
    ports = [p for p, way in cell["port_directions"].items() if way == direction and p not in but]
    return [bit for port in ports for bit in cell["connections"][port]]


def real_crossings(netlist):
    """Each register that depends on another clock, as (that clock, its name). Traced from gates."""
    inputs = {name: it for name, it in netlist["ports"].items() if it["direction"] == "input"}
    ports = {bit: name for name, port in inputs.items() for bit in port["bits"]}
    cells = {name: c for name, c in netlist["cells"].items() if c["type"] != "$scopeinfo"}
    drivers = {bit: name for name, cell in cells.items() for bit in bits_of(cell, "output")}
    writers = {c["parameters"]["MEMID"]: c for c in cells.values() if "memwr" in c["type"]}

    def clock_of(cell):
        return ports[cell["connections"]["CLK"][0]]

    def clock_of_input(name):
        own = re.sub(r"phy_rx$", "rx_clk", name)
        if name.endswith("phy_restart"):
            return "any"
        return own if own != name and own in netlist["ports"] else "clk"

    def clocks_behind(bits):
        found = (clocks_of(drivers[b]) if b in drivers else clocks_of_port(b) for b in set(bits))
        return frozenset().union(*found)

    def clocks_of_port(bit):
        return {clock_of_input(ports[bit])} if bit in ports else set()

    @cache
    def clocks_of(name):
        cell = cells[name]
        if "dff" in cell["type"]:
            return {clock_of(cell)}
        written = (
            {clock_of(writers[cell["parameters"]["MEMID"]])} if "memrd" in cell["type"] else ()
        )
        return clocks_behind(bits_of(cell, "input", but=["CLK"])).union(written)

    return {
        (source, name.replace(".", "/"))
        for name, cell in cells.items()
        if "dff" in cell["type"] or "memwr" in cell["type"]
        for source in clocks_behind(bits_of(cell, "input", but=["CLK"])) - {clock_of(cell)}
    }


def constrained(text):
    """(The source clock, a pattern of registers, the bound's clock or None) for each setup path."""
    line = (
        r"(?m)^set_(?:max_delay -\w+|false_path)(?: -from \$(\w+))? -to \[\w+ (\S+)\](?: \$(\w+))?$"
    )
    return [(source or "any", cells, bound) for source, cells, bound in re.findall(line, text)]


def mismatches(text, crossings):
    rules = constrained(text)

    def covers(rule, crossing):
        return rule[0] == crossing[0] and fnmatchcase(crossing[1], rule[1])

    return [
        *(found for found in crossings if not any(covers(rule, found) for rule in rules)),
        *(rule for rule in rules if not any(covers(rule, found) for found in crossings)),
    ]


@pytest.mark.parametrize("config", BUILDS)
@pytest.mark.parametrize("dialect", ["xdc", "sdc"])
def test_the_constraints_are_exactly_the_netlists_crossings(config, dialect):
    text = constraints(verilog_of(config), dialect)
    assert not mismatches(text, real_crossings(netlist_of(config)))
    clocks = re.findall(r"(?m)^set (\w+) \[\w+ (?:-of_objects \[get_ports )?\1\]", text)
    for source, cells, bound in constrained(text):
        assert source in (*clocks, "any")
        # Only a reset and a lone level may take any time.
        assert bool(bound) != bool(re.search("(reset|restart)_synchronizer/", cells))
        assert not bound or (f"\nset {bound} " in text and source in ("clk", bound[:-6]))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r".*receive/capture/.*\n", ""),
        (r"-from \$tx_clk", "-from $rx_clk"),
        ("transmit/capture/captured", "transmit/fetched"),
    ],
)
def test_a_missing_or_a_wrong_constraint_would_show(old, new):
    text = re.sub(old, new, constraints(verilog_of(GTP), "xdc"))
    assert mismatches(text, real_crossings(netlist_of(GTP)))


@pytest.mark.parametrize("config", [LINK, FULL_BOARD, GTP])
def test_each_crossing_ends_in_a_marked_synchroniser_or_takes_a_steady_word(config):
    netlist = netlist_of(config)
    marked = {
        name.replace(".", "/") + "_reg"
        for name, net in netlist["netnames"].items()
        if net["attributes"].get("ASYNC_REG") == "TRUE"
    }
    for _, register in real_crossings(netlist):
        second = register.replace("stage0", "stage1")
        assert register.endswith("/captured_reg") or {register, second} <= marked


@pytest.mark.parametrize(
    ("config", "buses"),
    [
        (GTP, {"s_axis": 5, "m_axis": 6, "s_axil": 17}),
        (ENDPOINT, {"s_axi": 35, "m_axi": 35}),
        (SWITCH, {}),
    ],
)
def test_vivado_is_told_of_the_buses_the_clocks_and_the_reset(config, buses):
    marks = re.findall(r'\(\* X_INTERFACE_INFO = "(.*?)"(.*) \*\)\n.* (\w+);', verilog_of(config))
    found = {port: (*info.split(), more) for info, more, port in marks}
    associated = f"ASSOCIATED_BUSIF {':'.join(buses)}, " * bool(buses)
    assert found.pop("clk")[3] == f', X_INTERFACE_PARAMETER = "{associated}ASSOCIATED_RESET rst"'
    assert "POLARITY ACTIVE_HIGH" in found.pop("rst")[3]
    for port, (kind, bus, member, _) in found.items():
        wanted = "clock" if "clk" in port else "axis" if "axis" in port else "aximm"
        assert f":{wanted}:1.0" in kind and port in (bus, f"{bus}_{member.lower()}")
    assert {bus: sum(it[1] == bus for it in found.values()) for bus in buses} == buses


def test_the_command_writes_both_files(nvbrick, tmp_path):
    options = "--lanes", 2, "--lane-bits", 20, "--tx-clock", "-o", "link.v"
    assert nvbrick("verilog", *options, "--constraints", "link.xdc").returncode == 0
    assert (tmp_path / "link.v").read_text() == verilog_of(ECP5)
    assert (tmp_path / "link.xdc").read_text() == constraints(verilog_of(ECP5), "xdc")


@pytest.mark.long
@pytest.mark.parametrize("config", [replace(SWITCH, ports=2, link=ECP5), NODE, QSFP, WIDE_GEARED])
def test_verilator_finds_nothing_to_warn_of_in_the_largest_builds(config, tmp_path):
    (tmp_path / "module.v").write_text(verilog_of(config))
    assert "%" not in find(VERILATOR).run(
        ["verilator", "--lint-only", "-Wall", "module.v"], tmp_path
    )
