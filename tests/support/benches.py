"""Each cocotb bench as a pytest case, and the simulator processes that run them."""

from dataclasses import dataclass
from importlib import import_module

import pytest
from cocotb.regression import TestGenerator as CocotbTest

from nvbrick.bringup import c_header
from nvbrick_cocotb.options import Options
from nvbrick_tools.eda.pair import PAIR_TOP, pair_verilog
from nvbrick_tools.eda.simulation import Simulation

from .designs import label, top_of, verilog_of
from .power_up import without_ram_contents

PACKAGE = "nvbrick_cocotb.benches"


@dataclass(frozen=True)
class Build:
    config: object
    simulator: str
    pair: bool = False
    """Two copies in one top level."""
    blank_ram: bool = False
    """RAMs power up as X, which only Icarus can show."""

    def __str__(self):
        return f"{self.simulator}-{label(self.config)}{'-twice' * self.pair}"

    def benches(self, module, *names, quick=True, fresh=False):
        """Cases for these benches of the module, or for all of it.

        `quick` is True, False, or the names of those that are not long. A `fresh` bench shares its
        process with no other, so that it sees the design as it powers up.
        """
        found = benches_in(module)
        names = names or found
        quick = {True: names, False: ()}[quick] if isinstance(quick, bool) else quick
        assert {*quick} <= {*names} <= {*found}, f"{module} lacks one of {names} or {quick}"
        return [
            pytest.param(
                Bench(self, module, name, fresh),
                id=f"{self}-{module}-{name}",
                marks=[] if name in quick else [pytest.mark.long],
            )
            for name in names
        ]

    def run(self, module, names, folder, seed, waves=False):
        text, top = verilog_of(self.config), top_of(self.config)
        if self.blank_ram:
            text = text.edited(without_ram_contents(text))
        if self.pair:
            text, top = pair_verilog(text), PAIR_TOP
        folder.mkdir(parents=True, exist_ok=True)
        header = folder.absolute() / "nvbrick.h"
        header.write_text(c_header())
        return Simulation(text, top, self.simulator, ".fst" if waves else None).run(
            f"{PACKAGE}.{module}",
            folder,
            seed=seed,
            tests=rf"\.({'|'.join(names)})$",
            variables={"NVBRICK_C_HEADER": str(header), **Options.from_banners(text).variables()},
        )


@dataclass(frozen=True)
class Bench:
    build: Build
    module: str
    name: str
    fresh: bool

    @property
    def process(self):
        """Equal for benches that share one, since starting it takes as long as a short bench."""
        return self.build, self.module, self.fresh and self.name


def benches_in(module):
    members = vars(import_module(f"{PACKAGE}.{module}")).items()
    return [name for name, value in members if isinstance(value, CocotbTest)]


def parameters_of(item):
    return list(item.callspec.params.values()) if hasattr(item, "callspec") else []


def bench_of(item):
    """The bench that a pytest case runs, if any."""
    return next((value for value in parameters_of(item) if isinstance(value, Bench)), None)
