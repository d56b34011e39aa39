"""The hardware's latencies, in cycles."""

from .job import Job

# A link takes a full packet and a short one across in these times, without its cable.
FULL_PACKET_CYCLES, SHORT_PACKET_CYCLES = 63, 14
# What a port and a crossbar add to each.
PORT_CYCLES = 7
# The copy engine, a read buffer and a completer.
ENGINE_CYCLES = 25
# An atomic holds its lock this long, and passes a client's requester on the way in and out.
LOCK_CYCLES, CLIENT_CYCLES = 24, 18


def hop_cycles(job: Job, request_cycles: int = FULL_PACKET_CYCLES) -> int:
    """For a request to cross one link, and its response to come back."""
    return request_cycles + SHORT_PACKET_CYCLES + 2 * (PORT_CYCLES + job.cable_cycles)


def copy_cycles(job: Job) -> int:
    """What a copy spends in the two nodes, with a read of one memory and a write to the other."""
    return 2 * job.memory_cycles + ENGINE_CYCLES


def atomic_cycles(job: Job) -> int:
    """For which one atomic holds the lock."""
    return 2 * job.memory_cycles + LOCK_CYCLES
