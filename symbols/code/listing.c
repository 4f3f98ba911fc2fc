// Decodes a window in one sweep, and then finds the line that each branch leads to.
#include "symbols/code/listing.h"

#include "base/cleanup.h"
#include "base/memory.h"

enum {
    // Decoding that starts in the middle of an x86 instruction has fallen into step after this many bytes.
    SETTLING_BYTES = 48,
    REALIGNING_BYTES = 64, // Code that realigns its stack has stored the old pointer this soon after.
    FUNCTION_ALIGNMENT = 16,
    LONGEST_NOP = 15,
    X86_INT3 = 0xcc,
    LONGEST_PROBING_LOOP = 4, // in lines
    BITS = 64
};

// A bit for each of 64 bytes of code.
struct marks {
    uint64_t starts; // an instruction starts here
    uint64_t last;   // a line ends with this byte
    uint32_t lines_before;
};

static uint64_t bit_of(uint32_t offset)
{
    return UINT64_C(1) << offset % BITS;
}

static bool is_aligned(const struct code_window *window, uint32_t offset)
{
    return (window->address + offset) % FUNCTION_ALIGNMENT == 0;
}

// Linkers fill the space before an aligned function with int3, which compilers never use to align a label.
static bool follows_filler(const struct code_window *window, uint32_t offset)
{
    return !window->is_arm64 && offset >= 2 && is_aligned(window, offset) &&
           window->bytes[offset - 1] == X86_INT3 && window->bytes[offset - 2] == X86_INT3;
}

static uint32_t skip_nops(const struct code_window *window, uint32_t offset)
{
    for (struct code_instruction nop; offset < window->size; offset += nop.size) {
        const uint8_t *code = window->bytes + offset;
        for (int prefixes = 0; prefixes < LONGEST_NOP && (*code == 0x66 || *code == 0x2e); prefixes++)
            code++;
        if (code[0] != 0x90 && (code[0] != 0x0f || code[1] != 0x1f))
            break;
        x86_decode(window->bytes + offset, &nop);
    }
    return offset;
}

// Returns the end of the int3s or zeros that fill a gap at `start`, perhaps after nops; or else `start`.
// `searched` keeps the end of the last such run, so that one which is no filler is not searched from each
// byte.
static uint32_t skip_filler(const struct code_window *window, uint32_t start, uint32_t *searched)
{
    if (start < *searched)
        return start;
    uint32_t first = skip_nops(window, start), end = first;
    if (first >= window->size || (window->bytes[first] && window->bytes[first] != X86_INT3))
        return start;
    while (end < window->size && window->bytes[end] == window->bytes[first])
        end++;
    *searched = end;
    return window->bytes[first] || is_aligned(window, end) ? end : start;
}

// Decodes up to the next instruction that matters, and returns its end. Before `stores_until`, any store
// does.
static uint32_t decode_line(const struct code_window *window, uint32_t offset, uint32_t stores_until,
                            struct marks *marks, struct code_instruction *instruction)
{
    do {
        marks[offset / BITS].starts |= bit_of(offset);
        if (window->is_arm64)
            arm64_decode(window->bytes, window->bytes + offset, instruction);
        else
            x86_decode(window->bytes + offset, instruction);
        if (offset < stores_until)
            x86_decode_other_store(window->bytes + offset, instruction);
        offset += instruction->size;
    } while (!(instruction->flow | instruction->clobbered | instruction->moves | instruction->access |
               instruction->is_system_call) &&
             offset < window->size);
    return offset;
}

static void decode_lines(code_listing *lines, const struct code_window *window, struct marks *marks)
{
    uint32_t settled_at = window->starts_anywhere && !window->is_arm64 ? SETTLING_BYTES : 0;
    uint32_t stores_until = 0, searched = 0;
    bool may_be_filler = !window->is_arm64;
    for (uint32_t start = 0, end; start < window->size; start = end) {
        struct code_line *line = array_extend(lines, 1);
        end = may_be_filler ? skip_filler(window, start, &searched) : start;
        if (end > start)
            line->instruction = (struct code_instruction){.size = 1, .flow = FLOW_TRAP};
        else
            end = decode_line(window, start, stores_until, marks, &line->instruction);
        if (end > window->size) {
            lines->count--;
            return;
        }
        if (line->instruction.flow == FLOW_INVALID && !window->is_arm64)
            settled_at = end + SETTLING_BYTES;
        if (line->instruction.clobbered >> CODE_SP & !window->is_arm64)
            stores_until = end + REALIGNING_BYTES;
        may_be_filler = !window->is_arm64 && line->instruction.flow >= FLOW_CALL;
        line->end = end;
        line->target = line->first_source = NO_LINE;
        line->is_suspect = start < settled_at;
        line->follows_filler = follows_filler(window, start);
        marks[(end - 1) / BITS].last |= bit_of(end - 1);
    }
}

static int32_t line_at(const code_listing *lines, const struct marks *marks, uint32_t offset)
{
    const struct marks *near = &marks[offset / BITS];
    size_t index = near->lines_before + (size_t)__builtin_popcountll(near->last & (bit_of(offset) - 1));
    return (near->starts & bit_of(offset)) && index < lines->count ? (int32_t)index : NO_LINE;
}

// A loop that touches each page of a large frame lowers the stack pointer by an amount that it does not
// state.
static void forget_sp_in_loop(struct code_line *first, struct code_line *last)
{
    struct code_instruction *lowers = NULL;
    for (struct code_line *line = first; line < last; line++) {
        struct code_instruction *instruction = &line->instruction;
        bool moves_sp = instruction->moves && instruction->destination == CODE_SP;
        if (instruction->flow > FLOW_BRANCH || (moves_sp && lowers))
            return;
        if (moves_sp)
            lowers = instruction;
    }
    if (!lowers || !instruction_lowers_sp(lowers))
        return;
    lowers->source = CODE_OTHER;
    for (struct code_line *line = first; line <= last; line++)
        line->probes_stack = true;
}

static void link_line(code_listing *lines, const struct code_window *window, const struct marks *marks,
                      int32_t index)
{
    struct code_line *line = &lines->items[index];
    uint32_t offset = (uint32_t)code_line_destination(line);
    if (offset >= window->size || (line->target = line_at(lines, marks, offset)) == NO_LINE)
        return;
    struct code_line *target = &lines->items[line->target];
    if (line->instruction.flow == FLOW_CALL) {
        target->is_called = true;
        return;
    }
    line->next_source = target->first_source;
    target->first_source = index;
    if (target < line && line - target <= LONGEST_PROBING_LOOP)
        forget_sp_in_loop(target, line);
}

void code_listing_read(code_listing *lines, const struct code_window *window)
{
    size_t mark_count = window->size / BITS + 1;
    SCOPED_MEMORY struct marks *marks = allocate(mark_count, sizeof *marks);
    lines->count = 0;
    decode_lines(lines, window, marks);
    for (size_t index = 1; index < mark_count; index++)
        marks[index].lines_before =
            marks[index - 1].lines_before + (uint32_t)__builtin_popcountll(marks[index - 1].last);
    for (size_t index = 0; index < lines->count; index++)
        if (lines->items[index].instruction.is_direct && !lines->items[index].is_suspect)
            link_line(lines, window, marks, (int32_t)index);
}
