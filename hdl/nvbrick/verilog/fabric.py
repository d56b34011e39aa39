"""The `nvbrick_node` and `nvbrick_switch` modules."""

from amaranth.lib import stream

from ..fabric import Node, NodeConfig, Switch, SwitchConfig
from .convert import convert
from .endpoint import memory_options
from .exported import Verilog
from .link import banner, link_options
from .ports import ModulePort, axi_ports, clock_ports, final_ports, service_ports, stream_ports


def switch_verilog(config: SwitchConfig | None = None, name: str = "nvbrick_switch") -> Verilog:
    """The text that `nvbrick verilog --top switch` writes."""
    switch = Switch(config)
    config, entry = switch.config, switch.routes.payload.entry
    ports = [
        *clock_ports(),
        *_route_ports(switch.routes),
        ModulePort("route_ingress", "input", switch.route_ingress, "the ports whose tables change"),
        ModulePort("route_mapped", "input", entry.mapped, "0 answers its requests with DECERR"),
        ModulePort("route_port", "input", entry.port, "the port that leads there"),
        *_link_ports(switch),
    ]
    options = [f"--top switch --ports {config.ports} --timeout {config.timeout}"]
    summary = banner(name, f"a switch of {config.ports} ports", options + link_options(config.link))
    return convert(switch, name, ports, summary)


def node_verilog(config: NodeConfig, name: str = "nvbrick_node") -> Verilog:
    """The text that `nvbrick verilog --top node` writes."""
    node = Node(config)
    ports = [
        *clock_ports(),
        ModulePort("node_id", "input", node.node_id, "bits 47:41 of this node's addresses"),
        *_route_ports(node.routes),
        ModulePort("route_links", "input", node.routes.payload.entry, "the links that lead there"),
        *stream_ports(node.copies, "copy_", "a copy to another node; multiples of 16 bytes"),
        *stream_ports(node.done, "done_", "the outcome of each copy, in order"),
    ]
    for n, client in enumerate(node.s_axi):
        ports += axi_ports(client, f"s{n}_axi_", "AXI4: a local client")
    for n, memory in enumerate(node.m_axi):
        ports += axi_ports(memory, f"m{n}_axi_", "AXI4: a port of the local memory")
    options = [
        f"--top node --links {config.links} --clients {config.clients} --timeout {config.timeout}",
        *memory_options(config),
        *link_options(config.link),
    ]
    summary = banner(name, f"a node with {config.links} links", options)
    ports += _link_ports(node)
    return convert(node, name, ports, summary)


def _route_ports(routes: stream.Interface) -> list[ModulePort]:
    return [
        ModulePort("route_valid", "input", routes.valid, "changes a route; tie to 0 if unused"),
        ModulePort("route_ready", "output", routes.ready, "from 128 cycles after a reset"),
        ModulePort("route_destination", "input", routes.payload.destination, "address bits 47:41"),
    ]


def _link_ports(module: Switch | Node) -> list[ModulePort]:
    links = {f"link{n}_": link for n, link in enumerate(module.links)}
    ports = [port for prefix, link in links.items() for port in service_ports(link, prefix)]
    return ports + final_ports(module.identity, links)
