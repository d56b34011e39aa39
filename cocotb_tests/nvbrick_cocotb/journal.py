"""The last few things that the monitors saw at a design's links, to show beside a failure."""

from collections import deque

from nvbrick_model import Event

_EVENTS: deque[tuple[str, Event]] = deque(maxlen=8)
_CAUSES: list[str] = []


def note(link: str, event: Event) -> None:
    _EVENTS.append((link, event))


def take() -> list[str]:
    """Oldest first. They are then forgotten."""
    lines = [
        f"cycle {event.cycle}: {link}{' ' * bool(link)}{event.kind}: {event.detail}"
        for link, event in _EVENTS
    ]
    _EVENTS.clear()
    return lines


def blame(cause: str) -> None:
    """A driver may trip over the same fault, and cocotb then reports neither."""
    _CAUSES.append(cause)


def take_cause() -> str | None:
    first = next(iter(_CAUSES), None)
    _CAUSES.clear()
    return first
