"""The requests that are outstanding on one link (X1)."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, memory, wiring
from amaranth.lib.wiring import In, Out

from ...lib.counters import InFlight
from ..format import MAX_BEATS, RETURN_PATH

TAGS = 64
ENTRY = data.StructLayout({"path": RETURN_PATH, "data_flits": range(MAX_BEATS + 1)})

ISSUER = wiring.Signature(
    {
        "available": In(1),  # `tag` is free
        "tag": In(range(TAGS)),  # the next to be issued
        "entry": Out(ENTRY),  # to be filed under it
        "issue": Out(1),  # pulse: takes it
    }
)
RETIRER = wiring.Signature(
    {
        "tag": Out(range(TAGS)),  # the one to look up, which takes 2 cycles
        "outstanding": In(1),  # it has been issued, and not retired
        "entry": In(ENTRY),  # what was filed under it
        "retire": Out(1),  # pulse: frees it
        "failed": In(1),  # pulse: `entry` is instead that of a tag which a sweep has freed
    }
)


class TagTable(wiring.Component):
    """Issues a tag every second cycle, and finds it again for its response.

    A tag is outstanding when its bits in two RAMs differ, so that each RAM has one writer.
    """

    issuer: In(ISSUER)  # for the sender
    retirer: In(RETIRER)  # for the packet filter
    sweep: In(1)  # goes round the tags, and fails those that are outstanding (X8)
    empty: Out(1)  # none is outstanding

    def elaborate(self, platform: object) -> Module:
        m = Module()
        issuer, retirer = self.issuer, self.retirer
        m.submodules.issued = issued = memory.Memory(shape=1, depth=TAGS, init=[])
        m.submodules.retired = retired = memory.Memory(shape=1, depth=TAGS, init=[])
        m.submodules.in_flight = count = InFlight(2 * TAGS)

        def read(ram: memory.Memory, tag: Signal) -> Signal:
            port = ram.read_port(domain="comb")
            m.d.comb += port.addr.eq(tag)
            return port.data

        # A reset leaves the RAMs as they are. A silent sweep follows it, and clears both.
        cursor = Signal(range(TAGS))
        after_reset, clearing = Signal(init=1), Signal(init=1)
        sweeping = Signal(init=1)
        m.d.sync += sweeping.eq(self.sweep | after_reset)
        with m.If(sweeping):
            m.d.sync += [cursor.eq(cursor + 1), after_reset.eq(after_reset & ~cursor.all())]

        candidate_retired = read(retired, issuer.tag)
        candidate_free = read(issued, issuer.tag) == candidate_retired
        examined = Signal()
        with m.If(issuer.issue | (examined & ~issuer.available)):
            m.d.sync += [issuer.tag.eq(issuer.tag + 1), examined.eq(0), issuer.available.eq(0)]
        with m.Else():
            m.d.sync += [examined.eq(1), issuer.available.eq(candidate_free & ~after_reset)]
        mark = issued.write_port()
        m.d.sync += [
            mark.addr.eq(Mux(after_reset, cursor, issuer.tag)),
            mark.data.eq(~candidate_retired & ~after_reset),
            mark.en.eq(issuer.issue | after_reset),
            clearing.eq(after_reset),
        ]

        asked = Signal(range(TAGS))
        # A RAM for each field, so that the length, which is needed soonest, lands in a fast one.
        for name, field in ENTRY:
            m.submodules[name] = ram = memory.Memory(shape=field.width, depth=TAGS, init=[])
            file = ram.write_port()
            m.d.comb += [
                file.addr.eq(issuer.tag),
                file.data.eq(issuer.entry[name]),
                file.en.eq(issuer.available),
            ]
            m.d.sync += retirer.entry[name].eq(read(ram, asked))
        release = retired.write_port()
        swept, reported = Signal(2), Signal(2)
        asked_issued = read(issued, asked)
        m.d.sync += [
            release.addr.eq(asked),
            release.data.eq(asked_issued & ~clearing),
            retirer.outstanding.eq(
                (asked_issued != read(retired, asked)) & ~(release.en & (release.addr == asked))
            ),
            asked.eq(Mux(sweeping, cursor, retirer.tag)),
            swept.eq(Cat(sweeping, swept)),
            reported.eq(Cat(sweeping & ~after_reset, reported)),
        ]
        m.d.comb += [
            release.en.eq(retirer.retire | swept[-1]),
            retirer.failed.eq(reported[-1] & retirer.outstanding),
            count.up.eq(issuer.issue),
            count.down.eq(retirer.retire | retirer.failed),
            self.empty.eq(count.empty),
        ]
        return m
