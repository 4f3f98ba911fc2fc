// Lists the offsets of each version of V8. V8 exports some of its offsets for debuggers, but not the same
// ones from one version to the next, and some under the wrong class. So they are listed here, for builds
// without pointer compression.
#include "symbols/runtimes/javascript_layouts.h"

#include <stdbool.h>

#include "base/memory.h"

#define UP_TO_NODE_22                                                                                        \
    .shared_scope = 16, .shared_script = 32, .shared_flags = 48, .scope_flags = 12, .scope_locals = 32,      \
    .static_initializer_kind = 25, .code_kind = 48, .data_literals = 32, .data_serial = 56,                  \
    .data_shared = 64, .data_inlinings = 72

#define FROM_NODE_22                                                                                         \
    .function_shared = 32, .bytecode_positions = 24, .bytecode_start = 64, .stream_header = 32,              \
    .code_data = 8, .code_table = 16

#define FROM_NODE_24                                                                                         \
    FROM_NODE_22, .shared_scope = 24, .shared_script = 40, .shared_flags = 56, .scope_flags = 8,             \
                  .scope_locals = 48, .scope_start = 32, .module_scope_type = 5, .code_kind = 52,            \
                  .code_size = 56, .data_literals = 40, .data_serial = 64, .data_shared = 72,                \
                  .data_inlinings = 80

static const struct v8_release releases[] = {
    {20,
     11,
     3,
     {UP_TO_NODE_22, .function_shared = 24, .debug_script = 24, .bytecode_positions = 32,
      .bytecode_start = 54, .stream_header = 16, .code_data = 16, .code_table = 24, .code_size = 56,
      .baseline_kind = 11}},
    {22, 12, 4, {UP_TO_NODE_22, FROM_NODE_22, .module_scope_type = 3, .code_size = 52, .baseline_kind = 10}},
    {24,
     13,
     6,
     {FROM_NODE_24, .static_initializer_kind = 25, .baseline_kind = 10,
      .operand_counts = {6, 4, 3, 3, 2, 1, 3, 4, 3, 3, 3, 1, 0, 0, 3, 3, 1, 1, 1, 0, 1, 1, 1,
                         1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 2, 1}}},
    {25,
     14,
     1,
     {FROM_NODE_24, .static_initializer_kind = 25, .baseline_kind = 10, .has_position_flags = true}},
    {26,
     14,
     6,
     {FROM_NODE_24, .static_initializer_kind = 26, .baseline_kind = 11, .has_position_flags = true}}};

const struct v8_release *v8_find_release(unsigned major, unsigned minor)
{
    for (const struct v8_release *release = releases; release < releases + COUNT_OF(releases); release++)
        if (release->major == major && release->minor == minor)
            return release;
    return NULL;
}
