"""The timers of a link that has been up, each just before it may run out and then after."""

from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, First, RisingEdge, Timer

from nvbrick_model import Deadlines, Wiring
from nvbrick_model.flit import RUN_MARKS

from ..benches.endpoint.rig import GUARD
from ..cable import random_skew
from ..end import CLOCK_PERIOD_NS
from ..stream_checker import StreamError
from .case import TIME, port, when
from .forger import forging, hook
from .rig import STREAMS, Cases, Rig
from .wiring import finds

TIMERS = Cases()
DEADLINES = Deadlines()
EARLIEST_TIMEOUT = 2000  # T11
FEWEST_FRUITLESS_LOSSES = 32  # R10
REQUEST_CYCLES = 256
LONGEST_WATCHDOG = 1 << 20
WATCHDOG = (
    port("phy_reset_request"),
    when(lambda it: it.options.watchdog_cycles, "--watchdog-cycles"),
    when(
        lambda it: it.picked or it.options.watchdog_cycles <= LONGEST_WATCHDOG,
        f"a watchdog of {LONGEST_WATCHDOG:,} cycles or less, or to be picked",
    ),
    TIME,
)


@TIMERS.add("T11 R8 R9")
async def longest_gap(rig: Rig) -> None:
    """The design is lost for as long as T11 lets it stay up, on the longest cable."""
    await rig.connect(Wiring(rig.lanes, rig.longest))
    async with forging(rig) as wire:
        began = rig.cable.cycle
        await wire.play(wire.bad_header())
        # A packet is on offer at every moment around the last at which one may begin (R9).
        await rig.wait(rig.longest + DEADLINES.fresh - 60)
        for _ in range(60):
            rig.send(rig.packets(1, [1]))
            await rig.wait(2)
        await rig.wait(began + EARLIEST_TIMEOUT - RUN_MARKS - 6 * rig.pace - rig.cable.cycle)
        await wire.play(*wire.run())
        what = f"fall of link_up with a good header every {EARLIEST_TIMEOUT:,} cycles"
        await rig.never(lambda: not rig.up, rig.longest + 300 + rig.lag, "T11", what)
    await rig.shows("recoveries", "counters", 0)


@TIMERS.add("T4 T11 R1 R6 R8 R9 L4")
async def silence(rig: Rig) -> None:
    """The partner falls silent in mid-traffic, and comes back with its cable wired another way."""
    lanes, rng = rig.lanes, rig.rng
    first = Wiring(lanes, 4, random_skew(rng, rig.max_skew, lanes), invert=rng.getrandbits(lanes))
    await rig.connect(first)
    rig.send(rig.packets(20), rig.packets(20))
    await rig.wait(40)
    rig.cable.ba.cut()
    await rig.wait(1000)
    rig.send(rig.packets(5))
    await rig.until(lambda: not rig.up, "T11", "link_up to fall", rig.deadlines.link_timeout - 900)
    # Every lane gets another bit offset and the other polarity.
    skew = tuple(delay + 5 for delay in first.skew)
    second = Wiring(lanes, 4, skew, lanes > 1, first.invert ^ (1 << lanes) - 1)
    rig.cable.ba.rewire(second)
    rig.partner.retrain()
    rig.cable.ba.restore()
    await finds(rig, second)
    await rig.shows("recoveries", "counters", 1)
    await rig.shows("peer_resets", "counters", 0)
    await rig.epoch_ends(0)


@TIMERS.add("T11 E3 R9")
async def never_framed(rig: Rig) -> None:
    """The partner starts, and then sends nothing but noise."""
    await rig.power_up()
    sent = rig.cable.monitor.a
    hook(rig, "alter_flit", lambda _: rig.rng.getrandbits(128))
    await rig.speaks()
    await rig.until(lambda: sent.marks, "F7", "a run")
    restarts, what = sent.restarts, f"restart within {EARLIEST_TIMEOUT:,} cycles of coming up"
    early = EARLIEST_TIMEOUT - rig.deadlines.first_run
    await rig.never(lambda: sent.restarts > restarts, early, "T11", what)
    await rig.until(lambda: sent.restarts > restarts, "T11", "a restart")
    hook(rig, "alter_flit", None)
    rig.partner.retrain()
    await rig.trained()
    await rig.exchange(3)
    await rig.shows("peer_resets", "counters", 0)


@TIMERS.add("R10 F8")
async def fruitless_losses(rig: Rig) -> None:
    """One loss too few for a restart, again and again, with each kind of progress between."""
    await rig.connect()
    losses, sent = FEWEST_FRUITLESS_LOSSES - 1, rig.cable.monitor.a
    async with forging(rig, 2) as wire:
        astray = wire.header(number=5)
        stretch = [wire.bad_header(), *wire.run(number=5), astray, astray] * losses
        duplicate = [*wire.packet(number=-1)[:-1], wire.header(wire.probe.payload, number=5)]
        # The idles, the marks and the packet each count as progress.
        between = [[wire.header()] * 4, wire.run(), duplicate, []]
        with rig.trying("R10", f"no restart for {losses} losses of framing with no progress"):
            await wire.play(*(flit for progress in between for flit in (*stretch, *progress)))
            await rig.never(lambda: sent.restarts, 100 + rig.lag, "R10", "restart")
    await rig.shows("crc_errors", "counters", len(between) * losses)


def _may_have_timed_out(rig: Rig) -> bool:
    return (
        bool(rig.read("timeouts")) if rig.link.has("timeouts") else rig.design.kind not in STREAMS
    )


@TIMERS.add("ports", *WATCHDOG)
async def serdes_watchdog(rig: Rig) -> None:
    """There is no cable, whose monitor would only slow this long wait down."""
    rig.link.start()
    request = rig.link.port("phy_reset_request")
    await FallingEdge(rig.link.rst)
    options, cycle_ns = rig.design.options, CLOCK_PERIOD_NS * rig.link.flit_times(1)
    for edge, due in ((RisingEdge, options.watchdog_cycles), (FallingEdge, REQUEST_CYCLES)):
        began, late = get_sim_time("ns"), due + DEADLINES.pipeline
        await First(edge(request), Timer(round((late + 1) * cycle_ns), "ns"))
        if edge is RisingEdge and not request.value and _may_have_timed_out(rig):
            # The count began again when the time-out's abandon was over (X8).
            again = due + 2 * GUARD * options.reach
            await First(edge(request), Timer(round(again * cycle_ns), "ns"))
            late += again
        cycles = round((get_sim_time("ns") - began) / cycle_ns)
        if not due - 2 <= cycles <= late:
            change = "rise" if edge is RisingEdge else "fall"
            expected = f"phy_reset_request to {change} after {due:,} cycles with the link down"
            raise StreamError(
                "ports", expected, f"{'no' if cycles > late else 'a'} {change} in {cycles:,}"
            )


@TIMERS.add("ports", *WATCHDOG)
async def serdes_left_alone(rig: Rig) -> None:
    """The cable comes late, but the link is up before the watchdog's time is over."""
    due = round(rig.link.flit_times(rig.design.options.watchdog_cycles))
    await rig.power_up(alone_for=max(due - rig.patience, 0))
    await rig.trained()
    await rig.wait(due + 2 * REQUEST_CYCLES * rig.pace - rig.cable.cycle)
