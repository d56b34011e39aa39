// The cycle loop, and its C interface for bench.py.
#include <algorithm>
#include <deque>
#include <vector>

#include "cable.hpp"
#include "end.hpp"
#include "tap.hpp"

struct Connection {
    End *from, *to;
    Cable cable;
};

struct Bench {
    std::deque<End> ends;
    std::deque<Connection> connections;
    std::vector<std::pair<End*, Tap>> taps;
    int64_t stop = 0;
    std::string failure;

    void run(int64_t cycles) {
        stop += cycles * NOMINAL_PERIOD;
        for (int64_t now; (now = next_edge()) < stop;) {
            // All words are sampled before any clock moves them.
            for (auto& [from, to, cable] : connections) {
                if (from->next_edge() != now) continue;
                to->serdes.receive(cable.step(from->serdes.send(now, cable)));
            }
            for (auto& [end, tap] : taps) record(*end, tap, now);
            for (auto& [from, to, cable] : connections) {
                if (from->next_edge() == now) to->serdes.recover(cable);
            }
            int place = 0;
            for (End& end : ends) try {
                if (end.next_edge() == now) end.flit_time();
                place++;
            } catch (const std::runtime_error& error) {
                throw std::runtime_error("cycle " + std::to_string(now / NOMINAL_PERIOD) + ", end " +
                                         std::to_string(place) + ": " + error.what());
            }
        }
    }

    // An end sends on its own clock, and receives on that of the end that feeds its cable.
    void record(const End& end, Tap& tap, int64_t now) {
        if (end.next_edge() == now) tap.sends();
        for (auto& [from, to, cable] : connections) {
            if (to == &end && from->next_edge() == now) tap.receives();
        }
    }

    int64_t next_edge() const {
        int64_t earliest = stop;
        for (const End& end : ends) earliest = std::min(earliest, end.next_edge());
        return earliest;
    }
};

extern "C" {

Bench* bench_create() { return new Bench; }
void bench_destroy(Bench* bench) { delete bench; }
const char* bench_failure(Bench* bench) { return bench->failure.c_str(); }

bool bench_add_end(Bench* bench, void* handle, decltype(Module::eval) eval,
                   decltype(Module::find_port) find_port, EndState* state, uint64_t seed) try {
    bench->ends.emplace_back(Module{handle, eval, find_port}, *state, seed);
    return true;
} catch (const std::runtime_error& error) {
    bench->failure = error.what();
    return false;
}

void bench_connect(Bench* bench, int from, int to, CableState* state, uint64_t seed) {
    bench->connections.push_back({&bench->ends[from], &bench->ends[to], Cable(*state, seed)});
    bench->ends[to].received = bench->ends[to].cabled = &bench->ends[from].sent;
}

void bench_move(Bench* bench, int cable, int from) {
    Connection& connection = bench->connections[cable];
    connection.from = &bench->ends[from];
    connection.to->cabled = &connection.from->sent;
}

void bench_record(Bench* bench, int place, TraceState* trace) {
    End& end = bench->ends[place];
    bench->taps.push_back({&end, {&end.serdes, trace}});
}

int64_t bench_outstanding(Bench* bench, int end) { return bench->ends[end].sent.outstanding(); }

bool bench_run(Bench* bench, int64_t cycles) try {
    bench->run(cycles);
    return true;
} catch (const std::runtime_error& error) {
    bench->failure = error.what();
    return false;
}
}
