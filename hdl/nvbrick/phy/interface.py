"""What the link layer needs of a physical layer."""

from amaranth import Module, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..dimensions import Dimensions
from ..lib.pipeline import staged
from ..lib.ticks import ALWAYS
from .lanes import Lanes
from .training import GREETING, Phase


def relayed(m: Module, name: str, level: Value, pace: int) -> Value:
    """`up`, or what falls with it, for the transmit path. Across a wide link that takes a cycle."""
    return staged(m, name, level, int(pace > 1), reset=True)


def phy_signature(lanes: Lanes, dimensions: Dimensions, *, ticks: bool) -> wiring.Signature:
    """As the physical layer sees it. It carries a word each way in a cycle with that way's tick.

    A word is `lanes.pace` flits, the first lowest.
    Without `ticks`, the wire is as fast as the clock, and every cycle counts as one. `rx_tick`,
    `rx_flit`, `rx_started` and `lane_lead` belong to the receiver's clock domain.
    """
    rate = {
        "tx_tick": Out(1),  # `tx_flit` is taken; the protocol's timers count these
        "rx_tick": Out(1),  # `rx_flit` is given
    }
    return wiring.Signature(
        {
            **(rate if ticks else {}),
            "tx_flit": In(lanes.word_bits),  # 0 unless `up`, `relayed`, was set at the last tick
            "rx_flit": Out(lanes.word_bits),  # valid during `rx_started`; there is no back-pressure
            "rx_started": Out(1),  # the far end's start has been seen (T9)
            "up": Out(1),  # training is complete
            "up_next": Out(1),  # `up` a cycle early, for a register that has to change with it
            "restart": In(1),  # takes `up` down in the next cycle, and trains again; may be held
            "hold": In(1),  # keeps this end SEEKING (E2)
            "phase": Out(Phase),  # how far training has come
            "greeting": In(GREETING),  # goes out in every training frame
            "far_greeting": Out(GREETING),  # from the latest frame of the far end
            "heard": Out(1),  # pulse: `far_greeting` is new, and was steady in the cycle before
            # Ticks that training measured: the cable both ways, and one or two frames.
            "round_trip": Out(range(dimensions.longest_round_trip + 1)),
            "too_long": Out(1),  # the last round trip was, so the link stays down (T12)
            "reach": Out(range(len(dimensions.link_reaches))),  # the link's, coded as in T2
            "far_pace": Out(range(len(dimensions.far_paces))),  # coded as in T2
            "lane_status": Out(lanes.status_layout),  # what the receiver found on its lanes
            "lane_lead": Out(lanes.lead_layout),  # how it has lined them up
        }
    )


def ticks_of(phy: wiring.PureInterface) -> tuple[Value, Value]:
    """`tx_tick` and `rx_tick`."""
    return getattr(phy, "tx_tick", ALWAYS), getattr(phy, "rx_tick", ALWAYS)
