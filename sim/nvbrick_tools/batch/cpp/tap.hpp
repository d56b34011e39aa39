// Records the words on one end's SerDes ports.
#pragma once
#include "module.hpp"
#include "shared.hpp"

struct Tap {
    WidePort tx, rx;
    TraceState* trace;

    void sends() { keep(tx.get(), true); }
    void receives() { keep(rx.get(), false); }

  private:
    void keep(Word word, bool sent) {
        if (trace->count == trace->capacity) return;
        Sample& sample = reinterpret_cast<Sample*>(trace->samples)[trace->count++];
        std::memcpy(sample.word, &word, sizeof word);
        sample.sent = sent;
    }
};
