"""cocotb benches that their `Cable` has to fail."""

import cocotb
from cocotb.handle import Force
from cocotb.triggers import FallingEdge, Timer

from nvbrick_cocotb import Cable, LinkDriver
from nvbrick_model import Partner


async def training(dut):
    link = LinkDriver(dut)
    cable = Cable(link, Partner())
    link.start()
    await cable.wait(101)
    return cable


@cocotb.test
async def returns_in_the_cycle_of_a_broken_rule(dut):
    cable = await training(dut)
    cable.b.alter_word = lambda word: word ^ 1
    while not cable.monitor.violations:
        await FallingEdge(dut.clk)
        await Timer(1, "ns")


@cocotb.test
async def sends_an_x(dut):
    cable = await training(dut)
    dut.phy_tx.value = Force("X" * 128)
    await cable.wait(10)
