"""The settings and results that Python and the C++ engine both see. They are defined only here."""

import ctypes
from collections.abc import Sequence
from ctypes import c_double, c_int64, c_uint64
from enum import IntEnum
from typing import Any

MAX_SIZES = 128
MAX_CABLE_CYCLES, MAX_SKEW_CYCLES = 6000, 500
# How much faster a user's own clock is than the least that keeps up, unless it is set otherwise.
CLK_RATIO = 1.13


class Fill(IntEnum):
    """What a cut lane delivers."""

    ZEROS = 0
    ONES = 1
    NOISE = 2


class Recovery(IntEnum):
    """What a SerDes's clock does."""

    RUNS = 0
    STOPS = 1
    GLITCHES = 2


class CableState(ctypes.Structure):
    _fields_ = (
        ("lanes", c_int64),
        ("delay", c_int64),  # cycles
        ("skew", c_int64 * 8),  # further bit times, by receiving lane
        ("reverse", c_int64),
        ("invert", c_int64),  # mask of receiving lanes
        ("ber", c_double),
        ("cut_lanes", c_int64),  # mask of receiving lanes
        ("fill", c_int64),
        ("recovery", c_int64),  # of the receiver's `rx_clk`
        ("tx_clock", c_int64),  # the same for the sender's `tx_clk`
        ("flip", c_uint64 * 2),  # errors for the next word that arrives
        ("bit_errors", c_int64),
    )


class EndState(ctypes.Structure):
    _fields_ = (
        # The source. Each packet's size is drawn from `sizes`; over 18 beats, it must not arrive.
        # A frame counts as a packet, with its size in flits, and may have any.
        ("sizes", c_int64 * MAX_SIZES),
        ("size_count", c_int64),
        ("packets_left", c_int64),
        ("pause", c_double),  # chance of offering no new beat in a cycle
        ("mimic", c_double),  # chance that a packet is made of `mimic_flit`
        ("mimic_flit", c_uint64 * 2),
        ("ragged", c_double),  # chance that a frame ends inside its last flit
        ("busy", c_int64),  # a packet is drawn and not yet wholly taken
        ("sent_packets", c_int64),
        ("sent_oversize", c_int64),
        ("epochs_ended", c_int64),
        # The reader.
        ("stall", c_double),  # chance of not being ready in a cycle
        ("packets", c_int64),
        ("beats", c_int64),  # of 128 bits
        ("epochs_begun", c_int64),
        ("dropped", c_int64),  # packets that the end of an epoch took
        # In cycles of the reader's `clk`, from the latest packet's first beat taken:
        ("latency", c_int64),  # to its last beat given
        ("first_latency", c_int64),  # to its first beat given
        # Both.
        ("ppm", c_int64),  # by which the flits are fast
        ("pace", c_int64),  # flits in a beat, or 1; the engine sets it
        ("slot", c_int64),  # without `tx_clk`: the flit times since `clk` rose, under `pace`
        ("clk_ratio", c_double),  # with `tx_clk`: cycles of `clk` in `pace` flit times
        ("next_edge", c_int64),  # in millionths of a nominal cycle
        ("flit_times", c_int64),
        ("cycles", c_int64),  # of `clk`
        ("cycles_up", c_int64),  # of `clk`
    )


class ChipState(ctypes.Structure):
    _fields_ = (("clk_ratio", c_double),)  # with `tx_clk`: cycles of `clk` in a flit time


class JobState(ctypes.Structure):
    _fields_ = (
        ("after", c_uint64),  # the address of a JobState that must be done first, or 0
        ("begun_at", c_int64),
        ("done", c_int64),
        ("done_at", c_int64),
        ("status", c_int64),  # the worst AXI response
    )


class BurstState(ctypes.Structure):
    _fields_ = (
        ("job", JobState),
        *((name, c_int64) for name in ("write", "id", "beats", "size", "kind", "atop")),
        ("address", c_uint64),
        ("data", c_uint64),  # the address of 16 bytes for each beat
        ("strobes", c_uint64),  # the address of 2 bytes for each beat
        ("accepted_at", c_int64),
        ("written", c_int64),  # its last beat has been taken
        ("awaited", c_int64),  # answers still due, on B and on R
    )


class CopyState(ctypes.Structure):
    _fields_ = (
        ("job", JobState),
        ("source", c_uint64),
        ("destination", c_uint64),
        ("length", c_uint64),
    )


class CopierState(ctypes.Structure):
    _fields_ = (("unfinished", c_int64),)


class ManagerState(ctypes.Structure):
    _fields_ = (
        ("pause", c_double),  # chance of offering nothing new, on each of AW, W and AR
        ("stall_r", c_double),  # chance of not being ready
        ("stall_b", c_double),
        ("unfinished", c_int64),
        ("beats_written", c_int64),
        ("beats_read", c_int64),
    )


class StoreState(ctypes.Structure):
    _fields_ = (
        # These addresses give the AXI response `fault`, and are not written.
        ("faulty_from", c_uint64),
        ("faulty_to", c_uint64),
        ("fault", c_int64),
        # A write with this address bit set adds its 32-bit words to those at the address without.
        ("add_alias", c_uint64),
        ("no_exclusives", c_int64),  # has no monitor, and takes an exclusive access for a plain one
    )


class SubordinateState(ctypes.Structure):
    _fields_ = (
        ("latency", c_int64),  # cycles from a command to its first answer
        ("stall", c_double),  # chance of holding back, on each channel
        ("hung_reads", c_int64),  # gives no beat on R, while writes go on
        ("hung_writes", c_int64),
        ("serial", c_int64),  # `latency` also runs between two beats on R, and two answers on B
        ("wants_both", c_int64),  # takes AW only after it has seen WVALID too, and then W
        ("bursts_offered", c_int64),  # on AW and AR, counted when VALID rises
        ("bytes_read", c_int64),
        ("bytes_written", c_int64),
    )


class Sample(ctypes.Structure):
    _fields_ = (
        ("word", c_uint64 * 2),
        ("sent", c_int64),  # it was on `phy_tx`, and not on `phy_rx`
    )


class TraceState(ctypes.Structure):
    _fields_ = (
        ("samples", c_uint64),  # the address of `capacity` of them
        ("capacity", c_int64),
        ("count", c_int64),
    )


STRUCTURES = (
    CableState,
    EndState,
    ChipState,
    JobState,
    BurstState,
    CopyState,
    CopierState,
    ManagerState,
    StoreState,
    SubordinateState,
    Sample,
    TraceState,
)


def c_header() -> str:
    c_types: dict[object, str] = {c_int64: "int64_t", c_uint64: "uint64_t", c_double: "double"}
    c_types |= {structure: structure.__name__ for structure in STRUCTURES}
    lines = ["#pragma once", "#include <cstdint>"]
    lines.append(f"constexpr int MAX_CABLE_CYCLES = {MAX_CABLE_CYCLES};")
    lines.append(f"constexpr int MAX_SKEW_CYCLES = {MAX_SKEW_CYCLES};")
    for choice in (*Fill, *Recovery):
        lines.append(f"constexpr int {type(choice).__name__.upper()}_{choice.name} = {choice};")
    for structure in STRUCTURES:
        lines.append(f"struct {structure.__name__} {{")
        fields: Sequence[Any] = structure._fields_
        for name, kind in fields:
            if issubclass(kind, ctypes.Array):
                lines.append(f"{c_types[kind._type_]} {name}[{kind._length_}];")
            else:
                lines.append(f"{c_types[kind]} {name};")
        lines.append("};")
    return "\n".join(lines) + "\n"
