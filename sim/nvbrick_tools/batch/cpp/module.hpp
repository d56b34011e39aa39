// A Verilated module and its ports, as the engine sees them.
#pragma once
#include <cstring>
#include <stdexcept>
#include <string>

#include "random.hpp"

// The interface of module.cpp.
struct Module {
    void* handle;
    void (*eval)(void*);
    void* (*find_port)(void*, const char*, int*);

    uint8_t* optional_port(const char* name) const {
        int size;
        return static_cast<uint8_t*>(find_port(handle, name, &size));
    }
    uint8_t* port(const char* name) const {
        if (uint8_t* found = optional_port(name)) return found;
        throw std::runtime_error(std::string("the module has no port ") + name);
    }
};

// A port of up to 64 bits.
class Field {
  public:
    Field(const Module& module, const std::string& name) : bytes(module.port(name.c_str())) {
        module.find_port(module.handle, name.c_str(), &size);
    }
    operator uint64_t() const {
        if (size == 1) return *bytes;
        uint64_t value = 0;
        std::memcpy(&value, bytes, size);
        return value;
    }
    void operator=(uint64_t value) {
        if (size == 1) *bytes = value;
        else std::memcpy(bytes, &value, size);
    }

  private:
    uint8_t* bytes;
    int size = 0;
};

struct WidePort {
    uint8_t* bytes;
    Word get() const {
        Word value;
        std::memcpy(&value, bytes, sizeof value);
        return value;
    }
    void set(Word value) { std::memcpy(bytes, &value, sizeof value); }
};
