// Records the words on one end's SerDes ports.
#pragma once
#include "serdes.hpp"
#include "shared.hpp"

struct Tap {
    const Serdes* serdes;
    TraceState* trace;

    void sends() { keep(serdes->sent(), true); }
    void receives() { keep(serdes->arrived(), false); }

  private:
    void keep(Word word, bool sent) {
        if (trace->count == trace->capacity) return;
        Sample& sample = reinterpret_cast<Sample*>(trace->samples)[trace->count++];
        std::memcpy(sample.word, &word, sizeof word);
        sample.sent = sent;
    }
};
