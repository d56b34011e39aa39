// The ports of one AXI4 interface, and what both of its sides need.
#pragma once
#include <tuple>

#include "module.hpp"
#include "shared.hpp"

constexpr int BEAT_BYTES = 16;
constexpr int BURST_FIXED = 0, BURST_INCR = 1, BURST_WRAP = 2;
constexpr int EXOKAY = 1;

inline void require(bool holds, const char* otherwise) {
    if (!holds) throw std::runtime_error(otherwise);
}

inline bool may_start(const JobState& job) {
    return !job.after || reinterpret_cast<const JobState*>(job.after)->done;
}

// A manager, subordinate or copier: it drives and watches some ports of one module.
struct Agent {
    virtual ~Agent() = default;
    virtual void drive(int64_t now) = 0;
    virtual void sample(int64_t now) = 0;
    virtual void reset() = 0;
};

struct Channel {
    Channel(const Module& m, const std::string& p) : valid(m, p + "valid"), ready(m, p + "ready") {}
    bool moves() const { return valid && ready; }
    Field valid, ready;
};

struct CommandChannel : Channel {
    CommandChannel(const Module& m, const std::string& p)
        : Channel(m, p), id(m, p + "id"), addr(m, p + "addr"), len(m, p + "len"),
          size(m, p + "size"), burst(m, p + "burst"), lock(m, p + "lock") {}
    Field id, addr, len, size, burst, lock;
};

struct AxiPorts {
    AxiPorts(const Module& m, const std::string& p)
        : aw(m, p + "aw"), ar(m, p + "ar"), w(m, p + "w"), b(m, p + "b"), r(m, p + "r"),
          wdata{m.port((p + "wdata").c_str())}, rdata{m.port((p + "rdata").c_str())},
          wstrb(m, p + "wstrb"), wlast(m, p + "wlast"), bid(m, p + "bid"), bresp(m, p + "bresp"),
          rid(m, p + "rid"), rresp(m, p + "rresp"), rlast(m, p + "rlast") {}
    CommandChannel aw, ar;
    Channel w, b, r;
    WidePort wdata, rdata;
    Field wstrb, wlast, bid, bresp, rid, rresp, rlast;
};

// An offer must stay as it is until it is taken.
class Steady {
  public:
    void check(const Channel& channel, Word data, uint64_t rest, const char* otherwise) {
        require(!stalled || (channel.valid && offer == std::tie(data, rest)), otherwise);
        stalled = channel.valid && !channel.ready;
        offer = {data, rest};
    }
    bool is_stalled() const { return stalled; }

  private:
    bool stalled = false;
    std::tuple<Word, uint64_t> offer;
};
