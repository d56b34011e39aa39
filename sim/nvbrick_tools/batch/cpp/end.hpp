// One nvbrick_link, with a source on s_axis and a reader on m_axis.
#pragma once
#include "module.hpp"
#include "scoreboard.hpp"
#include "shared.hpp"

constexpr int64_t NOMINAL_PERIOD = 1'000'000;

class End {
  public:
    End(Module module, EndState& state, uint64_t seed) : module(module), state(state), random(seed) {}

    const Module module;
    WidePort phy_tx{module.port("phy_tx")}, phy_rx{module.port("phy_rx")};
    Scoreboard sent;
    // `received` is the scoreboard of this epoch's sender. `cabled` is that of the end that now
    // feeds the cable, which differs from a move until the next epoch begins.
    Scoreboard *received = nullptr, *cabled = nullptr;

    uint8_t* const rx_clk = module.optional_port("rx_clk");

    int64_t next_edge() const { return state.next_edge; }

    void rx_edge() {
        *rx_clk = 0;
        module.eval(module.handle);
        *rx_clk = 1;
        module.eval(module.handle);
    }

    void cycle() {
        state.next_edge += NOMINAL_PERIOD - state.ppm;
        drive();
        clk = 0;
        module.eval(module.handle);
        if (rst) {
            forget();
        } else {
            watch_source();
            watch_reader();
            state.cycles_up += link_up;
        }
        clk = 1;
        module.eval(module.handle);
        state.cycles++;
        state.busy = packet.beats != 0;
    }

  private:
    void drive() {
        m_ready = !random.chance(state.stall);
        if (!packet.beats && state.packets_left > 0 && state.size_count) {
            packet = {random.next(), int(state.sizes[random.next() % state.size_count]),
                      random.chance(state.mimic), join(state.mimic_flit)};
            state.packets_left--;
        }
        if (offering) return;
        s_valid = offering = packet.beats && !rst && !random.chance(state.pause);
        // While `tvalid` is low the other inputs are random, so that the link cannot depend on them.
        s_data.set(offering ? packet.beat(index) : random.word());
        s_last = offering ? index == packet.beats - 1 : random.next() & 1;
    }

    void forget() {
        offering = stalled = false;
        index = 0;
        sent.sender_ended_epoch();
        if (received) received->reader_was_reset();
    }

    void watch_source() {
        const bool taken = s_valid && s_ready;
        if (epoch_ended) {
            if (index || taken) throw std::runtime_error("epoch_ended pulsed inside a packet");
            sent.sender_ended_epoch();
            state.epochs_ended++;
        }
        if (!taken) return;
        offering = false;
        if (!index) packet.taken_at = state.cycles;
        if (++index < packet.beats) return;
        if (packet.beats > MAX_BEATS) {
            state.sent_oversize++;
        } else {
            sent.expect(packet);
            state.sent_packets++;
        }
        index = packet.beats = 0;
    }

    void watch_reader() {
        const Beat beat{m_data.get(), m_last, m_user};
        if (stalled && !(m_valid && beat == held)) {
            throw std::runtime_error("m_axis changed a beat that it had offered");
        }
        stalled = m_valid && !m_ready;
        held = beat;
        if (!m_valid || !m_ready) return;
        if (!received) throw std::runtime_error("a packet arrived with no cable");
        if (m_user && cabled->between_packets()) {
            received = cabled;
            received->begin_epoch(beat.data, state.dropped);
            state.epochs_begun++;
        }
        const Packet& arriving = received->check(beat.data, m_last, m_user, state.dropped);
        state.beats++;
        if (m_last) {
            state.packets++;
            state.latency = state.cycles - arriving.taken_at;
        }
    }

    struct Beat {
        Word data;
        uint8_t last, user;
        bool operator==(const Beat& b) const {
            return data == b.data && last == b.last && user == b.user;
        }
    };

    EndState& state;
    Random random;
    uint8_t &clk = *module.port("clk"), &rst = *module.port("rst");
    uint8_t &link_up = *module.port("link_up"), &epoch_ended = *module.port("epoch_ended");
    WidePort s_data{module.port("s_axis_tdata")}, m_data{module.port("m_axis_tdata")};
    uint8_t &s_valid = *module.port("s_axis_tvalid"), &s_ready = *module.port("s_axis_tready");
    uint8_t &m_valid = *module.port("m_axis_tvalid"), &m_ready = *module.port("m_axis_tready");
    uint8_t &s_last = *module.port("s_axis_tlast"), &m_last = *module.port("m_axis_tlast");
    uint8_t& m_user = *module.port("m_axis_tuser");

    Packet packet{};
    int index = 0;
    bool offering = false, stalled = false;
    Beat held{};
};
