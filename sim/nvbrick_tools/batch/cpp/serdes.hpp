// One link's SerDes ports, seen a flit time at a time whatever their words and clocks.
#pragma once
#include <algorithm>

#include "cable.hpp"
#include "module.hpp"
#include "slots.hpp"

// One lane's bits, the first lowest. It holds under 256.
class BitQueue {
  public:
    int size() const { return count; }

    void push(Word bits, int width) {
        if (count < 128) low |= bits << count;
        if (count) high |= count < 128 ? bits >> (128 - count) : bits << (count - 128);
        count += width;
    }
    Word pop(int width) {
        const Word bits = low & ones(width);
        low = width == 128 ? high : low >> width | high << (128 - width);
        high = width == 128 ? 0 : high >> width;
        count -= width;
        return bits;
    }

  private:
    Word low = 0, high = 0;
    int count = 0;
};

class Serdes {
  public:
    // `clk_slot` says which of a wide port's flit times is next, and is read as it changes.
    Serdes(Module module, const std::string& prefix, const int64_t& clk_slot = ONLY_SLOT)
        : module(module),
          clk_slot(clk_slot),
          tx(module.port(prefix + "phy_tx")),
          rx(module.port(prefix + "phy_rx")),
          tx_clk(module.optional_port(prefix + "tx_clk")),
          rx_clk(module.optional_port(prefix + "rx_clk")) {
        const int port_bits = module.bits(prefix + "phy_tx");
        if (!geared()) {
            slots = port_bits / 128;
            if (port_bits != 128 && port_bits != 256 && port_bits != 512) {
                throw std::runtime_error("phy_tx has no tx_clk, nor 128, 256 or 512 bits");
            }
        }
        if (geared() || slots > 1) lanes = module.bits(prefix + "lane_polarity");
        lane_bits = port_bits / lanes;
    }

    bool geared() const { return tx_clk; }
    // In a cycle of `clk`, if it is not geared.
    int flit_times() const { return slots; }

    // The latest flit time's bits each way. Geared ones do not begin where a flit does.
    Word sent() const { return geared() ? last_sent : slotted(tx).get(slot()); }
    Word arrived() const { return last_arrived; }

    // Runs any `tx_clk` through the flit time `now`, once however many cables ask.
    Word send(int64_t now, Cable& cable) {
        if (!geared() || now == sent_at) return sent();
        sent_at = now;
        const int width = 128 / lanes;
        while (leaving[0].size() < width) {
            const int edges = cable.tx_edges();
            for (int lane = 0; lane < lanes; lane++) {
                leaving[lane].push(edges ? lane_of_tx(lane) : 0, lane_bits);
            }
            tick(tx_clk, edges);
        }
        last_sent = 0;
        for (int lane = 0; lane < lanes; lane++) last_sent |= leaving[lane].pop(width) << lane * width;
        return last_sent;
    }

    void receive(Word word) {
        last_arrived = word;
        if (!geared()) slotted(rx).set(rx_clk ? rx_slot : slot(), word);
    }

    // Runs any `rx_clk` for what `receive` was given.
    void recover(Cable& cable) {
        if (!geared()) {
            if (!rx_clk || ++rx_slot < slots) return;
            rx_slot = 0;
            tick(rx_clk, cable.rx_edges());
            return;
        }
        const int width = 128 / lanes;
        for (int lane = 0; lane < lanes; lane++) {
            coming[lane].push(last_arrived >> lane * width & ones(width), width);
        }
        while (coming[0].size() >= lane_bits) {
            uint8_t port[128 + sizeof(Word)] = {};
            for (int lane = 0, at = 0; lane < lanes; lane++, at += lane_bits) {
                WidePort place{port + at / 8};
                place.set(place.get() | coming[lane].pop(lane_bits) << at % 8);
            }
            std::memcpy(rx, port, (lanes * lane_bits + 7) / 8);
            tick(rx_clk, cable.rx_edges());
        }
    }

  private:
    static constexpr int64_t ONLY_SLOT = 0;

    int slot() const { return clk_slot & (slots - 1); }
    SlottedPort slotted(uint8_t* port) const { return {port, lanes, slots}; }

    Word lane_of_tx(int lane) const {
        const int at = lane * lane_bits;
        Word bits = 0;
        std::memcpy(&bits, tx + at / 8, (at % 8 + lane_bits + 7) / 8);
        return bits >> at % 8 & ones(lane_bits);
    }

    void tick(uint8_t* clock, int edges) {
        for (; edges; edges--) {
            *clock = 0;
            module.eval(module.handle);
            *clock = 1;
            module.eval(module.handle);
        }
    }

    const Module module;
    const int64_t& clk_slot;
    uint8_t *const tx, *const rx, *const tx_clk, *const rx_clk;
    int lanes = 1, lane_bits, slots = 1, rx_slot = 0;
    BitQueue leaving[8], coming[8];
    Word last_sent = 0, last_arrived = 0;
    int64_t sent_at = -1;
};

// How many cycles a user's own clock makes in each flit time.
class UserClock {
  public:
    int cycles(double ratio) {
        owed += ratio;
        const int whole = int(owed);
        owed -= whole;
        return whole;
    }

  private:
    double owed = 0;
};
