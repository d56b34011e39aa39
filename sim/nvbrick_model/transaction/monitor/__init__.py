"""A passive monitor of the transaction layer, on top of a monitor of the link.

Each end is judged alone, by what it sends and by the most that it *may* have received in its own
epoch. So packets that are in the cable, or are lost with an epoch, cannot cause a false alarm.
"""

from .link import TransactionMonitor
from .statistics import TransactionStatistics

__all__ = ["TransactionMonitor", "TransactionStatistics"]
