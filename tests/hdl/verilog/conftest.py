import pytest

from nvbrick import EndpointConfig, LinkConfig
from nvbrick.verilog import endpoint_verilog
from nvbrick_tools.eda.exports import exported


@pytest.fixture(scope="session")
def gang():
    """An endpoint of two links, with every option."""
    link = LinkConfig(lanes=4, buffer_depth=64, rx_clock=True, registers=True)
    config = EndpointConfig(2, link=link, window=range(1 << 48), atomics=False, native=True)
    return exported(endpoint_verilog, config)
