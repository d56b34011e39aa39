"""Each copy in `choices` against its owner."""

from contextlib import suppress

import pytest

from nvbrick import EndpointConfig, LinkConfig, NodeConfig, SwitchConfig
from nvbrick.verilog.constraints import DIALECTS
from nvbrick_cocotb.conformance.ports import Kind
from nvbrick_model.lanes import LANE_COUNTS
from nvbrick_tools.arguments import choices
from nvbrick_tools.arguments.parser import make_parser
from nvbrick_tools.batch.shared import CLK_RATIO
from nvbrick_tools.commands.modules import TOPS, clk_ratio, link_config
from nvbrick_tools.commands.registers import FORMATS
from nvbrick_tools.commands.system import ENGINES
from nvbrick_tools.eda.simulation import SIMULATORS
from nvbrick_tools.soak.shard import MIXED
from nvbrick_tools.synthesis import DEVICES
from nvbrick_tools.system.job import DEFAULT_OPERATIONS, WORKLOADS
from nvbrick_tools.topology import GENERATIONS
from nvbrick_tools.waves.links import PORT_BITS


def accepted(config, option, **more):
    """The values that the hardware can be built with."""
    values = []
    for value in {*range(300), *(1 << n for n in range(20))}:
        with suppress(ValueError):
            config(**{option: value}, **more)
            values.append(value)
    return sorted(values)


def test_every_copy_equals_its_owner():
    link, depths = LinkConfig(), accepted(LinkConfig, "buffer_depth")
    assert {name: value for name, value in vars(choices).items() if name.isupper()} == {
        "LANE_COUNTS": tuple(reversed(accepted(LinkConfig, "lanes", max_skew=0))),
        "DEFAULT_LANES": link.lanes,
        "MIN_DEPTH": depths[0],
        "DEFAULT_DEPTH": link.buffer_depth,
        "MAX_DEPTH": depths[-1],
        "DEFAULT_MAX_SKEW": link.max_skew,
        "LANE_BITS": tuple(accepted(LinkConfig, "lane_bits", tx_clock=True)),
        "DATA_WIDTHS": tuple(accepted(LinkConfig, "data_width")),
        "DEFAULT_CABLE": link.max_cable,
        "MAX_CABLE": accepted(LinkConfig, "max_cable")[-1],
        "DEFAULT_WATCHDOG": link.watchdog,
        "DEFAULT_CLK_RATIO": CLK_RATIO,
        "CONSTRAINT_FORMATS": DIALECTS,
        "MAX_LINKS": accepted(EndpointConfig, "links", window="all")[-1],
        "MAX_SWITCH_PORTS": accepted(SwitchConfig, "ports")[-1],
        "MAX_CLIENTS": accepted(NodeConfig, "clients", window="all")[-1],
        "DEFAULT_TIMEOUT": EndpointConfig(window="all").timeout,
        "SWITCH_TIMEOUT": SwitchConfig().timeout,
        "TOPS": tuple(TOPS),
        "REGISTER_FORMATS": tuple(FORMATS),
        "DEVICES": tuple(DEVICES),
        "SIMULATORS": tuple(SIMULATORS),
        "KINDS": tuple(kind.name.lower() for kind in Kind),
        "WAVE_PORTS": tuple(PORT_BITS),
        "MIXED": MIXED,
        "GENERATIONS": tuple(GENERATIONS),
        "WORKLOADS": tuple(WORKLOADS),
        "DEFAULT_OPERATIONS": DEFAULT_OPERATIONS,
        "ENGINES": tuple(ENGINES),
    }
    assert choices.LANE_COUNTS == LANE_COUNTS


def test_no_options_mean_the_default_link():
    assert link_config(make_parser().parse_args(["verilog"])) == LinkConfig()


@pytest.mark.parametrize(
    ("options", "lane_bits", "data_width", "depth", "ratio"),
    [
        ("--lane-bits 32", 32, 256, 1024, 1),
        ("--data-width 512", 64, 512, 2048, 1),
        ("--lane-bits 32 --tx-clock", 32, 128, 512, 1.13),
        ("--lane-bits 40 --tx-clock --data-width 512", 40, 512, 2048, 1.13),
    ],
)
def test_widths_that_are_not_given_follow_the_others(options, lane_bits, data_width, depth, ratio):
    arguments = make_parser().parse_args(["soak", *options.split()])
    link = link_config(arguments)
    assert (link.lane_bits, link.data_width, link.buffer_depth) == (lane_bits, data_width, depth)
    assert clk_ratio(arguments, link) == ratio
