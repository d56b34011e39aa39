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

    uint8_t* optional_port(const std::string& name) const {
        int width;
        return static_cast<uint8_t*>(find_port(handle, name.c_str(), &width));
    }
    uint8_t* port(const std::string& name) const {
        if (uint8_t* found = optional_port(name)) return found;
        throw std::runtime_error("the module has no port " + name);
    }
    int bits(const std::string& name) const {
        int width = 0;
        if (port(name)) find_port(handle, name.c_str(), &width);
        return width;
    }
};

// A port of up to 64 bits.
class Field {
  public:
    Field(const Module& module, const std::string& name)
        : bytes(module.port(name)), size((module.bits(name) + 7) / 8) {}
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
    int size;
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

// A port of whole bytes: part of a flit, or a number of them.
class DataPort {
  public:
    static constexpr int MOST_FLITS = 4;

    DataPort(const Module& module, const std::string& name)
        : size(module.bits(name) / 8), flits((size + 15) / 16), bytes(module.port(name)) {
        if (flits > MOST_FLITS) throw std::runtime_error(name + " has over 512 bits");
    }

    const int size, flits;

    Word get(int flit) const {
        if (size >= 16) return WidePort{bytes + 16 * flit}.get();
        Word value = 0;
        std::memcpy(&value, bytes, size);
        return value;
    }
    void set(int flit, Word value) {
        if (size >= 16) WidePort{bytes + 16 * flit}.set(value);
        else std::memcpy(bytes, &value, size);
    }

  private:
    uint8_t* bytes;
};
