"""A passive monitor of a switch, on top of its links' transaction monitors (S1 to S3, S5).

Only a request's contents and `source` tell which arrival it is. Where several arrivals fit, each
*may* be the one that left. So equal requests and ended epochs cannot cause a false alarm.
"""

from .monitor import SwitchMonitor

__all__ = ["SwitchMonitor"]
