"""Two links built with `--registers`, driven as a C program would: by the generated header."""

import logging
import os
import re
from itertools import cycle
from pathlib import Path
from typing import Any

import cocotb
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp

from nvbrick_model import Wiring

from ..cable import Cable
from ..driver import COUNTERS, LinkDriver
from ..end import EndDriver
from .common import bad_wiring, connect, exchange, expect, new_rng, random_packets, send_all


class Registers:
    def __init__(self, dut: Any, prefix: str, link: EndDriver) -> None:
        header = Path(os.environ["NVBRICK_C_HEADER"]).read_text()
        defines = re.findall(r"#define NVBRICK_(\w+)(?:\(n\))? \(?(0x\w+?|\d+)u?\b", header)
        self._defines = {name.lower(): int(value, 0) for name, value in defines}
        logging.getLogger(f"cocotb.{dut._name}.{prefix}s_axil").setLevel(logging.ERROR)
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, f"{prefix}s_axil"), link.clk, link.rst)

    def address(self, register: str) -> int:
        return self._defines[register]

    async def read(self, register: str, field: str = "count", index: int = 0) -> int:
        word: int = await self.bus.read_dword(self.address(register) + 4 * index)
        name = f"{register}_{field}"
        return (word & self._defines[f"{name}_mask"]) >> self._defines[f"{name}_shift"]

    async def write(self, register: str, *fields: str) -> None:
        """Sets these one-bit fields, and clears the others."""
        word = sum(self._defines[f"{register}_{field}_mask"] for field in fields)
        await self.bus.write_dword(self.address(register), word)


async def managed_pair(
    dut: Any, wiring: Wiring | None = None
) -> tuple[Registers, Registers, LinkDriver, LinkDriver, Cable]:
    a, b = LinkDriver(dut, "a_"), LinkDriver(dut, "b_")
    return Registers(dut, "a_", a), Registers(dut, "b_", b), a, b, await connect(a, b, wiring)


@cocotb.test
async def the_registers_show_what_training_found(dut: Any) -> None:
    lanes = len(dut.a_lane_polarity)
    wiring = bad_wiring(new_rng(), lanes=lanes)
    registers, _, _, _, cable = await managed_pair(dut, wiring)
    expected = {
        ("id", "magic"): 0x4E42,
        ("id", "version"): 1,
        ("id", "lanes"): lanes,
        ("status", "link_up"): 1,
        ("status", "reversed"): 1,
        ("status", "phase"): 2,
        ("status", "epoch"): 2,
        ("status", "far_lanes"): lanes,
        ("status", "far_version"): 1,
        ("lanes", "locked"): (1 << lanes) - 1,
        ("lanes", "polarity"): wiring.invert,
    }
    assert {field: await registers.read(*field) for field in expected} == expected
    for lane, skew in enumerate(wiring.skew):
        assert await registers.read("skew", "bits", lane) == (skew - wiring.skew[0]) % (1 << 16)

    cable.ba.cut("zeros", lanes=0b100)
    await cable.wait(5500)
    assert await registers.read("lanes", "locked") == (1 << lanes) - 1 - 0b100
    assert await registers.read("status", "link_up") == 0


@cocotb.test
async def counters_count_and_clear(dut: Any) -> None:
    rng = new_rng()
    near, far, a, b, cable = await managed_pair(dut)
    packets = random_packets(rng, 20)
    await exchange(cable, packets, [])
    flits = sum(packet.flits for packet in packets)
    assert (await near.read("tx_flits"), await far.read("rx_flits")) == (flits, flits)
    assert (await near.read("rx_flits"), await far.read("tx_flits")) == (0, 0)
    for name in ("tx_idles", "rx_idles"):
        began, before = cable.cycle, await near.read(name)
        await cable.wait(100)
        cycles = cable.cycle - began
        # A read takes cycles of `clk`, which with `tx_clk` are no whole flit times.
        assert abs(await near.read(name) - before - cycles) <= 2 * a.geared

    cable.excused = {"a"}
    await near.write("command", "inject")
    await exchange(cable, packets, packets)
    assert (await far.read("crc_errors"), await near.read("replays")) == (1, 1)

    await near.write("command", "retrain")
    await exchange(cable, packets, packets)
    assert (a["recoveries"], b["recoveries"], b["peer_resets"]) == (1, 1, 0)
    assert {name: await far.read(name) for name in COUNTERS} == b.counters()

    await far.write("command", "clear")
    assert not any([await far.read(name) for name in (*COUNTERS, "rx_flits", "tx_flits")])
    assert not any(b.counters().values()) and b.link_up


@cocotb.test
async def loopback_keeps_its_packets_to_itself(dut: Any) -> None:
    rng = new_rng()
    registers, _, a, b, cable = await managed_pair(dut)
    cable.excused = {"a", "b"}
    await registers.write("control", "loopback")
    await cable.until(lambda: a["epoch_ended"], 20, "epoch_ended")
    if hasattr(dut, "a_phy_loopback"):
        await cable.wait(10)
        assert a["phy_loopback"]
        return

    packets = random_packets(rng, 10)
    send_all(a, packets)
    await expect(cable, a, packets)
    assert b.sink.empty()

    await registers.write("control")
    await cable.until(lambda: b["peer_resets"], 5000, "noticing")
    await cable.wait(10)
    await exchange(cable, packets, packets)


@cocotb.test
async def the_prbs_test_names_the_bad_lanes(dut: Any) -> None:
    rng = new_rng()
    lanes = len(dut.a_lane_polarity)
    near, far, _, b, cable = await managed_pair(dut, bad_wiring(rng, lanes=lanes))
    cable.excused = {"a", "b"}
    for end in (near, far):
        await end.write("control", "prbs")
    waiting = random_packets(rng, 5)
    send_all(cable.a, waiting)
    await cable.wait(300)
    # Scrambled idles are nearly PRBS31, so the end that began first may have counted them.
    for end in (near, far):
        await end.write("command", "clear")
    await cable.wait(30)
    assert (await far.read("prbs", "locked"), await far.read("prbs", "bad")) == (
        (1 << lanes) - 1,
        0,
    )

    # The cable is reversed, so the transmitter's last lane but one arrives as lane 1.
    for errors in (0b1, 0b1011, 0b11):
        cable.ab.flip(errors << (lanes - 2) * 128 // lanes)
        await cable.wait(20)
    await cable.wait(40)
    counts = [await far.read("prbs_errors", index=lane) for lane in range(lanes)]
    assert counts == [6 * (lane == 1) for lane in range(lanes)]

    for fill in ("zeros", "ones", "noise"):
        cable.ab.cut(fill, lanes=0b1000)
        await cable.wait(250)
        await far.write("command", "clear")
        await cable.wait(30)
        assert (await far.read("prbs", "bad"), await near.read("prbs", "bad")) == (0b1000, 0)
        assert await far.read("prbs", "locked") == (1 << lanes) - 1 - 0b1000

    cable.ab.restore()
    for end in (near, far):
        await end.write("control")
    await expect(cable, b, waiting)


@cocotb.test
async def the_bus_takes_stalls_strobes_and_wrong_addresses(dut: Any) -> None:
    registers, *_, cable = await managed_pair(dut)
    cable.excused = {"a", "b"}
    bus, control = registers.bus, registers.address("control")
    write, read = bus.write_if, bus.read_if
    channels = write.aw_channel, write.w_channel, write.b_channel, read.ar_channel, read.r_channel
    for stalls, channel in enumerate(channels, start=1):
        channel.set_pause_generator(cycle([True] * stalls + [False]))

    assert (await bus.write(control, b"\x02")).resp == AxiResp.OKAY
    assert (await bus.write(control + 1, b"\x00\x00\x00")).resp == AxiResp.OKAY
    assert await bus.read_dwords(control, 2) == [2, 0]
    assert (await bus.write(registers.address("id"), bytes(4))).resp == AxiResp.SLVERR
    assert (await bus.write(0xFC, bytes(4))).resp == AxiResp.SLVERR
    assert (await bus.read(0xFC, 4)).resp == AxiResp.SLVERR
    assert await registers.read("id", "magic") == 0x4E42
