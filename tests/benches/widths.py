"""A cocotb bench for an endpoint's ports alone, whose `s_axi` is wired to its `m_axi`."""

import random

import cocotb

from nvbrick_cocotb import Burst, EndpointDriver


@cocotb.test(timeout_time=100, timeout_unit="us")
async def bursts_fit_the_ports(dut):
    driver, bus_bytes = EndpointDriver(dut), len(dut.s_axi_wstrb)
    driver.start()
    driver.ram.drives_unknowns = True
    top, data = (1 << len(dut.s_axi_awaddr)) - 4096, random.randbytes(4 * bus_bytes)
    beats = [
        int.from_bytes(data[at:][:bus_bytes], "little") for at in range(0, len(data), bus_bytes)
    ]
    burst = Burst(top, 4, bus_bytes.bit_length() - 1)
    assert (await driver.manager.write(burst, beats)).status == 0
    assert (await driver.manager.read(burst)).data == beats
    assert driver.ram.read(top, len(data)) == (await driver.axi.read(top, len(data))).data == data

    await driver.manager.write(Burst(top + bus_bytes - 1, size=0), [0xA5 << 8 * (bus_bytes - 1)])
    assert driver.ram.read(top, bus_bytes) == data[: bus_bytes - 1] + b"\xa5"
