"""The settings and results that Python and the C++ engine both see. They are defined only here."""

import ctypes
from collections.abc import Sequence
from ctypes import c_double, c_int64, c_uint64
from enum import IntEnum
from typing import Any

MAX_SIZES = 128
MAX_CABLE_CYCLES = 1000


class Fill(IntEnum):
    """What a cut lane delivers."""

    ZEROS = 0
    ONES = 1
    NOISE = 2


class Recovery(IntEnum):
    """What the clock recovered from a cable does."""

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
        ("recovery", c_int64),
        ("flip", c_uint64 * 2),  # errors for the next word that arrives
        ("bit_errors", c_int64),
    )


class EndState(ctypes.Structure):
    _fields_ = (
        # The source. Each packet's size is drawn from `sizes`; over 18 beats, it must not arrive.
        ("sizes", c_int64 * MAX_SIZES),
        ("size_count", c_int64),
        ("packets_left", c_int64),
        ("pause", c_double),  # chance of offering no new beat in a cycle
        ("mimic", c_double),  # chance that a packet is made of `mimic_flit`
        ("mimic_flit", c_uint64 * 2),
        ("busy", c_int64),  # a packet is drawn and not yet wholly taken
        ("sent_packets", c_int64),
        ("sent_oversize", c_int64),
        ("epochs_ended", c_int64),
        # The reader.
        ("stall", c_double),  # chance of not being ready in a cycle
        ("packets", c_int64),
        ("beats", c_int64),
        ("epochs_begun", c_int64),
        ("dropped", c_int64),  # packets that the end of an epoch took
        ("latency", c_int64),  # of the last packet, from first beat taken to last beat given
        # Both.
        ("ppm", c_int64),  # by which the clock is fast
        ("next_edge", c_int64),  # in millionths of a nominal cycle
        ("cycles", c_int64),
        ("cycles_up", c_int64),
    )


def c_header() -> str:
    c_types: dict[object, str] = {c_int64: "int64_t", c_uint64: "uint64_t", c_double: "double"}
    lines = ["#pragma once", "#include <cstdint>"]
    lines.append(f"constexpr int MAX_CABLE_CYCLES = {MAX_CABLE_CYCLES};")
    for choice in (*Fill, *Recovery):
        lines.append(f"constexpr int {type(choice).__name__.upper()}_{choice.name} = {choice};")
    for structure in (CableState, EndState):
        lines.append(f"struct {structure.__name__} {{")
        fields: Sequence[Any] = structure._fields_
        for name, kind in fields:
            if issubclass(kind, ctypes.Array):
                lines.append(f"{c_types[kind._type_]} {name}[{kind._length_}];")
            else:
                lines.append(f"{c_types[kind]} {name};")
        lines.append("};")
    return "\n".join(lines) + "\n"
