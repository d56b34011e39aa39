"""Modules with AXI ports and the cables between them, set up from Python and run in C++."""

import ctypes
from collections.abc import Callable

from nvbrick_model import Wiring

from .agents import Copier, Manager, Store
from .bench import Cable
from .library import Instance, Library
from .runner import Runner
from .shared import CLK_RATIO, ChipState, SubordinateState
from .trace import Trace


class Machine(Runner):
    """Any number of chips at one flit rate. Every cycle checks the AXI rules on every port.

    Time goes in flit times. A chip with `tx_clk` has `clk_ratio` cycles of `clk` in each.
    A chip's `rst` resets its managers and subordinates too, but not their stores.
    """

    def __init__(self, seed: int) -> None:
        super().__init__("machine", seed, step=64)
        self.chips: list[Instance] = []
        self.managers: list[Manager] = []
        self.copiers: list[Copier] = []
        self.cycle = 0
        self._cables: list[Cable] = []
        # The engine points into these.
        self._states: list[ctypes.Structure] = []

    def add_chip(self, library: Library, clk_ratio: float = CLK_RATIO) -> Instance:
        chip = Instance(library, self._seeds.getrandbits(31))
        module = chip.handle, chip.code.module_eval, chip.code.module_port
        self._engine.machine_add_chip(self._handle, *module, self._keep(ChipState(clk_ratio)))
        self.chips.append(chip)
        return chip

    def join(
        self, a: Instance, a_prefix: str, b: Instance, b_prefix: str, wiring: Wiring
    ) -> tuple[Cable, Cable]:
        """Cables two links together. Returns the direction from `a`, and that from `b`."""
        cables = Cable(), Cable()
        ways = (a, a_prefix, b, b_prefix), (b, b_prefix, a, a_prefix)
        for cable, (source, tx, sink, rx) in zip(cables, ways, strict=True):
            cable.rewire(wiring)
            ports = self._link(source, tx), self._link(sink, rx)
            self._engine.machine_connect(self._handle, *ports, self._keep(cable), self._draw())
        self._cables += cables
        return cables

    def move(self, cable: Cable, source: Instance, prefix: str = "") -> None:
        """Feeds one direction of a cable from another link, with no gap."""
        link = self._link(source, prefix)
        self._engine.machine_move(self._handle, self._cables.index(cable), link)

    def record(self, chip: Instance, cycles: int, prefix: str = "") -> Trace:
        """Keeps the next words of one of the chip's links. A monitor needs them from reset on."""
        trace = Trace(cycles)
        self._engine.machine_record(self._handle, self._link(chip, prefix), self._keep(trace))
        return trace

    def add_store(self) -> Store:
        store = Store()
        store.handle = ctypes.c_void_p(
            self._engine.machine_add_store(self._handle, self._keep(store))
        )
        return store

    def add_subordinate(self, chip: Instance, prefix: str, store: Store) -> SubordinateState:
        state = SubordinateState(latency=1)
        self._attach(self._engine.machine_add_subordinate, chip, prefix, state, store.handle)
        return state

    def add_manager(self, chip: Instance, prefix: str) -> Manager:
        manager = Manager()
        manager.bursts = []
        manager.handle = self._attach(self._engine.machine_add_manager, chip, prefix, manager)
        self.managers.append(manager)
        return manager

    def add_copier(self, chip: Instance) -> Copier:
        copier = Copier()
        copier.copies = []
        copier.handle = self._attach(self._engine.machine_add_copier, chip, "", copier)
        self.copiers.append(copier)
        return copier

    def set_route(self, chip: Instance, **fields: int) -> None:
        """Runs one update through the `route_` ports."""
        self.run_until(lambda: chip["route_ready"], 1000, step=8)
        for name, value in fields.items():
            chip[f"route_{name}"] = value
        self.pulse("route_valid", chip)

    @property
    def unfinished(self) -> int:
        agents: list[Manager | Copier] = [*self.managers, *self.copiers]
        return sum(agent.unfinished for agent in agents)

    def run(self, cycles: int) -> None:
        super().run(cycles)
        self.cycle += cycles

    def finish(self, limit: int = 1_000_000) -> None:
        """Runs until every burst and copy has its answer."""
        self.run_until(lambda: not self.unfinished, limit)

    def pulse(self, port: str, *chips: Instance, cycles: int = 1) -> None:
        for chip in chips:
            chip[port] = 1
        self.run(cycles)
        for chip in chips:
            chip[port] = 0

    def _link(self, chip: Instance, prefix: str) -> ctypes.c_void_p:
        if link := self._engine.machine_link(self._handle, self.chips.index(chip), prefix.encode()):
            return ctypes.c_void_p(link)
        raise KeyError(self._failure())

    def _attach(
        self,
        add: Callable[..., int],
        chip: Instance,
        prefix: str,
        state: ctypes.Structure,
        *more: object,
    ) -> ctypes.c_void_p:
        place = self.chips.index(chip), prefix.encode()
        if handle := add(self._handle, *place, self._keep(state), self._draw(), *more):
            return ctypes.c_void_p(handle)
        raise ValueError(self._failure())

    def _keep(self, state: ctypes.Structure) -> object:
        self._states.append(state)
        return ctypes.byref(state)
