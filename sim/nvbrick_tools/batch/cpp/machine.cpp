// The cycle loop for modules with AXI ports, all at one flit rate, and its C interface for machine.py.
#include <map>
#include <memory>
#include <vector>

#include "cable.hpp"
#include "copier.hpp"
#include "manager.hpp"
#include "memory.hpp"
#include "tap.hpp"

namespace {
struct Chip {
    Chip(Module module, ChipState& state)
        : module(module),
          state(state),
          geared(module.optional_port("tx_clk") || module.optional_port("link0_tx_clk")),
          clk(module, "clk"),
          rst(module, "rst") {}

    Serdes* link(const char* prefix) {
        Serdes& serdes = links.try_emplace(prefix, module, prefix).first->second;
        require(serdes.flit_times() == 1, "a machine takes no wide link; use a Bench");
        return &serdes;
    }

    void flit_time(int64_t now) {
        for (int left = geared ? clock.cycles(state.clk_ratio) : 1; left; left--) cycle(now);
    }

    void cycle(int64_t now) {
        if (rst) {
            for (auto& agent : agents) agent->reset();
        }
        for (auto& agent : agents) agent->drive(now);
        clk = 0;
        module.eval(module.handle);
        if (!rst) {
            for (auto& agent : agents) agent->sample(now);
        }
        clk = 1;
        module.eval(module.handle);
    }

    Module module;
    ChipState& state;
    const bool geared;
    UserClock clock;
    Field clk, rst;
    std::map<std::string, Serdes> links;
    std::vector<std::unique_ptr<Agent>> agents;
};

struct Wire {
    Serdes *from, *to;
    Cable cable;
};
}  // namespace

struct Machine {
    std::deque<Chip> chips;
    std::deque<Wire> wires;
    std::deque<Store> stores;
    std::vector<Tap> taps;
    int64_t now = 0;
    std::string failure;

    template <typename Kind, typename... Arguments>
    Kind* attach(int chip, Arguments&&... arguments) try {
        auto* agent = new Kind(chips[chip].module, arguments...);
        chips[chip].agents.emplace_back(agent);
        return agent;
    } catch (const std::runtime_error& error) {
        failure = error.what();
        return nullptr;
    }
};

extern "C" {

Machine* machine_create() { return new Machine; }
void machine_destroy(Machine* machine) { delete machine; }
const char* machine_failure(Machine* machine) { return machine->failure.c_str(); }

void machine_add_chip(Machine* machine, void* handle, decltype(Module::eval) eval,
                      decltype(Module::find_port) find_port, ChipState* state) {
    machine->chips.emplace_back(Module{handle, eval, find_port}, *state);
}

Serdes* machine_link(Machine* machine, int chip, const char* prefix) try {
    return machine->chips[chip].link(prefix);
} catch (const std::runtime_error& error) {
    machine->failure = error.what();
    return nullptr;
}

void machine_connect(Machine* machine, Serdes* from, Serdes* to, CableState* state, uint64_t seed) {
    machine->wires.push_back({from, to, Cable(*state, seed)});
}

void machine_move(Machine* machine, int wire, Serdes* from) { machine->wires[wire].from = from; }

void machine_record(Machine* machine, Serdes* link, TraceState* trace) {
    machine->taps.push_back({link, trace});
}

Store* machine_add_store(Machine* machine, StoreState* state) {
    return &machine->stores.emplace_back(*state);
}

void store_copy(Store* store, uint64_t address, uint8_t* bytes, uint64_t length, bool into_store) {
    if (into_store) store->touch(address, length);
    for (uint64_t part; length; address += part, bytes += part, length -= part) {
        part = std::min(length, PAGE_BYTES - address % PAGE_BYTES);
        if (into_store) std::memcpy(store->at(address), bytes, part);
        else std::memcpy(bytes, store->at(address), part);
    }
}

Subordinate* machine_add_subordinate(Machine* machine, int chip, const char* prefix,
                                     SubordinateState* state, uint64_t seed, Store* store) {
    return machine->attach<Subordinate>(chip, prefix, *store, *state, seed);
}

Manager* machine_add_manager(Machine* machine, int chip, const char* prefix, ManagerState* state,
                             uint64_t seed) {
    return machine->attach<Manager>(chip, prefix, *state, seed);
}

void manager_submit(Manager* manager, BurstState* burst) { manager->submit(*burst); }

Copier* machine_add_copier(Machine* machine, int chip, const char* prefix, CopierState* state) {
    return machine->attach<Copier>(chip, prefix, *state);
}

void copier_submit(Copier* copier, CopyState* copy) { copier->submit(*copy); }

bool machine_run(Machine* machine, int64_t cycles) {
    for (; cycles; cycles--, machine->now++) {
        // All words are sampled before any clock moves them.
        for (auto& [from, to, cable] : machine->wires) {
            to->receive(cable.step(from->send(machine->now, cable)));
        }
        for (Tap& tap : machine->taps) {
            tap.sends();
            tap.receives();
        }
        for (auto& [from, to, cable] : machine->wires) to->recover(cable);
        int place = 0;
        for (Chip& chip : machine->chips) try {
            chip.flit_time(machine->now);
            place++;
        } catch (const std::runtime_error& error) {
            machine->failure = "cycle " + std::to_string(machine->now) + ", chip " +
                               std::to_string(place) + ": " + error.what();
            return false;
        }
    }
    return true;
}
}
