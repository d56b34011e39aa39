// An AXI4 manager that issues the bursts that Python queues, and checks the form of the answers.
#pragma once
#include <array>
#include <deque>

#include "axi.hpp"
#include "shared.hpp"

class Manager : public Agent {
  public:
    Manager(const Module& module, const std::string& prefix, ManagerState& state, uint64_t seed)
        : axi(module, prefix), awatop(module, prefix + "awatop"), state(state), random(seed) {}

    void submit(BurstState& burst) {
        state.unfinished++;
        burst.awaited = burst.write && burst.atop >= RETURNS_DATA ? 2 : 1;
        if (burst.write) unwritten.push_back(&burst);
        (burst.write ? writes : reads).push_back(&burst);
    }

    void drive(int64_t now) override {
        if (offer(axi.aw, writes, aw_offered, now)) awatop = writes.front()->atop;
        offer(axi.ar, reads, ar_offered, now);
        if (!w_offered) {
            BurstState* burst = unwritten.empty() ? nullptr : unwritten.front();
            axi.w.valid = w_offered = burst && may_start(burst->job) && !random.chance(state.pause);
            // A channel that is not valid carries noise, so that the design cannot depend on it.
            axi.wdata.set(w_offered ? beat(*burst, w_beat).get() : random.word());
            if (w_offered) {
                axi.wstrb = reinterpret_cast<uint16_t*>(burst->strobes)[w_beat];
                axi.wlast = w_beat == burst->beats - 1;
            }
        }
        axi.r.ready = !random.chance(state.stall_r);
        axi.b.ready = !random.chance(state.stall_b);
    }

    void sample(int64_t now) override {
        steady_r.check(axi.r, axi.rdata.get(), axi.rid << 3 | axi.rresp << 1 | axi.rlast,
                       "R changed a beat that it had offered");
        steady_b.check(axi.b, 0, axi.bid << 2 | axi.bresp, "B changed a response that it had offered");
        if (axi.r.moves()) take_beat(now);
        if (axi.b.moves()) {
            auto& due = due_b[axi.bid];
            require(!due.empty() && due.front()->written, "a write response that is not due");
            due.front()->job.status |= axi.bresp;
            answered(due, now);
        }
        if (axi.aw.moves()) {
            BurstState* burst = accepted(writes, aw_offered, now);
            due_b[burst->id].push_back(burst);
            if (burst->atop >= RETURNS_DATA) due_r[burst->id].push_back(burst);
        }
        if (axi.ar.moves()) {
            BurstState* burst = accepted(reads, ar_offered, now);
            due_r[burst->id].push_back(burst);
        }
        if (axi.w.moves()) {
            w_offered = false;
            state.beats_written++;
            if (++w_beat < unwritten.front()->beats) return;
            unwritten.front()->written = 1;
            unwritten.pop_front();
            w_beat = 0;
        }
    }

    void reset() override {
        writes = reads = unwritten = {};
        due_b = due_r = {};
        r_beat = {};
        steady_r = steady_b = {};
        aw_offered = ar_offered = w_offered = false;
        w_beat = state.unfinished = 0;
    }

  private:
    using Bursts = std::deque<BurstState*>;
    static constexpr int RETURNS_DATA = 0b100000, IDS = 16;

    static WidePort beat(const BurstState& burst, int index) {
        return {reinterpret_cast<uint8_t*>(burst.data) + index * BEAT_BYTES};
    }

    bool offer(CommandChannel& channel, Bursts& queue, bool& offered, int64_t now) {
        if (offered) return false;
        offered = !queue.empty() && may_start(queue.front()->job) && !random.chance(state.pause);
        channel.valid = offered;
        if (!offered) return false;
        BurstState& burst = *queue.front();
        burst.job.begun_at = now;
        channel.id = burst.id;
        channel.addr = burst.address;
        channel.len = burst.beats - 1;
        channel.size = burst.size;
        channel.burst = burst.kind;
        return true;
    }

    BurstState* accepted(Bursts& queue, bool& offered, int64_t now) {
        BurstState* burst = queue.front();
        queue.pop_front();
        offered = false;
        burst->accepted_at = now;
        return burst;
    }

    void take_beat(int64_t now) {
        auto& due = due_r[axi.rid];
        require(!due.empty(), "a read beat that is not due");
        BurstState& burst = *due.front();
        int& index = r_beat[axi.rid];
        // An atomic's one R beat overwrites the first beat of its write data.
        const bool last = burst.write || index == burst.beats - 1;
        require(axi.rlast == last, "RLAST is wrong");
        require(axi.rresp != 1, "EXOKAY");
        beat(burst, index).set(axi.rdata.get());
        burst.job.status |= axi.rresp;
        state.beats_read++;
        index = last ? 0 : index + 1;
        if (last) answered(due, now);
    }

    void answered(Bursts& due, int64_t now) {
        BurstState& burst = *due.front();
        due.pop_front();
        if (--burst.awaited) return;
        burst.job.done = 1;
        burst.job.done_at = now;
        state.unfinished--;
    }

    AxiPorts axi;
    Field awatop;
    ManagerState& state;
    Random random;
    Bursts writes, reads, unwritten;
    std::array<Bursts, IDS> due_b, due_r;
    std::array<int, IDS> r_beat{};
    Steady steady_r, steady_b;
    bool aw_offered = false, ar_offered = false, w_offered = false;
    int w_beat = 0;
};
