"""The CRC's guarantees (C3), computed in full on what the hardware does."""

from itertools import product

import numpy as np
import pytest
from crccheck.crc import Crc
from tests.support.words import words_of

from nvbrick.link import CrcDivider, CrcGenerator
from nvbrick.phy import Lanes, Transmitter
from nvbrick_model.crc import crc25

FLITS = 18
BITS = 128 * FLITS
CATALOGUE = Crc(25, 0x172313B, 0x1FFFFFF, reflect_input=True, reflect_output=True)


def columns_by_slot(simulate, pace):
    """The change in the final remainder that each bit of the longest codeword makes.

    There is a list for each slot that the codeword can end in. A shorter codeword has the last of
    these columns, so what holds here holds for it.
    """
    divider = CrcDivider(pace)
    remainders = {}

    async def bench(ctx):
        for first_slot, first_flit in product(range(pace), (0, *(1 << bit for bit in range(128)))):
            seen = []
            for cycle in range(FLITS // pace + 2 + divider.latency):
                ctx.set(divider.flits, (cycle == 0) * first_flit << 128 * first_slot)
                ctx.set(divider.begins, (cycle == divider.begins_after) << first_slot)
                if cycle >= divider.latency:
                    seen += list(ctx.get(divider.remainders))
                await ctx.tick()
            remainders[first_slot, first_flit] = seen[first_slot:]

    simulate(divider, bench)
    return [
        [
            remainders[slot, 1 << bit][flits_after] ^ remainders[slot, 0][flits_after]
            for flits_after in reversed(range(FLITS))
            for slot in [(last_slot - flits_after) % pace]
            for bit in range(128)
        ]
        for last_slot in range(pace)
    ]


@pytest.fixture
def columns(simulate):
    return columns_by_slot(simulate, 1)[0]


def lane_map(simulate, lanes, pace=1):
    """For each lane, the bits of a word of flits that it carries, in the order sent."""
    transmitters = [Transmitter(Lanes(lanes, pace)) for _ in range(2)]
    words, places = [[], []], range(128 * pace)
    for transmitter, seen, probing in zip(transmitters, words, (False, True), strict=True):

        async def bench(ctx, transmitter=transmitter, seen=seen, probing=probing):
            ctx.set(transmitter.start, 1)
            await ctx.tick().until(transmitter.started)
            for bit in places:
                ctx.set(transmitter.flit, probing << bit)
                await ctx.tick()
                seen.append(ctx.get(transmitter.phy_tx))

        simulate(transmitter, bench)
    bit_at = {plain ^ probed: bit for bit, (plain, probed) in enumerate(zip(*words, strict=True))}
    return np.array([bit_at[1 << place] for place in places]).reshape(lanes, -1).tolist()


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


@pytest.mark.parametrize("pace", [2, pytest.param(4, marks=pytest.mark.long)])
def test_a_wide_word_keeps_both_guarantees_in_every_slot(columns, simulate, pace):
    """It has the same columns, and puts the same bits on each lane in the same order."""
    for found in columns_by_slot(simulate, pace):
        assert found == columns
    for lanes in (8, 4, 2, 1):
        assert lane_map(simulate, lanes, pace) == [
            [128 * slot + bit for slot in range(pace) for bit in bits]
            for bits in lane_map(simulate, lanes)
        ]


def test_striping_by_bytes_would_hide_bursts(columns):
    by_bytes = [[bit for bit in range(128) if bit // 8 % 8 == lane] for lane in range(8)]
    assert windows_that_hide_a_burst(columns, by_bytes, 25) == 1584


def test_the_check_value():
    assert CATALOGUE.calc(b"123456789") == 0x039D435
    assert crc25(int.from_bytes(b"123456789", "little"), 72) == 0x039D435


@pytest.mark.parametrize("pace", [1, 2, 4])
def test_the_generator_agrees_with_the_model_and_an_outside_library(simulate, rng, pace):
    generator = CrcGenerator(pace)
    codewords = [
        [*(rng.getrandbits(128) for _ in range(payload)), rng.getrandbits(103)]
        for payload in (0, *range(FLITS), *(rng.randrange(4) for _ in range(40)))
    ]
    given = [flit for codeword in codewords for flit in codeword] + [0] * 6 * pace
    headers = [n == len(it) - 1 for it in codewords for n in range(len(it))]
    sealed = []

    async def bench(ctx):
        for cycle, word in enumerate(words_of(given, pace)):
            ctx.set(generator.flits, word)
            ends = headers[cycle * pace :][:pace]
            ctx.set(generator.is_header, sum(end << slot for slot, end in enumerate(ends)))
            word = ctx.get(generator.sealed)
            sealed.extend(word >> 128 * slot & (1 << 128) - 1 for slot in range(pace))
            await ctx.tick()

    simulate(generator, bench)
    # The first codeword only brings the generator into step.
    flits = iter(sealed[generator.latency * pace + 1 :])
    for codeword in codewords[1:]:
        sent = sum(next(flits) << 128 * place for place in range(len(codeword)))
        plain = sum(flit << 128 * place for place, flit in enumerate(codeword))
        covered = 128 * len(codeword) - 25
        assert sent == plain | crc25(plain, covered) << covered
        # The library takes whole bytes, and a codeword with its CRC leaves no remainder.
        assert CATALOGUE.calc(sent.to_bytes(16 * len(codeword), "little")) == 0
