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
    End(Module module, EndState& state, uint64_t seed)
        : module(module), serdes(module, "", state.slot), state(state), random(seed) {
        if (frames) s_keep.emplace(module, "s_axis_tkeep"), m_keep.emplace(module, "m_axis_tkeep");
        if (pace > 1 && !frames) throw std::runtime_error("a wide stream has no tkeep");
        if (!serdes.geared() && serdes.flit_times() != pace) {
            throw std::runtime_error("phy_tx has no tx_clk, nor the width of the streams");
        }
        state.pace = pace;
    }

    const Module module;
    Serdes serdes;
    Scoreboard sent;
    // `received` is the scoreboard of this epoch's sender. `cabled` is that of the end that now
    // feeds the cable, which differs from a move until the next epoch begins.
    Scoreboard *received = nullptr, *cabled = nullptr;

    int64_t next_edge() const { return state.next_edge; }

    void flit_time() {
        state.next_edge += NOMINAL_PERIOD - state.ppm;
        for (int left = cycles_due(); left; left--) cycle();
        state.flit_times++;
    }

  private:
    static constexpr uint8_t NEW_EPOCH = 1, CUT_SHORT = 2;
    // A shorter frame could not tell which epoch it begins.
    static constexpr int FEWEST_BYTES = 6;

    struct Beat {
        Word data[DataPort::MOST_FLITS];
        uint8_t last, user;
        uint64_t keep;
    };
    struct Flit {
        Word data;
        uint8_t last, user;
    };

    // A shared clock rises in a word's last flit time, as soon as the word has arrived whole.
    int cycles_due() {
        if (serdes.geared()) return clock.cycles(state.clk_ratio / pace);
        state.slot = (state.slot + 1) & (pace - 1);
        return !state.slot;
    }

    // The time of this cycle's edge, in a unit that ends of different paces share.
    int64_t now() const { return (state.cycles + 1) * pace; }
    int64_t cycles_between(int64_t from, int64_t to) const {
        return (to - from + pace - 1) >> __builtin_ctz(pace);
    }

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
        packet.dense = s_data.size >= 16;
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
        for (int flit = 0; flit < pace; flit++) {
            const int index = offset / 16 + flit;
            s_data.set(flit, offering ? packet.beat(index) >> offset % 16 * 8 : random.word());
        }
        s_last = offering ? left <= s_data.size : random.next() & 1;
        if (frames) {
            *s_keep = (offering ? ones(std::min(left, s_data.size)) : random.next()) & ones(s_data.size);
        }
    }

    void forget() {
        // The part of a frame that was taken may arrive, so what follows has to be another.
        if (frames && offset) packet.seed = random.next();
        offering = stalled = false;
        offset = 0;
        forget_frame();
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
            packet.taken_at = now();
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
        if (stalled && !(m_valid && still_offers(held))) {
            throw std::runtime_error("m_axis changed a beat that it had offered");
        }
        stalled = m_valid && !m_ready;
        if (!m_valid) return;
        for (int flit = 0; flit < m_data.flits; flit++) held.data[flit] = m_data.get(flit);
        held.last = m_last, held.user = m_user, held.keep = keep();
        if (!m_ready) return;
        if (!received) throw std::runtime_error("a packet arrived with no cable");
        if (!in_frame) began_at = now();
        if (frames) gather(held);
        else score({held.data[0], held.last, held.user});
    }

    uint64_t keep() const { return frames ? *m_keep : uint64_t(0); }

    bool still_offers(const Beat& beat) const {
        for (int flit = 0; flit < m_data.flits; flit++) {
            if (m_data.get(flit) != beat.data[flit]) return false;
        }
        return m_last == beat.last && m_user == beat.user && keep() == beat.keep;
    }

    void forget_frame() { gathered = {}, gathered_bytes = 0, in_frame = has_gap = false; }

    // The scoreboard takes whole flits, whatever the widths of the two streams.
    void gather(const Beat& beat) {
        if (beat.user & CUT_SHORT) {
            if (!in_frame || !beat.last || beat.keep) throw std::runtime_error("a false cut");
            if (received->reader == this) received->cut_short(state.dropped);
            forget_frame();
            was_cut = true;
            return;
        }
        const bool new_epoch = beat.user & NEW_EPOCH;
        if (new_epoch ? in_frame : was_cut) throw std::runtime_error("a cut is not where an epoch is");
        if (!beat.keep) throw std::runtime_error("a beat has no byte");
        in_frame = true, was_cut = false;
        has_gap |= beat.last ? beat.keep & (beat.keep + 1) : beat.keep != ones(m_data.size);
        gathered.user |= new_epoch;
        for (int flit = 0; flit < m_data.flits; flit++) {
            const uint64_t keep = beat.keep >> 16 * flit;
            gather_kept(beat.data[flit], keep & 0xFFFF, beat.last && !(keep >> 16));
        }
        if (beat.last) forget_frame();
    }

    // Takes each run of kept bytes at once, as far as it fits the flit that is being gathered.
    void gather_kept(Word data, unsigned keep, bool last) {
        while (keep) {
            const int first = __builtin_ctz(keep);
            const int count = std::min(__builtin_ctz(~(keep >> first)), 16 - gathered_bytes);
            const Word bytes = data >> 8 * first & ones(8 * count);
            data ^= bytes << 8 * first;
            keep &= ~0u << (first + count);
            gathered.data |= bytes << 8 * gathered_bytes;
            gathered_bytes += count;
            gathered.last = last && !keep;
            if (gathered_bytes == 16 || gathered.last) score_gathered();
        }
        if (data) throw std::runtime_error("a byte without tkeep is not 0");
    }

    void score_gathered() {
        const Packet& frame = score(gathered);
        if (has_gap && frame.dense) throw std::runtime_error("a dense frame has a gap in m_axis_tkeep");
        if (gathered.last && gathered_bytes != frame.last_bytes) {
            throw std::runtime_error("m_axis_tkeep is wrong at a frame's end");
        }
        gathered = {}, gathered_bytes = 0;
    }

    const Packet& score(const Flit& flit) {
        // After a move, the sender's last reader may not yet have been told that its frame was cut.
        if (flit.user && frames && cabled->reader != this) cabled->cut_short(state.dropped);
        if (flit.user && cabled->between_packets()) {
            received = cabled;
            received->reader = this;
            received->begin_epoch(flit.data, state.dropped);
            state.epochs_begun++;
        }
        const bool first = received->between_packets();
        const Packet& arriving = received->check(flit.data, flit.last, flit.user, state.dropped);
        state.beats++;
        if (first) state.first_latency = cycles_between(arriving.taken_at, began_at);
        if (flit.last) {
            state.packets++;
            state.latency = cycles_between(arriving.taken_at, now());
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
    const int pace = s_data.flits;
    uint8_t &s_valid = *module.port("s_axis_tvalid"), &s_ready = *module.port("s_axis_tready");
    uint8_t &m_valid = *module.port("m_axis_tvalid"), &m_ready = *module.port("m_axis_tready");
    uint8_t &s_last = *module.port("s_axis_tlast"), &m_last = *module.port("m_axis_tlast");
    uint8_t& m_user = *module.port("m_axis_tuser");
    std::optional<Field> s_keep, m_keep;

    Packet packet{};
    int offset = 0;  // in bytes
    bool offering = false, stalled = false;
    Beat held{};

    Flit gathered{};
    int gathered_bytes = 0;
    int64_t began_at = 0;  // when the reader took the frame's first beat
    bool in_frame = false, was_cut = false, has_gap = false;
};
