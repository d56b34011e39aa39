"""The bench of test_unlike_ends.py."""

import cocotb

from nvbrick_cocotb import LinkDriver
from nvbrick_cocotb.benches.common import bad_wiring, connect, exchange, new_rng, random_packets


@cocotb.test
async def packets_cross_a_bad_cable(dut):
    rng, a, b = new_rng(), LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    cable = await connect(a, b, bad_wiring(rng, lanes=a.lanes))
    await exchange(cable, random_packets(rng, 30), random_packets(rng, 30))
    assert a["crc_errors"] == b["crc_errors"] == 0
    cable.ab.flip(1)
    cable.ba.flip(1)
    await exchange(cable, random_packets(rng, 30), random_packets(rng, 30))
    assert a["crc_errors"] == b["crc_errors"] == 1
