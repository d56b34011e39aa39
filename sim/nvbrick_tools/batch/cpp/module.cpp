// The C interface of a Verilated module. ports.inc lists its ports, and is written at build time.
#include <cstring>

#include "Vmodule.h"

#define EXPORT extern "C" __attribute__((visibility("default")))

namespace {
struct Module {
    VerilatedContext context;
    Vmodule* model;
};
}  // namespace

EXPORT void* module_create(int seed) {
    auto* module = new Module;
    module->context.threads(1);
    module->context.randReset(2);
    module->context.randSeed(seed);
    module->model = new Vmodule(&module->context);
    // Inputs that nobody drives are 0, not random.
#define INPUT(port, width) std::memset(&module->model->port, 0, sizeof module->model->port);
#define OUTPUT(port, width)
#include "ports.inc"
#undef INPUT
#undef OUTPUT
    module->model->eval_step();
    return module;
}

EXPORT void module_destroy(Module* module) {
    Verilated::threadContextp(&module->context);
    delete module->model;
    delete module;
}

EXPORT void module_eval(Module* module) { module->model->eval_step(); }

#if VM_COVERAGE
EXPORT void module_write_coverage(Module* module, const char* file) {
    module->context.coveragep()->write(file);
}
#endif

EXPORT void* module_port(Module* module, const char* name, int* bits) {
#define INPUT(port, width)           \
    if (!std::strcmp(name, #port)) { \
        *bits = width;               \
        return &module->model->port; \
    }
#define OUTPUT INPUT
#include "ports.inc"
    return nullptr;
}
