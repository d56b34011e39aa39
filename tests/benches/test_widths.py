"""The drivers take their widths from the ports."""

import pytest

from nvbrick_cocotb.conformance.ports import Kind, documented_ports
from nvbrick_tools.eda.simulation import Simulation


@pytest.mark.parametrize(("data", "address", "id"), [(32, 32, 2), (512, 56, 8)])
def test_an_axi_bus_of_any_width(tmp_path, seed, data, address, id):
    widths = {"data": data, "strb": data // 8, "addr": address, "awid": id, "arid": id}
    widths |= {"bid": id, "rid": id}
    ports = {
        name: port for name, port in documented_ports(Kind.ENDPOINT, ()).items() if port.required
    }
    declarations, wires = [], []
    for name, port in ports.items():
        width = next((bits for end, bits in widths.items() if name.endswith(end)), port.width)
        declarations.append(f"{port.direction} {f'[{width - 1}:0]' * (width > 1)} {name}")
        if "_axi_" in name and port.direction == "output":
            wires.append(f"assign {name} = {'sm'[name[0] == 's']}{name[1:]};")
    verilog = f"module through({', '.join(declarations)}); {' '.join(wires)} endmodule"
    outcome = Simulation(verilog, "through", "icarus").run(
        "tests.benches.widths", tmp_path, seed=seed
    )
    assert outcome.passed, outcome.failures
