"""The `nvbrick_endpoint` module."""

from ..fabric import NodeConfig
from ..transaction import Endpoint, EndpointConfig
from .convert import convert
from .exported import Verilog
from .link import banner, link_options
from .ports import axi_ports, clock_ports, final_ports, service_ports, stream_ports

ENDPOINT_NAME = "nvbrick_endpoint"


def memory_options(config: EndpointConfig | NodeConfig) -> list[str]:
    window = config.window
    return [
        f"--window {window.start:#x}:{len(window):#x}"
        if isinstance(window, range)
        else "--window all",
        *["--no-atomics"] * (not config.atomics),
        *["--sole-writer"] * config.sole_writer,
    ]


def endpoint_verilog(config: EndpointConfig, name: str = ENDPOINT_NAME) -> Verilog:
    """The text that `nvbrick verilog --top endpoint` writes."""
    endpoint = Endpoint(config)
    options = [f"--top endpoint --links {config.links} --timeout {config.timeout}"]
    options += memory_options(config) + ["--native"] * config.native

    ports, links = clock_ports(), {}
    for n, link in enumerate(endpoint.links):
        number = "" if config.links == 1 else str(n)
        if config.native:
            native = endpoint.native[n]
            ports += stream_ports(native.requests, f"s{number}_axis_t", "local requests")
            ports += stream_ports(native.responses, f"m{number}_axis_t", "their responses")
        else:
            ports += axi_ports(endpoint.s_axi[n], f"s{number}_axi_", "AXI4: local requests")
        ports += axi_ports(endpoint.m_axi[n], f"m{number}_axi_", "AXI4: the far end's requests")
        links[prefix := number and f"link{number}_"] = link
        ports += service_ports(link, prefix)
    ports += final_ports(endpoint.identity, links)
    what = "remote memory over " + ("one link" if config.links == 1 else f"{config.links} links")
    return convert(endpoint, name, ports, banner(name, what, options + link_options(config.link)))
