// A SerDes port that holds several flit times. Each lane's word has a slot for each, the first lowest.
#pragma once
#include <cstring>

#include "random.hpp"

class SlottedPort {
  public:
    SlottedPort(uint8_t* bytes, int lanes, int slots) : bytes(bytes), lanes(lanes), slots(slots) {}

    Word get(int slot) const {
        Word flit;
        each_lane(flit, slot, [](auto* lane, auto* port, int size) { std::memcpy(lane, port, size); });
        return flit;
    }
    void set(int slot, Word flit) {
        each_lane(flit, slot, [](auto* lane, auto* port, int size) { std::memcpy(port, lane, size); });
    }

  private:
    // With a constant size, each copy is one instruction.
    template <typename Copy>
    void each_lane(Word& flit, int slot, Copy copy) const {
        if (lanes == 1) each_of<1>(flit, slot, copy);
        else if (lanes == 2) each_of<2>(flit, slot, copy);
        else if (lanes == 4) each_of<4>(flit, slot, copy);
        else each_of<8>(flit, slot, copy);
    }

    template <int LANES, typename Copy>
    void each_of(Word& flit, int slot, Copy copy) const {
        constexpr int SIZE = sizeof(Word) / LANES;
        for (int lane = 0; lane < LANES; lane++) {
            uint8_t* port = bytes + (lane * slots + slot) * SIZE;
            copy(reinterpret_cast<uint8_t*>(&flit) + lane * SIZE, port, SIZE);
        }
    }

    uint8_t* bytes;
    int lanes, slots;
};
