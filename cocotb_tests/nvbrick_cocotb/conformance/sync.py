"""A lane that never shows SYNC, in too many ways for a cable and its monitor to be quick."""

from cocotb.triggers import FallingEdge

from nvbrick_model import Deadlines, Message
from nvbrick_model.bits import ones
from nvbrick_model.lanes import lane_width
from nvbrick_model.training import SYMBOL_BITS, frame_words

from ..stream_checker import StreamError, known
from .case import TIME, when
from .rig import RESET_CYCLES, Cases, Rig

SYNC = Cases()
DEADLINES = Deadlines()


async def _answer(rig: Rig, frame: list[int], cycles: int) -> set[int]:
    """Repeats the frame for that long. Gives the words but 0 that the design sends for the last."""
    link, edge = rig.link, FallingEdge(rig.link.clk)
    for word in frame * (cycles // len(frame)):
        await edge
        link.phy_rx.value = word
    sent = set()
    for word in frame:
        await edge
        link.phy_rx.value = word
        sent.add(known("phy_tx", link.phy_tx))
    return sent - {0}


@SYNC.add("T3 L4", TIME, when(lambda it: not it.geared, "a SerDes word of one flit, on clk"))
async def flawed_sync(rig: Rig) -> None:
    """Each bit is wrong alone, in each polarity. An end may remember a SYNC until it is reset."""
    width, true = lane_width(rig.lanes), frame_words(Message(lanes=rig.lanes), rig.lanes)
    # A wider lane has more offsets to search.
    search = DEADLINES.find_lanes * width // SYMBOL_BITS + DEADLINES.phase
    rig.link.start(RESET_CYCLES)
    await FallingEdge(rig.link.rst)
    for lane in range(rig.lanes):
        seeking = await _answer(rig, [0] * len(true), rig.deaf)
        for polarity, flips in (("upright", 0), ("inverted", ones(width) << lane * width)):
            for bit in range(SYMBOL_BITS):
                frame = [word ^ flips for word in true]
                frame[0] ^= 1 << lane * width + bit
                if await _answer(rig, frame, search) - seeking:
                    flaw = f"bit {bit} of SYNC is wrong on lane {lane}, which is {polarity}"
                    raise StreamError(
                        "T3", f"no frame to be heard while {flaw}", "a step in training"
                    )
        for _ in range(rig.patience // search + 1):
            if await _answer(rig, true, search) - seeking:
                break
        else:
            raise StreamError("T5", f"a LOCKED frame once lane {lane} shows SYNC", "none")
        rig.link.phy_rx.value = 0
        await rig.link.pulse("rst")
