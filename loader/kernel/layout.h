// Where the kernel and its modules are in their files, which KASLR does not change, and in memory.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

#if defined(__x86_64__)
#define KERNEL_IS_X86 true
#else
#define KERNEL_IS_X86 false
#endif

typedef ARRAY(uint64_t) section_starts;

// The address that vmlinux gives _stext.
uint64_t kernel_link_address(void);

// Where each of a module's sections was loaded. Empty if the kernel hides that.
section_starts kernel_module_sections(const char *module);
