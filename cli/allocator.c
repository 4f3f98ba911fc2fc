// Ends the program when a library's allocation fails, as base/memory.c does for ours. Left to themselves,
// libdw and libelf crash, jansson drops members, regexec finds no match and memory streams lose text.
#include <dlfcn.h>
#include <stdlib.h>

#include "base/memory.h"

// A sanitizer has an allocator of its own, which also ends the program.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

// A larger request comes from a size in a damaged file, and it is for the library to refuse that file.
#define LARGEST_REAL_NEED ((size_t)1 << 30)

#ifdef LIBRARY_IS_LINKED
// A static C library has no next definition to find. The linker's --wrap renames the functions instead.
__typeof__(malloc) __real_malloc, __wrap_malloc;
__typeof__(calloc) __real_calloc, __wrap_calloc;
__typeof__(realloc) __real_realloc, __wrap_realloc;
#define OURS(name) __wrap_##name
#define THEIRS(name) __real_##name
#else
// The first allocation comes before any thread, but it may come before any constructor.
static struct {
    __typeof__(malloc) *malloc;
    __typeof__(calloc) *calloc;
    __typeof__(realloc) *realloc;
} next;

static void find_next_allocator(void)
{
    if (next.realloc)
        return;
    next.malloc = dlsym(RTLD_NEXT, "malloc");
    next.calloc = dlsym(RTLD_NEXT, "calloc");
    next.realloc = dlsym(RTLD_NEXT, "realloc");
}

#define OURS(name) name
#define THEIRS(name) (find_next_allocator(), next.name)
#endif

static void *checked(void *memory, size_t count, size_t size)
{
    if (!memory && count <= LARGEST_REAL_NEED / (size ?: 1))
        out_of_memory();
    return memory;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved
void *OURS(malloc)(size_t size)
{
    return checked(THEIRS(malloc)(size), 1, size);
}

void *OURS(calloc)(size_t count, size_t size)
{
    return checked(THEIRS(calloc)(count, size), count, size);
}

void *OURS(realloc)(void *memory, size_t size)
{
    void *moved = THEIRS(realloc)(memory, size);
    return memory && !size ? moved : checked(moved, 1, size);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

#endif
