// Names the stubs of a procedure linkage table after the functions that they call.
#pragma once

#include "symbols/names/symbol_list.h"

#define PLT_SUFFIX "@plt"

// Adds "name@plt" for each stub from `start` up to `end` whose target is known, and leaves the list unsorted.
// `resolvers` is a sorted list that has the file's indirect functions.
void plt_names_add(struct symbol_list *list, const struct elf_file *file, uint64_t start, uint64_t end,
                   const struct symbol_list *resolvers);

// Returns the name of the symbol whose address the dynamic linker puts in an entry of the GOT, for the caller
// to free; or NULL.
char *plt_name_of_slot(const struct elf_file *file, uint64_t slot);
