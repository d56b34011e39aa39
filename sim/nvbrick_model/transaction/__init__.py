"""The transaction layer: sections 8 to 10 and 12 of docs/protocol.md."""

from .atomics import atomic_operands, atomic_request, atomic_result
from .codec import Decoded, cost_of, decode, encode, extension_of
from .faults import Fault, request_fault, response_fault
from .fields import Credits, Fields, Kind, Operation, Status
from .memory import Memory
from .messages import Request, Response, from_flits, to_flits
from .monitor import TransactionMonitor, TransactionStatistics
from .padding import zeroed_request, zeroed_response
from .peer import Peer, Ticket
from .splitting import read_requests, write_requests
from .switch import SwitchMonitor

__all__ = [
    "Credits",
    "Decoded",
    "Fault",
    "Fields",
    "Kind",
    "Memory",
    "Operation",
    "Peer",
    "Request",
    "Response",
    "Status",
    "SwitchMonitor",
    "Ticket",
    "TransactionMonitor",
    "TransactionStatistics",
    "atomic_operands",
    "atomic_request",
    "atomic_result",
    "cost_of",
    "decode",
    "encode",
    "extension_of",
    "from_flits",
    "read_requests",
    "request_fault",
    "response_fault",
    "to_flits",
    "write_requests",
    "zeroed_request",
    "zeroed_response",
]
