// The cycle loop, and its C interface for bench.py.
#include <deque>

#include "cable.hpp"
#include "end.hpp"

struct Connection {
    End &from, &to;
    Cable cable;
};

struct Bench {
    std::deque<End> ends;
    std::deque<Connection> connections;
    int64_t cycle = 0;
    std::string failure;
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
    bench->connections.push_back({bench->ends[from], bench->ends[to], Cable(*state, seed)});
    bench->ends[to].received = &bench->ends[from].sent;
}

int64_t bench_outstanding(Bench* bench, int end) { return bench->ends[end].sent.outstanding(); }

bool bench_run(Bench* bench, int64_t cycles) {
    for (const int64_t stop = bench->cycle + cycles; bench->cycle < stop; bench->cycle++) {
        for (auto& [from, to, cable] : bench->connections) {
            to.phy_rx.set(cable.step(from.phy_tx.get()));
        }
        int place = 0;
        for (End& end : bench->ends) try {
            end.cycle();
            place++;
        } catch (const std::runtime_error& error) {
            bench->failure = "cycle " + std::to_string(bench->cycle) + ", end " +
                             std::to_string(place) + ": " + error.what();
            return false;
        }
    }
    return true;
}
}
