"""The hardware's latencies, in cycles."""

from .job import Job

# For a full packet and for a short one to cross a link, without its cable.
FULL_PACKET_CYCLES, SHORT_PACKET_CYCLES = 63, 14
# What a port and a crossbar add to either kind of packet.
PORT_CYCLES = 7
# For a copy to pass the copy engine, a read buffer and a completer.
ENGINE_CYCLES = 25
# How long an atomic holds the lock, apart from the memory's time, and how long it spends in the
# client's requester, there and back.
LOCK_CYCLES, CLIENT_CYCLES = 24, 18


def hop_cycles(job: Job, request_cycles: int = FULL_PACKET_CYCLES) -> int:
    """For a request to cross one link, and its response to come back."""
    return request_cycles + SHORT_PACKET_CYCLES + 2 * (PORT_CYCLES + job.cable_cycles)


def copy_cycles(job: Job) -> int:
    """What a copy spends in the two nodes, with a read of one memory and a write to the other."""
    return 2 * job.memory_cycles + ENGINE_CYCLES


def atomic_cycles(job: Job) -> int:
    """How long one atomic holds the lock, with its read and its write of the memory."""
    return 2 * job.memory_cycles + LOCK_CYCLES
