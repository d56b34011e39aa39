"""A lane that never shows SYNC, in too many ways for a cable and its monitor to be quick."""

from cocotb.triggers import FallingEdge

from nvbrick_model import Deadlines, Gearbox, Message
from nvbrick_model.bits import ones
from nvbrick_model.lanes import lane_width
from nvbrick_model.training import SYMBOL_BITS, frame_words

from ..stream_checker import StreamError, known
from .case import TIME, when
from .rig import RESET_CYCLES, Cases, Rig

SYNC = Cases()


async def _answer(rig: Rig, frame: list[int], cycles: int) -> set[int]:
    """Repeats the frame for that long. Gives the words but 0 that the design sends for the last."""
    link, edge = rig.link, FallingEdge(rig.link.clk)
    width = lane_width(rig.lanes)
    gearbox = Gearbox(rig.lanes, width, width * link.pace)
    words = [word for flit in frame for word in gearbox.push(flit)]
    for word in words * (cycles // len(frame)):
        await edge
        link.phy_rx.value = word
    sent = set()
    for word in words:
        await edge
        link.phy_rx.value = word
        sent.add(known("phy_tx", link.phy_tx))
    return sent - {0}


@SYNC.add("T3 L4", TIME, when(lambda it: not it.geared, "SerDes words on clk"))
async def flawed_sync(rig: Rig) -> None:
    """Each bit is wrong alone, in each polarity. An end may remember a SYNC until it is reset."""
    width, true = lane_width(rig.lanes), frame_words(Message(lanes=rig.lanes), rig.lanes)
    # A wider lane has more offsets to search.
    deadlines = Deadlines().at_pace(rig.link.pace)
    search = deadlines.find_lanes * width // SYMBOL_BITS + deadlines.phase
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
