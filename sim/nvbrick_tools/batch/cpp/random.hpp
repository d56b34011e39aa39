// Seeded randomness that is the same with every compiler, which <random>'s distributions are not.
#pragma once
#include <cstdint>

using Word = unsigned __int128;

inline Word ones(int bits) { return bits ? ~Word(0) >> (128 - bits) : 0; }
inline Word join(const uint64_t halves[2]) { return Word(halves[1]) << 64 | halves[0]; }

class Random {
  public:
    explicit Random(uint64_t seed) : state(seed) {}

    uint64_t next() {  // SplitMix64
        uint64_t z = state += 0x9E3779B97F4A7C15;
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
        z = (z ^ z >> 27) * 0x94D049BB133111EB;
        return z ^ z >> 31;
    }
    Word word() {
        Word high = next();
        return high << 64 | next();
    }
    double uniform() { return double(next() >> 11) * 0x1p-53; }
    bool chance(double p) { return p > 0 && uniform() < p; }

  private:
    uint64_t state;
};
