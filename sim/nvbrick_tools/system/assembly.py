"""A machine's nodes, switches and cables on the batch engine, with their tables filled in."""

from collections.abc import Sequence
from functools import cache
from itertools import permutations

from nvbrick import LinkConfig, NodeConfig, SwitchConfig
from nvbrick.transaction.format import DESTINATION_BITS
from nvbrick.verilog import node_verilog, switch_verilog
from nvbrick_model import Wiring

from ..batch import Cable, Instance, Library, Machine
from ..eda.exports import exported
from ..topology import Device, Hop, Routes
from .job import CABLE_NANOSECONDS, MEMORY_NANOSECONDS

# A write with this address bit set is added to the memory's contents, as an all-reduce needs.
ADDING = 1 << DESTINATION_BITS.start - 1
# Time for the first credits to arrive, once the links are up.
SETTLING_CYCLES = 600


@cache
def node_library(config: NodeConfig) -> Library:
    return Library(exported(node_verilog, config), "nvbrick_node")


@cache
def switch_library(config: SwitchConfig) -> Library:
    return Library(exported(switch_verilog, config), "nvbrick_switch")


def switches_between(routes: Routes, devices: Sequence[Device]) -> list[Device]:
    hops = (
        hop for pair in permutations(devices, 2) for path in routes.paths(*pair) for hop in path
    )
    return sorted({hop.target for hop in hops if hop.target.kind == "switch"})


class Node:
    """A chip with its memory, its one client and its copier. `base` is its first address."""

    def __init__(self, machine: Machine, config: NodeConfig, node_id: int, latency: int) -> None:
        self.chip = machine.add_chip(node_library(config))
        self.chip["node_id"] = node_id
        self.base = node_id << DESTINATION_BITS.start
        self.memory = machine.add_store()
        self.memory.add_alias = ADDING
        self.client = machine.add_manager(self.chip, "s0_axi_")
        self.copier = machine.add_copier(self.chip)
        self.banks = [
            machine.add_subordinate(self.chip, f"m{n}_axi_", self.memory)
            for n in range(config.links + 1)
        ]
        for bank in self.banks:
            bank.latency = latency


class Assembly(Machine):
    """`devices` and the switches between them, trained and ready. A failed link has a cut cable.

    Every node is the same module, as large as the largest needs, and so is every switch.
    """

    def __init__(self, routes: Routes, devices: Sequence[Device], seed: int) -> None:
        super().__init__(seed)
        self.routes = routes
        topology = routes.topology
        link = LinkConfig(lanes=topology.generation.lanes)
        node = NodeConfig(max(1, *map(topology.ports, devices)), link, window="all")
        latency = topology.generation.cycles(MEMORY_NANOSECONDS)
        wiring = Wiring(link.lanes, topology.generation.cycles(CABLE_NANOSECONDS))
        self.nodes = {d: Node(self, node, topology.node_id(d), latency) for d in devices}
        self.parts: dict[Device, Instance] = {d: node.chip for d, node in self.nodes.items()}
        if switches := switches_between(routes, devices):
            library = switch_library(SwitchConfig(max(map(topology.ports, switches)), link))
            self.parts |= {switch: self.add_chip(library) for switch in switches}

        self.cables: dict[Hop, Cable] = {}
        for wire in topology.links:
            if wire.a in self.parts and wire.b in self.parts:
                ends = (
                    self.parts[wire.a],
                    f"link{wire.a_port}_",
                    self.parts[wire.b],
                    f"link{wire.b_port}_",
                )
                both = self.join(*ends, wiring)
                self.cables[Hop(wire, wire.a)], self.cables[Hop(wire, wire.b)] = both
        live = [hop for hop in self.cables if hop.link.number not in routes.failed]
        for hop in self.cables.keys() - live:
            self.cables[hop].cut()

        self.pulse("rst", *self.chips)
        self._fill_tables(switches)
        self.run_until(lambda: all(self.port(hop, "link_up") for hop in live), 20_000)
        self.run(SETTLING_CYCLES)

    def port(self, hop: Hop, name: str) -> int:
        """A port of the link's end that `hop` leaves."""
        return self.parts[hop.source][f"link{hop.source_port}_{name}"]

    def _fill_tables(self, switches: Sequence[Device]) -> None:
        routes, node_id = self.routes, self.routes.topology.node_id
        for source, destination in permutations(self.nodes, 2):
            links = sum(1 << path[0].source_port for path in routes.paths(source, destination))
            self.set_route(self.parts[source], destination=node_id(destination), links=links)
        for switch in switches:
            ingresses: dict[tuple[Device, int], int] = {}
            for (ingress, destination), egress in routes.table(switch).items():
                if destination in self.nodes:
                    key = destination, egress
                    ingresses[key] = ingresses.get(key, 0) | 1 << ingress
            for (destination, egress), mask in ingresses.items():
                entry = {"ingress": mask, "port": egress, "mapped": 1}
                self.set_route(self.parts[switch], destination=node_id(destination), **entry)
