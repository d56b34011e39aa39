// One nvbrick_link, with a source on s_axis and a reader on m_axis.
#pragma once
#include <optional>

#include "module.hpp"
#include "scoreboard.hpp"
#include "serdes.hpp"
#include "shared.hpp"

constexpr int64_t NOMINAL_PERIOD = 1'000'000;

class End {
  public:
    End(Module module, EndState& state, uint64_t seed) : module(module), state(state), random(seed) {
        if (frames) s_keep.emplace(module, "s_axis_tkeep"), m_keep.emplace(module, "m_axis_tkeep");
    }

    const Module module;
    Serdes serdes{module, ""};
    Scoreboard sent;
    // `received` is the scoreboard of this epoch's sender. `cabled` is that of the end that now
    // feeds the cable, which differs from a move until the next epoch begins.
    Scoreboard *received = nullptr, *cabled = nullptr;

    int64_t next_edge() const { return state.next_edge; }

    void flit_time() {
        state.next_edge += NOMINAL_PERIOD - state.ppm;
        for (int left = serdes.geared() ? clock.cycles(state.clk_ratio) : 1; left; left--) cycle();
        state.flit_times++;
    }

  private:
    static constexpr uint8_t NEW_EPOCH = 1, CUT_SHORT = 2;
    // A shorter frame could not tell which epoch it begins.
    static constexpr int FEWEST_BYTES = 6;

    struct Beat {
        Word data;
        uint8_t last, user;
        uint64_t keep;
        bool operator==(const Beat& b) const {
            return data == b.data && last == b.last && user == b.user && keep == b.keep;
        }
    };

    void cycle() {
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

    void draw_packet() {
        packet = {random.next(), int(state.sizes[random.next() % state.size_count]),
                  random.chance(state.mimic), join(state.mimic_flit)};
        packet.is_frame = frames;
        if (frames && random.chance(state.ragged)) {
            packet.last_bytes = std::max<int>(1 + random.next() % 16, FEWEST_BYTES * (packet.beats == 1));
        }
        state.packets_left--;
    }

    void drive() {
        m_ready = !random.chance(state.stall);
        if (!packet.beats && state.packets_left > 0 && state.size_count) draw_packet();
        if (offering) return;
        s_valid = offering = packet.beats && !rst && !random.chance(state.pause);
        // While `tvalid` is low the other inputs are random, so that the link cannot depend on them.
        const int left = packet.bytes() - offset;
        s_data.set(offering ? packet.beat(offset / 16) >> offset % 16 * 8 : random.word());
        s_last = offering ? left <= s_data.size : random.next() & 1;
        if (frames) {
            *s_keep = (offering ? ones(std::min(left, 16)) : random.next()) & ones(s_data.size);
        }
    }

    void forget() {
        // The part of a frame that was taken may arrive, so what follows has to be another.
        if (frames && offset) packet.seed = random.next();
        offering = stalled = in_frame = false;
        offset = gathered_bytes = 0;
        gathered = {};
        sent.sender_ended_epoch();
        if (received) received->reader_was_reset();
    }

    void watch_source() {
        const bool taken = s_valid && s_ready;
        if (epoch_ended) {
            if (offset || taken) throw std::runtime_error("epoch_ended pulsed inside a packet");
            sent.sender_ended_epoch();
            state.epochs_ended++;
        }
        if (!taken) return;
        offering = false;
        if (!offset) {
            packet.taken_at = state.cycles;
            if (frames) sent.expect(packet);
        }
        if ((offset += s_data.size) < packet.bytes()) return;
        if (!frames && packet.beats > MAX_BEATS) {
            state.sent_oversize++;
        } else {
            if (!frames) sent.expect(packet);
            state.sent_packets++;
        }
        offset = packet.beats = 0;
    }

    void watch_reader() {
        const Beat beat{m_data.get(), m_last, m_user, frames ? *m_keep : uint64_t(0)};
        if (stalled && !(m_valid && beat == held)) {
            throw std::runtime_error("m_axis changed a beat that it had offered");
        }
        stalled = m_valid && !m_ready;
        held = beat;
        if (!m_valid || !m_ready) return;
        if (!received) throw std::runtime_error("a packet arrived with no cable");
        if (frames) gather(beat);
        else score(beat);
    }

    // The scoreboard takes whole flits, whatever the widths of the two streams.
    void gather(const Beat& beat) {
        if (beat.user & CUT_SHORT) {
            if (!in_frame || !beat.last || beat.keep) throw std::runtime_error("a false cut");
            received->cut_short(state.dropped);
            gathered = {}, gathered_bytes = 0, in_frame = false, was_cut = true;
            return;
        }
        const bool new_epoch = beat.user & NEW_EPOCH;
        if (new_epoch ? in_frame : was_cut) throw std::runtime_error("a cut is not where an epoch is");
        if (!beat.keep) throw std::runtime_error("a beat has no byte");
        in_frame = !beat.last, was_cut = false;
        gathered.user |= new_epoch;
        for (int place = 0; place < m_data.size; place++) {
            const uint8_t byte = beat.data >> 8 * place;
            if (!(beat.keep >> place & 1)) {
                if (byte) throw std::runtime_error("a byte without tkeep is not 0");
                continue;
            }
            gathered.data |= Word(byte) << 8 * gathered_bytes++;
            gathered.last = beat.last && !(beat.keep >> place >> 1);
            if (gathered_bytes < 16 && !gathered.last) continue;
            const Packet& frame = score(gathered);
            if (gathered.last && gathered_bytes != frame.last_bytes) {
                throw std::runtime_error("m_axis_tkeep is wrong at a frame's end");
            }
            gathered = {}, gathered_bytes = 0;
        }
    }

    const Packet& score(const Beat& beat) {
        if (beat.user && cabled->between_packets()) {
            received = cabled;
            received->begin_epoch(beat.data, state.dropped);
            state.epochs_begun++;
        }
        const Packet& arriving = received->check(beat.data, beat.last, beat.user, state.dropped);
        state.beats++;
        if (beat.last) {
            state.packets++;
            state.latency = state.cycles - arriving.taken_at;
        }
        return arriving;
    }

    EndState& state;
    Random random;
    UserClock clock;
    const bool frames = module.optional_port("s_axis_tkeep");
    uint8_t &clk = *module.port("clk"), &rst = *module.port("rst");
    uint8_t &link_up = *module.port("link_up"), &epoch_ended = *module.port("epoch_ended");
    DataPort s_data{module, "s_axis_tdata"}, m_data{module, "m_axis_tdata"};
    uint8_t &s_valid = *module.port("s_axis_tvalid"), &s_ready = *module.port("s_axis_tready");
    uint8_t &m_valid = *module.port("m_axis_tvalid"), &m_ready = *module.port("m_axis_tready");
    uint8_t &s_last = *module.port("s_axis_tlast"), &m_last = *module.port("m_axis_tlast");
    uint8_t& m_user = *module.port("m_axis_tuser");
    std::optional<Field> s_keep, m_keep;

    Packet packet{};
    int offset = 0;  // in bytes
    bool offering = false, stalled = false;
    Beat held{};

    Beat gathered{};
    int gathered_bytes = 0;
    bool in_frame = false, was_cut = false;
};
