// A client of a node's copy engine, which hands it the copies that Python queues.
#pragma once
#include <deque>

#include "axi.hpp"

class Copier : public Agent {
  public:
    Copier(const Module& m, const std::string& p, CopierState& state)
        : copy(m, p + "copy_"), done(m, p + "done_"), source(m, p + "copy_source"),
          destination(m, p + "copy_destination"), length(m, p + "copy_length"),
          status(m, p + "done_status"), state(state) {}

    void submit(CopyState& next) {
        waiting.push_back(&next);
        state.unfinished++;
    }

    void drive(int64_t) override {
        done.ready = 1;
        copy.valid = !waiting.empty() && may_start(waiting.front()->job);
        if (!copy.valid) return;
        source = waiting.front()->source;
        destination = waiting.front()->destination;
        length = waiting.front()->length;
    }

    void sample(int64_t now) override {
        if (done.moves()) {
            require(!begun.empty(), "a copy is done that was not begun");
            JobState& job = begun.front()->job;
            job.done = 1;
            job.done_at = now;
            job.status = status;
            begun.pop_front();
            state.unfinished--;
        }
        if (copy.moves()) {
            waiting.front()->job.begun_at = now;
            begun.push_back(waiting.front());
            waiting.pop_front();
        }
    }

    void reset() override {
        waiting = begun = {};
        state.unfinished = 0;
    }

  private:
    Channel copy, done;
    Field source, destination, length, status;
    CopierState& state;
    std::deque<CopyState*> waiting, begun;
};
