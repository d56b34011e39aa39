// What one direction of a link owes its reader: every packet, once, in order and intact. Only the end
// of an epoch may take packets away, and then only the last ones of that epoch.
#pragma once
#include <algorithm>
#include <deque>
#include <stdexcept>
#include <string>
#include <vector>

#include "random.hpp"

constexpr int MAX_BEATS = 18;
constexpr Word TRANSACTION_MASK = (Word(1) << 83) - 1;

struct Packet {
    uint64_t seed;
    int beats;
    bool mimics;
    Word mimic_flit;
    int64_t taken_at = 0;
    bool begins_epoch = false;
    // A frame has no header, and may end inside its last flit.
    bool is_frame = false;
    int last_bytes = 16;
    // Its source gave whole flits, so no beat of it may have a gap.
    bool dense = false;

    int bytes() const { return 16 * (beats - 1) + last_bytes; }
    Word beat(int index) const {
        const Word noise = Random(seed + index * 0xD1B54A32D192ED03).word();
        return mimics ? noise << 80 | mimic_flit : noise;
    }
    Word delivered_beat(int index) const {
        if (is_frame) return index == beats - 1 ? beat(index) & ones(8 * last_bytes) : beat(index);
        return index ? beat(index) : beat(0) & TRANSACTION_MASK;
    }
    bool has(int index, Word data, bool last, bool user) const {
        return data == delivered_beat(index) && last == (index == beats - 1) &&
               (index || user == begins_epoch);
    }
};

class Scoreboard {
  public:
    // Whoever took the first packet of the latest epoch.
    const void* reader = nullptr;

    void expect(Packet packet) {
        packet.begins_epoch = epoch_is_new;
        epoch_is_new = false;
        owed.push_back(packet);
    }
    void sender_ended_epoch() { epoch_is_new = true; }
    void reader_was_reset() { index = 0; }
    void cut_short(int64_t& dropped) {
        dropped += index != 0;
        index = 0;
    }
    int64_t outstanding() const { return owed.size(); }

    // Skips to the first packet that begins an epoch with this beat. Those before it are `dropped`.
    void begin_epoch(Word first_beat, int64_t& dropped) {
        rivals.clear();
        for (size_t place = 0; place < owed.size(); place++) {
            if (owed[place].begins_epoch && owed[place].delivered_beat(0) == first_beat) {
                rivals.push_back(place);
            }
        }
        if (rivals.empty()) {
            throw std::runtime_error("m_axis_tuser is set on a packet that begins no epoch");
        }
        skip_to_first_rival(dropped);
    }

    // Returns the packet that the beat belongs to.
    const Packet& check(Word data, bool last, bool user, int64_t& dropped) {
        if (!index) {
            if (owed.empty()) throw std::runtime_error("a packet arrived, and none is owed");
            current = owed.front();
            owed.pop_front();
        }
        if (!rivals.empty()) weigh_rivals(data, last, user, dropped);
        if (!index && current.begins_epoch && !user) {
            fail("m_axis_tuser is not set for a new epoch");
        }
        if (data != current.delivered_beat(index)) {
            fail(index ? "the payload is corrupt" : "a packet was lost, repeated or corrupted");
        }
        if (last != (index == current.beats - 1)) fail("m_axis_tlast is wrong");
        index = last ? 0 : index + 1;
        return current;
    }

    bool between_packets() const { return !index; }

  private:
    void weigh_rivals(Word data, bool last, bool user, int64_t& dropped) {
        const auto differs = [&](size_t ahead) {
            return ahead > owed.size() || !owed[ahead - 1].has(index, data, last, user);
        };
        rivals.erase(std::remove_if(rivals.begin(), rivals.end(), differs), rivals.end());
        if (rivals.empty() || current.has(index, data, last, user)) return;
        current = owed[rivals.front() - 1];
        skip_to_first_rival(dropped);
    }

    void skip_to_first_rival(int64_t& dropped) {
        const size_t skipped = rivals.front();
        owed.erase(owed.begin(), owed.begin() + skipped);
        dropped += skipped;
        rivals.erase(rivals.begin());
        for (size_t& ahead : rivals) ahead -= skipped;
    }

    [[noreturn]] void fail(const std::string& what) const {
        throw std::runtime_error(what + " (beat " + std::to_string(index + 1) + " of " +
                                 std::to_string(current.beats) + ")");
    }

    std::deque<Packet> owed;
    // Packets that imitate marks have few bits of their own, so two epochs can begin alike. These
    // are the later ones that fit all beats so far, by their distance from `current`.
    std::vector<size_t> rivals;
    Packet current{};
    int index = 0;
    bool epoch_is_new = true;
};
