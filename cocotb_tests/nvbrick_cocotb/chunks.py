"""A file as packets, each of whose transaction fields counts its bytes."""

from collections.abc import Iterator
from pathlib import Path

from nvbrick_model import Packet
from nvbrick_model.bits import FLIT_BYTES

PACKET_BYTES = 256


def packet_of(chunk: bytes) -> Packet:
    flits = (chunk[at : at + FLIT_BYTES] for at in range(0, len(chunk), FLIT_BYTES))
    return Packet(len(chunk), tuple(int.from_bytes(flit, "little") for flit in flits))


def packets_of(path: Path) -> Iterator[Packet]:
    """An empty file is one empty packet."""
    with path.open("rb") as file:
        yield packet_of(file.read(PACKET_BYTES))
        while chunk := file.read(PACKET_BYTES):
            yield packet_of(chunk)


def bytes_of(packet: Packet) -> bytes:
    flits = b"".join(flit.to_bytes(FLIT_BYTES, "little") for flit in packet.payload)
    return flits[: packet.transaction]
