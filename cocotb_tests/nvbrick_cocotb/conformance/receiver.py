"""Each side of each boundary in a receiver: the CRC, the lengths, the numbers and the runs."""

from itertools import combinations, cycle

from nvbrick_model import Header
from nvbrick_model.bits import FLIT_BITS
from nvbrick_model.crc import CRC_BITS, crc25
from nvbrick_model.flit import LIKENESS_BYTES, MARK, NUMBERS, RECEIVER_LIKENESS, RUN_MARKS
from nvbrick_model.packet import MAX_FLITS

from .forger import CRC_SHIFT, forging
from .marks import unlike_mark
from .rig import Cases, Rig

RECEIVER = Cases()
NUMBER_BITS = 7


def _errors_that_leave_one_bit() -> list[int]:
    """For each bit of a shift register, the error in `crc` that leaves only that bit set.

    A receiver that compares CRCs sees the error itself. One that shifts the whole codeword in sees
    it multiplied by x^25, which Gauss-Jordan elimination undoes.
    """
    rows = [(crc25(1 << bit, CRC_BITS, 0), 1 << bit) for bit in range(CRC_BITS)]
    for bit in range(CRC_BITS):
        at = next(at for at in range(bit, CRC_BITS) if rows[at][0] >> bit & 1)
        rows[bit], rows[at] = rows[at], rows[bit]
        seen, error = pivot = rows[bit]
        rows = [
            (row[0] ^ seen, row[1] ^ error) if row is not pivot and row[0] >> bit & 1 else row
            for row in rows
        ]
    return [error for _, error in rows]


@RECEIVER.add("C1 C2 F8 R2 R7")
async def crc_bits(rig: Rig) -> None:
    await rig.connect()
    errors = {f"bit {bit} of its crc": 1 << bit for bit in range(CRC_BITS)}
    for bit, error in enumerate(_errors_that_leave_one_bit()):
        errors[f"bit {bit} of the register that it leaves"] = error
    for count, (place, error) in enumerate(errors.items(), 1):
        # The error is in the packet's own header, or in the one that checks its payload.
        async with forging(rig, 1 + count % 2) as wire:
            with rig.trying("C2", f"a codeword to be refused that is wrong only in {place}"):
                flits = wire.packet()
                flits[-1 if wire.probe.payload else 0] ^= error << CRC_SHIFT
                await wire.play(*flits)
                await wire.refused()
        await rig.shows("crc_errors", "counters", count)


@RECEIVER.add("F2 F8 R7")
async def illegal_lengths(rig: Rig) -> None:
    await rig.connect()
    lengths = range(MAX_FLITS + 1, 32)
    for length in lengths:
        async with forging(rig) as wire:
            with rig.trying("F8", f"a loss of framing at the reserved length {length}"):
                payload = [rig.rng.getrandbits(FLIT_BITS) for _ in range(length - 1)]
                header = wire.header(transaction=wire.probe.transaction, length=length)
                await wire.play(header, *payload, wire.header(payload), *wire.packet())
                await wire.refused()
    await rig.shows("crc_errors", "counters", len(lengths))


@RECEIVER.add("R2 R3")
async def wrong_numbers(rig: Rig) -> None:
    """Each bit of `number` is wrong alone, both as a 0 and as a 1."""
    await rig.connect()
    for target in (0b0101010, 0b1010101):
        async with forging(rig) as wire:
            behind = (target - Header.unpack(wire.header()).number - 1) % NUMBERS
        rig.send(inbound=rig.packets(behind, [1]))
        await rig.drain()
        for flits in (1, 3):
            async with forging(rig, flits) as wire:
                due = Header.unpack(wire.header()).number
                for wrong in (*(due ^ 1 << bit for bit in range(NUMBER_BITS)), due - 1, due + 1):
                    expected = f"packet {wrong} to be dropped silently while {due} is due"
                    with rig.trying("R2", expected):
                        await wire.play(*wire.packet(number=wrong - due))
                        await wire.refused()
                with rig.trying("R2", f"packet {due} to be accepted after others were dropped"):
                    await wire.play(*wire.packet())
                    await wire.accepted()
    await rig.shows("crc_errors", "counters", 0)


async def try_run(
    rig: Rig, what: str, frames: bool, *runs: list[int], slot: int | None = None
) -> None:
    """Shows each run to a lost receiver, and then a packet. In a run, `MARK` is a true mark."""
    async with forging(rig) as wire:
        with rig.trying(
            "F9", f"a lost receiver to {'be framed by' if frames else 'ignore'} {what}"
        ):
            await wire.play(wire.bad_header(), *[wire.header()] * 8)
            for run in runs:
                marks = [wire.marks(1)[0] ^ MARK ^ field for field in run]
                await wire.play(*marks, wire.closing(), wire.header(), *wire.packet(), slot=slot)
            await (wire.accepted() if frames else wire.refused())


@RECEIVER.add("F4 F9")
async def run_lengths(rig: Rig) -> None:
    await rig.connect()
    await short_and_long_runs(rig)


async def short_and_long_runs(rig: Rig) -> None:
    short = [MARK] * (RUN_MARKS - 1)
    await try_run(rig, f"{len(short)} marks", False, short, short)
    await try_run(rig, "short runs that follow each other", False, *([MARK] * n for n in range(22)))
    for count in (RUN_MARKS, RUN_MARKS + 1, 32, 33, 53, 64, 130):
        await try_run(rig, f"a run of {count} marks", True, [MARK] * count)


@RECEIVER.add("F9")
async def likeness(rig: Rig) -> None:
    """Each bit of the mark, and each pair of its bytes, is what keeps a flit from counting."""
    await rig.connect()
    rng = rig.rng

    def run_with(odd_one: int) -> list[int]:
        run = [MARK] * (RUN_MARKS - 1)
        run.insert(rng.randrange(RUN_MARKS), odd_one)
        return run

    # A byte is in nine pairs, so each of its bits gets a turn.
    bits = [cycle(range(8 * byte, 8 * byte + 8)) for byte in range(LIKENESS_BYTES)]
    runs = [
        run_with(MARK ^ 1 << next(one) ^ 1 << next(other)) for one, other in combinations(bits, 2)
    ]
    await try_run(rig, f"a run with one flit of likeness {RECEIVER_LIKENESS - 1}", False, *runs)
    for alike in range(RECEIVER_LIKENESS):
        run = [unlike_mark(rng, rng.sample(range(LIKENESS_BYTES), alike)) for _ in range(RUN_MARKS)]
        await try_run(rig, f"a run of flits of likeness {alike}", False, run)

    others = [
        [byte for byte in range(LIKENESS_BYTES) if byte != n % LIKENESS_BYTES] for n in range(22)
    ]
    run = [unlike_mark(rng, kept) for kept in others]
    await try_run(rig, f"a run of flits of likeness {RECEIVER_LIKENESS}", True, run)
