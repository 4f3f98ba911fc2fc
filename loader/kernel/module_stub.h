// Recognises the stubs that arm64 kernels append to a module, through which it calls code that is far away.
// They have no symbols, so the kernel names them after the module's last function.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    MODULE_STUB_INSTRUCTIONS = 3,
    // So many instructions hold every stub that their middle one can belong to.
    MODULE_STUB_WINDOW = 2 * MODULE_STUB_INSTRUCTIONS - 1
};

struct module_stub {
    uint64_t start, target;
};

// Where the window around an address begins.
uint64_t module_stub_window(uint64_t address);

// Finds the stub that holds the address, given the instructions of its window.
bool module_stub_find(const uint32_t window[MODULE_STUB_WINDOW], uint64_t address, struct module_stub *stub);
