// A library that is loaded on first use, so that commands which do not need it start without it.
//
//     #define ZLIB_FUNCTIONS(each) each(gzopen) each(gzclose)
//     DEFINE_SHARED_LIBRARY(zlib, "libz.so.1", "zlib1g", ZLIB_FUNCTIONS)
//
//     if (zlib_load())
//         zlib.gzclose(zlib.gzopen(path, "r"));
//
// Each member has the type that the library's header declares. A variable's member is its address.
// A file that is compiled with LIBRARY_IS_LINKED takes its library from the linker instead (mk/dist.mk).
#pragma once

#include <stdbool.h>

#include "base/memory.h"

struct shared_symbol {
    const char *name;
    void *pointer; // where its address goes
};

// Any thread may call it, any number of times. The library stays loaded.
bool shared_library_load(const char *file, const char *package, const struct shared_symbol *symbols,
                         size_t count, void **handle);

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared
#define SHARED_MEMBER(name) __typeof__(name) *name;

// For a library that one file uses: defines `variable` and `variable_load()` there.
#define DEFINE_SHARED_LIBRARY(variable, file, package, SYMBOLS)                                              \
    static struct variable##_symbols {                                                                       \
        SYMBOLS(SHARED_MEMBER)                                                                               \
    } variable;                                                                                              \
    static SHARED_LIBRARY_LOADER(variable, file, package, SYMBOLS)

// For a library that several files use: the first macro goes in their header, and the second in one of them.
#define DECLARE_SHARED_LIBRARY(variable, SYMBOLS)                                                            \
    extern struct variable##_symbols {                                                                       \
        SYMBOLS(SHARED_MEMBER)                                                                               \
    } variable;                                                                                              \
    bool variable##_load(void);
#define IMPLEMENT_SHARED_LIBRARY(variable, file, package, SYMBOLS)                                           \
    struct variable##_symbols variable;                                                                      \
    SHARED_LIBRARY_LOADER(variable, file, package, SYMBOLS)

#ifdef LIBRARY_IS_LINKED
#define SHARED_SYMBOL(name) &name,
#define SHARED_LIBRARY_LOADER(variable, file, package, SYMBOLS)                                              \
    bool variable##_load(void)                                                                               \
    {                                                                                                        \
        return true;                                                                                         \
    }                                                                                                        \
    __attribute__((constructor)) static void variable##_fill(void)                                           \
    {                                                                                                        \
        variable = (struct variable##_symbols){SYMBOLS(SHARED_SYMBOL)};                                      \
    }
#else
#define SHARED_SYMBOL(name) {#name, &table->name},
#define SHARED_LIBRARY_LOADER(variable, file, package, SYMBOLS)                                              \
    bool variable##_load(void)                                                                               \
    {                                                                                                        \
        static void *handle;                                                                                 \
        struct variable##_symbols *table = &variable;                                                        \
        const struct shared_symbol symbols[] = {SYMBOLS(SHARED_SYMBOL)};                                     \
        return shared_library_load(file, package, symbols, COUNT_OF(symbols), &handle);                      \
    }
#endif
// NOLINTEND(bugprone-macro-parentheses)
