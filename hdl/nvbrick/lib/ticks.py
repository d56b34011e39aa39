"""Logic that moves only in some cycles of its clock: those with a tick.

For a tick that is the constant `ALWAYS`, these add nothing to the design.
"""

from typing import TypeVar, cast

from amaranth import Const, Elaboratable, EnableInserter, Module, Signal, Value

ALWAYS = Const(1)

Part = TypeVar("Part", bound=Elaboratable)


def on_ticks(tick: Value, part: Part) -> Part:
    """Makes `part` stand still between ticks. A pulse from it then lasts until the next one."""
    return part if tick is ALWAYS else cast(Part, EnableInserter(tick)(part))


def at_tick(tick: Value, pulse: Value) -> Value:
    """Cuts a pulse from such a part down to one cycle."""
    return pulse if tick is ALWAYS else pulse & tick


def until_tick(m: Module, tick: Value, pulse: Value) -> Value:
    """Stretches a pulse, so that such a part sees it. That delays it by a cycle."""
    if tick is ALWAYS:
        return pulse
    unseen = Signal()
    m.d.sync += unseen.eq(pulse | (unseen & ~tick))
    return unseen
