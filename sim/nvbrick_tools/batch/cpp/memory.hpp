// A sparse memory, and an AXI4 subordinate on it.
#pragma once
#include <array>
#include <deque>
#include <unordered_map>

#include "axi.hpp"
#include "shared.hpp"

constexpr uint64_t PAGE_BYTES = 4096;

struct Store {
    explicit Store(StoreState& state) : state(state) {}

    uint8_t* at(uint64_t address) { return pages[address / PAGE_BYTES].data() + address % PAGE_BYTES; }

    int status(uint64_t address) const {
        return address >= state.faulty_from && address < state.faulty_to ? state.fault : 0;
    }

    void write(uint64_t address, Word data, unsigned strobes) {
        uint8_t* bytes = at(address & ~state.add_alias);
        touch(address & ~state.add_alias, BEAT_BYTES);
        if (address & state.add_alias) {
            for (int word = 0; word < BEAT_BYTES; word += 4) {
                if (strobes >> word & 1) *reinterpret_cast<uint32_t*>(bytes + word) += uint32_t(data >> 8 * word);
            }
            return;
        }
        for (int byte = 0; byte < BEAT_BYTES; byte++) {
            if (strobes >> byte & 1) bytes[byte] = data >> 8 * byte;
        }
    }

    // Any write to a line ends the reservations that exclusive reads have made on it.
    void touch(uint64_t address, uint64_t length) {
        for (auto held = reservations.begin(); held != reservations.end();) {
            const bool hit = held->second < address + length && address < held->second + BEAT_BYTES;
            held = hit ? reservations.erase(held) : std::next(held);
        }
    }

    StoreState& state;
    // The line that each port has reserved.
    std::unordered_map<const Agent*, uint64_t> reservations;
    std::unordered_map<uint64_t, std::array<uint8_t, PAGE_BYTES>> pages;
};

// A write takes effect as late as it may, with its response, and a read takes each beat as it gives
// it. So a manager that relies on an order between its channels is caught out.
class Subordinate : public Agent {
  public:
    Subordinate(const Module& module, const std::string& prefix, Store& store, SubordinateState& state,
                uint64_t seed)
        : axi(module, prefix), store(store), state(state), random(seed) {}

    void drive(int64_t now) override {
        const bool has_address = writes.size() > complete;
        axi.aw.ready = !random.chance(state.stall) && (!state.wants_both || (both_seen && !has_address));
        axi.w.ready = !random.chance(state.stall) && (!state.wants_both || has_address);
        axi.ar.ready = !random.chance(state.stall);
        if (!b_offered) {
            axi.b.valid = b_offered = complete && !state.hung_writes && is_due(writes.front(), now);
            if (b_offered) axi.bresp = commit(writes.front());
        }
        if (!r_offered) {
            axi.r.valid = r_offered = !reads.empty() && !state.hung_reads && is_due(reads.front(), now);
            if (r_offered) give_beat(reads.front());
        }
    }

    void sample(int64_t now) override {
        for (auto [channel, steady] : {std::tie(axi.aw, steady_aw), std::tie(axi.ar, steady_ar)}) {
            state.bursts_offered += channel.valid && !steady.is_stalled();
            steady.check(channel, channel.addr, channel.len << 4 | channel.lock << 3 | channel.size,
                         "AW or AR changed a burst that it had offered");
        }
        steady_w.check(axi.w, axi.wdata.get(), axi.wstrb << 1 | axi.wlast,
                       "W changed a beat that it had offered");
        both_seen = axi.aw.valid && axi.w.valid;
        if (axi.b.moves()) {
            writes.pop_front();
            complete--;
            b_offered = false;
            if (state.serial && complete) writes.front().due = now + state.latency;
        }
        if (axi.r.moves()) {
            r_offered = false;
            if (++r_beat == reads.front().beats) {
                reads.pop_front();
                r_beat = 0;
            }
            if (state.serial && !reads.empty()) reads.front().due = now + state.latency;
        }
        if (axi.ar.moves()) {
            reads.push_back(command(axi.ar));
            reads.back().due = now + state.latency;
        }
        if (axi.aw.moves()) writes.push_back(command(axi.aw));
        if (axi.w.moves()) beats.push_back({axi.wdata.get(), unsigned(axi.wstrb), bool(axi.wlast)});
        if (complete < writes.size() && beats.size() >= spoken_for + writes[complete].beats) {
            spoken_for += writes[complete].beats;
            writes[complete++].due = now + state.latency;
        }
    }

    void reset() override {
        writes = reads = {};
        beats.clear();
        steady_aw = steady_ar = steady_w = {};
        b_offered = r_offered = both_seen = false;
        complete = spoken_for = r_beat = 0;
    }

  private:
    struct Command {
        uint64_t address;
        size_t beats;
        unsigned first_cover, id;
        bool exclusive;
        int64_t due = 0;

        uint64_t line(size_t beat) const { return (address & -BEAT_BYTES) + beat * BEAT_BYTES; }
        unsigned cover(size_t beat) const { return beat ? 0xFFFF : first_cover; }
    };
    struct Beat {
        Word data;
        unsigned strobes;
        bool last;
    };

    bool is_due(const Command& command, int64_t now) {
        return now >= command.due && !random.chance(state.stall);
    }

    Command command(const CommandChannel& channel) {
        const uint64_t address = channel.addr, bytes = 1 << channel.size;
        require(channel.burst == BURST_INCR && bytes <= BEAT_BYTES, "a burst of an unexpected kind");
        require(bytes == BEAT_BYTES || !channel.len, "a narrow burst of several beats");
        const unsigned begin = address % BEAT_BYTES, end = (begin | (bytes - 1)) + 1;
        const Command made{address, channel.len + 1, (1u << end) - (1u << begin), unsigned(channel.id),
                           channel.lock && !store.state.no_exclusives};
        require(!channel.lock || (!channel.len && address % bytes == 0), "an illegal exclusive access");
        require(made.line(channel.len) / PAGE_BYTES == address / PAGE_BYTES, "a burst leaves its 4 KiB");
        return made;
    }

    int commit(const Command& write) {
        const auto reserved = store.reservations.find(this);
        const bool holds = reserved != store.reservations.end() && reserved->second == write.line(0);
        const bool turned_down = write.exclusive && !holds;
        int status = 0;
        for (size_t index = 0; index < write.beats; index++, beats.pop_front(), spoken_for--) {
            const Beat& beat = beats.front();
            require(beat.last == (index == write.beats - 1), "WLAST is wrong");
            require(!(beat.strobes & ~write.cover(index)), "a strobe outside its beat");
            const int fault = store.status(write.line(index));
            status |= fault;
            if (turned_down) continue;
            if (!fault) store.write(write.line(index), beat.data, beat.strobes);
            state.bytes_written += __builtin_popcount(beat.strobes);
        }
        return !status && write.exclusive && holds ? EXOKAY : status;
    }

    void give_beat(const Command& read) {
        Word data = WidePort{store.at(read.line(r_beat))}.get();
        const unsigned cover = read.cover(r_beat);
        // Bytes that were not asked for are spoilt, so that nobody can depend on them.
        for (int byte = 0; cover != 0xFFFF && byte < BEAT_BYTES; byte++) {
            if (!(cover >> byte & 1)) data ^= Word(random.next() & 0xFF) << 8 * byte;
        }
        axi.rdata.set(data);
        axi.rid = read.id;
        axi.rresp = store.status(read.line(r_beat));
        if (read.exclusive && !axi.rresp) {
            store.reservations[this] = read.line(0);
            axi.rresp = EXOKAY;
        }
        axi.rlast = r_beat == read.beats - 1;
        state.bytes_read += __builtin_popcount(cover);
    }

    AxiPorts axi;
    Store& store;
    SubordinateState& state;
    Random random;
    std::deque<Command> writes, reads;
    std::deque<Beat> beats;
    // How many of `writes` have all their beats, and how many of `beats` are theirs.
    size_t complete = 0, spoken_for = 0, r_beat = 0;
    Steady steady_aw, steady_ar, steady_w;
    bool b_offered = false, r_offered = false, both_seen = false;
};
