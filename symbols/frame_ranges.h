// The stretches of code that call frame information describes: as a rule, one for each function.
#pragma once

#include "symbols/elf_file.h"
#include "symbols/range_map.h"

// Adds the ranges in .eh_frame, in ascending order and with the given value.
void frame_ranges_from_eh_frame(const struct elf_file *file, struct range_map *map, uint32_t value);

// The same for the uncompressed contents of a .debug_frame that describes `file`.
void frame_ranges_from_debug_frame(const struct elf_file *file, Elf_Data *frames, struct range_map *map,
                                   uint32_t value);
