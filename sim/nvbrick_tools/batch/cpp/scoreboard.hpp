// What one direction of a link owes its reader: every packet, once, in order and intact. Only the end
// of an epoch may take packets away, and then only the last ones of that epoch.
#pragma once
#include <deque>
#include <stdexcept>
#include <string>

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

    Word beat(int index) const {
        const Word noise = Random(seed + index * 0xD1B54A32D192ED03).word();
        return mimics ? noise << 80 | mimic_flit : noise;
    }
    Word delivered_beat(int index) const { return index ? beat(index) : beat(0) & TRANSACTION_MASK; }
};

class Scoreboard {
  public:
    void expect(Packet packet) {
        packet.begins_epoch = epoch_is_new;
        epoch_is_new = false;
        owed.push_back(packet);
    }
    void sender_ended_epoch() { epoch_is_new = true; }
    void reader_was_reset() { index = 0; }
    int64_t outstanding() const { return owed.size(); }

    // Skips to the packet with this first beat. Returns how many the old epoch's end dropped.
    int64_t begin_epoch(Word first_beat) {
        for (size_t place = 0; place < owed.size(); place++) {
            if (owed[place].begins_epoch && owed[place].delivered_beat(0) == first_beat) {
                owed.erase(owed.begin(), owed.begin() + place);
                return place;
            }
        }
        throw std::runtime_error("m_axis_tuser is set on a packet that begins no epoch");
    }

    // Returns the packet that the beat belongs to.
    const Packet& check(Word data, bool last, bool user) {
        if (!index) {
            if (owed.empty()) throw std::runtime_error("a packet arrived, and none is owed");
            current = owed.front();
            owed.pop_front();
            if (current.begins_epoch && !user) fail("m_axis_tuser is not set for a new epoch");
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
    [[noreturn]] void fail(const std::string& what) const {
        throw std::runtime_error(what + " (beat " + std::to_string(index + 1) + " of " +
                                 std::to_string(current.beats) + ")");
    }

    std::deque<Packet> owed;
    Packet current{};
    int index = 0;
    bool epoch_is_new = true;
};
