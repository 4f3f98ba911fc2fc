// Reads lines and inlined calls from Go's table. An inlined call names its function, and an instruction that
// has the place of the call. The table's answer for that instruction is the next frame.
#include "symbols/lines/go_lines.h"

enum {
    NESTING_LIMIT = 256
};

// Returns -1 where the column has no value.
static int32_t value_at(const struct go_table *table, const struct go_function *function,
                        enum go_column column, uint64_t address)
{
    for (struct go_stretch stretch = {0}; go_next_stretch(table, function, column, &stretch);)
        if (address < stretch.end)
            return stretch.value;
    return -1;
}

// Returns how many frames there are, or 0 if any is in doubt.
static size_t read_frames(const struct go_table *table, const struct go_function *function, uint64_t address,
                          struct line_frame *frames)
{
    int32_t inner_call = INT32_MAX;
    for (size_t count = 0; count < NESTING_LIMIT; count++) {
        int32_t call = value_at(table, function, GO_INLINED_CALL, address);
        int32_t line = value_at(table, function, GO_LINE, address);
        const char *file = go_table_file(table, function, value_at(table, function, GO_FILE, address));
        // A call is listed before those that were inlined into it.
        if (line < 0 || call >= inner_call)
            return 0;
        const char *name = call < 0 ? function->name : go_table_inlined(table, function, call, &address);
        if (!name)
            return 0;
        frames[count] = (struct line_frame){.function = name, .file = file, .line = (uint32_t)line};
        if (call < 0)
            return count + 1;
        inner_call = call;
    }
    return 0;
}

void go_lines_find(const struct go_table *table, uint64_t address, line_frame_list *frames)
{
    struct go_function function;
    struct line_frame found[NESTING_LIMIT];
    size_t count =
        go_table_find(table, address, &function) ? read_frames(table, &function, address, found) : 0;
    for (size_t index = 0; index < count; index++) {
        found[index].file = found[index].file ? copy_string(found[index].file) : NULL;
        array_push(frames, found[index]);
    }
}
