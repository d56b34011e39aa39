// One direction of a cable.
#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include "random.hpp"
#include "shared.hpp"

class Cable {
  public:
    Cable(CableState& state, uint64_t seed) : state(state), random(seed) {}

    Word step(Word sent) {
        if (state.delay + MAX_SKEW_CYCLES >= last_place) lengthen();
        history[++now & last_place] = sent;
        const int width = 128 / state.lanes;
        const Word mask = ones(width);
        Word arrived = 0;
        for (int lane = 0; lane < state.lanes; lane++) {
            Word word = delayed(lane, width, mask);
            if (state.invert >> lane & 1) word = ~word;
            if (state.cut_lanes >> lane & 1) word = fill();
            arrived |= (word & mask) << lane * width;
        }
        return arrived ^ errors();
    }

    // How many edges the sender's word clock, and the recovered one, make for one word.
    int tx_edges() { return edges(state.tx_clock); }
    int rx_edges() { return edges(state.recovery); }

  private:
    int edges(int64_t behaviour) {
        return behaviour == RECOVERY_GLITCHES ? random.next() % 4 : behaviour == RECOVERY_RUNS;
    }

    // Most cables are short, and a large machine has thousands.
    void lengthen() {
        std::vector<Word> longer(LONGEST);
        for (unsigned age = 0; age <= last_place; age++) {
            longer[(now - age) % LONGEST] = history[(now - age) & last_place];
        }
        history.swap(longer);
        last_place = LONGEST - 1;
    }
    static constexpr unsigned LONGEST = 8192;
    static_assert(LONGEST > MAX_CABLE_CYCLES + MAX_SKEW_CYCLES + 1);

    Word delayed(int lane, int width, Word mask) const {
        const int place = (state.reverse ? state.lanes - 1 - lane : lane) * width;
        const unsigned skew = state.skew[lane], bits = skew & (width - 1);
        const unsigned then = now - state.delay - (skew >> __builtin_ctz(width));
        const Word word = history[then & last_place] >> place;
        if (!bits) return word;
        return word << bits | (history[(then - 1) & last_place] >> place & mask) >> (width - bits);
    }

    Word fill() {
        return state.fill == FILL_NOISE ? random.word() : state.fill == FILL_ONES ? ~Word(0) : 0;
    }

    Word errors() {
        Word flips = join(state.flip);
        state.flip[0] = state.flip[1] = 0;
        if (state.ber != drawn_for) {
            drawn_for = state.ber;
            clean_bits = draw_gap();
        }
        for (; clean_bits < 128; clean_bits += 1 + draw_gap()) flips |= Word(1) << int(clean_bits);
        clean_bits -= 128;
        if (flips) {
            state.bit_errors += __builtin_popcountll(flips) + __builtin_popcountll(flips >> 64);
        }
        return flips;
    }

    double draw_gap() {
        if (drawn_for <= 0) return INFINITY;
        return std::floor(std::log1p(-random.uniform()) / std::log1p(-drawn_for));
    }

    CableState& state;
    Random random;
    unsigned last_place = 1023;
    std::vector<Word> history = std::vector<Word>(last_place + 1);
    unsigned now = 0;
    double drawn_for = 0;
    double clean_bits = INFINITY;
};
