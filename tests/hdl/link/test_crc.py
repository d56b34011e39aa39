"""The CRC's guarantees (C3), computed in full on what the hardware does."""

import numpy as np
import pytest
from crccheck.crc import Crc

from nvbrick.link import CrcDivider, CrcGenerator
from nvbrick.phy import Lanes, Transmitter
from nvbrick_model.crc import crc25

FLITS = 18
BITS = 128 * FLITS
CATALOGUE = Crc(25, 0x172313B, 0x1FFFFFF, reflect_input=True, reflect_output=True)


@pytest.fixture
def columns(simulate):
    """The change in the final remainder that each bit of the longest codeword makes.

    A shorter codeword has the last of these columns, so what holds here holds for it.
    """
    divider = CrcDivider()
    remainders = {}

    async def bench(ctx):
        for first_flit in (0, *(1 << bit for bit in range(128))):
            ctx.set(divider.ends_codeword, 1)
            ctx.set(divider.flit, first_flit)
            await ctx.tick()
            ctx.set(divider.ends_codeword, 0)
            ctx.set(divider.flit, 0)
            for flits_after in range(FLITS):
                await ctx.tick()
                remainders[first_flit, flits_after] = ctx.get(divider.remainder)

    simulate(divider, bench)
    return [
        remainders[1 << bit, flits_after] ^ remainders[0, flits_after]
        for flits_after in reversed(range(FLITS))
        for bit in range(128)
    ]


def lane_map(simulate, lanes):
    """For each lane, the flit bits that it carries, in the order sent."""
    transmitters = [Transmitter(Lanes(lanes)) for _ in range(2)]
    words = [[], []]
    for transmitter, seen, probing in zip(transmitters, words, (False, True), strict=True):

        async def bench(ctx, transmitter=transmitter, seen=seen, probing=probing):
            ctx.set(transmitter.start, 1)
            await ctx.tick().until(transmitter.started)
            for bit in range(128):
                ctx.set(transmitter.flit, probing << bit)
                await ctx.tick()
                seen.append(ctx.get(transmitter.phy_tx))

        simulate(transmitter, bench)
    bit_at = {plain ^ probed: bit for bit, (plain, probed) in enumerate(zip(*words, strict=True))}
    return np.array([bit_at[1 << place] for place in range(128)]).reshape(lanes, -1).tolist()


def independent(vectors):
    basis = []
    for vector in vectors:
        for known in basis:
            vector = min(vector, vector ^ known)
        if not vector:
            return False
        basis.append(vector)
    return True


def windows_that_hide_a_burst(columns, lanes, length):
    hidden = 0
    for bits in lanes:
        sent = [columns[128 * flit + bit] for flit in range(FLITS) for bit in bits]
        hidden += sum(
            not independent(sent[at : at + length]) for at in range(len(sent) - length + 1)
        )
    return hidden


def detects_any_five_errors(columns):
    # If every column has an odd number of ones, no odd number of them cancels. Two or four cancel
    # only if two columns, or two pairs of them, are equal.
    odd = all(column.bit_count() % 2 for column in columns)
    first, second = np.triu_indices(len(columns), k=1)
    pairs = np.array(columns, dtype=np.uint32)[first] ^ np.array(columns, dtype=np.uint32)[second]
    return odd and pairs.all() and len(np.unique(pairs)) == len(pairs)


def test_any_five_errors_are_detected(columns):
    assert len(columns) == BITS
    assert detects_any_five_errors(columns)
    assert not detects_any_five_errors([columns[1] ^ columns[2] ^ columns[3], *columns[1:]])


@pytest.mark.parametrize("lanes", [8, 4, 2, 1])
def test_any_burst_of_25_bits_on_a_lane_is_detected(columns, simulate, lanes):
    assert windows_that_hide_a_burst(columns, lane_map(simulate, lanes), 25) == 0


def test_striping_by_bytes_would_hide_bursts(columns):
    by_bytes = [[bit for bit in range(128) if bit // 8 % 8 == lane] for lane in range(8)]
    assert windows_that_hide_a_burst(columns, by_bytes, 25) == 1584


def test_the_check_value():
    assert CATALOGUE.calc(b"123456789") == 0x039D435
    assert crc25(int.from_bytes(b"123456789", "little"), 72) == 0x039D435


def test_the_generator_agrees_with_the_model_and_an_outside_library(simulate, rng):
    generator = CrcGenerator()
    codewords = [
        [*(rng.getrandbits(128) for _ in range(payload)), rng.getrandbits(103)]
        for payload in (0, *range(FLITS), 0, 0)
    ]
    sealed = []

    async def bench(ctx):
        for codeword in [*codewords, [0]]:
            for place, flit in enumerate(codeword, start=1):
                ctx.set(generator.flit, flit)
                ctx.set(generator.is_header, place == len(codeword))
                await ctx.tick()
                sealed.append(ctx.get(generator.sealed))

    simulate(generator, bench)
    # The first codeword only brings the generator into step.
    flits = iter(sealed[2:])
    for codeword in codewords[1:]:
        sent = sum(next(flits) << 128 * place for place in range(len(codeword)))
        plain = sum(flit << 128 * place for place, flit in enumerate(codeword))
        covered = 128 * len(codeword) - 25
        assert sent == plain | crc25(plain, covered) << covered
        # The library takes whole bytes, and a codeword with its CRC leaves no remainder.
        assert CATALOGUE.calc(sent.to_bytes(16 * len(codeword), "little")) == 0
