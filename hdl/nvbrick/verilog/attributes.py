"""The attributes by which Vivado finds a module's buses, clocks and reset."""

import re
from collections.abc import Sequence

_BUS_PORT = re.compile(r"(?P<bus>\w*[sm]\d*_(?P<kind>axis|axil|axi))_(?P<member>[a-z]+)")
_BUS_TYPES = {"axis": "axis", "axil": "aximm", "axi": "aximm"}
_CLOCK = re.compile(r"(\w+_)?[rt]x_clk|clk")
# Of AXI4, AXI4-Lite and AXI4-Stream. AXI5's `awatop` stays a loose pin.
_MEMBERS = re.compile(
    r"a[wr](id|addr|len|size|burst|lock|cache|prot|valid|ready)|w(data|strb|last|valid|ready)"
    r"|[br](id|resp|valid|ready)|r(data|last)|t(data|keep|last|user|id|dest|valid|ready)"
)


def port_attributes(ports: Sequence[str]) -> dict[str, str]:
    """By port, what goes between `(*` and `*)`."""
    found, buses = {}, []
    for port in ports:
        if _CLOCK.fullmatch(port):
            found[port] = _info(f"signal:clock:1.0 {port} CLK")
        elif (part := _BUS_PORT.fullmatch(port)) and _MEMBERS.fullmatch(part["member"]):
            bus, kind = part["bus"], _BUS_TYPES[part["kind"]]
            found[port] = _info(f"interface:{kind}:1.0 {bus} {part['member'].upper()}")
            buses.append(bus)
    associated = [f"ASSOCIATED_BUSIF {':'.join(dict.fromkeys(buses))}"] if buses else []
    found["clk"] += _parameters(*associated, "ASSOCIATED_RESET rst")
    found["rst"] = _info("signal:reset:1.0 rst RST") + _parameters("POLARITY ACTIVE_HIGH")
    return found


def _info(text: str) -> str:
    return f'X_INTERFACE_INFO = "xilinx.com:{text}"'


def _parameters(*settings: str) -> str:
    return f', X_INTERFACE_PARAMETER = "{", ".join(settings)}"'
