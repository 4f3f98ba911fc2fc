// Finds Ruby's private functions and variables in the code of its exported ones. Instructions are matched at
// every byte, without decoding. A match by chance would also have to lead to the very start of a function, or
// into the file's variables.
#include "symbols/runtimes/ruby_functions.h"

#include <string.h>

#include "symbols/elf/frame_index.h"

enum {
    SMALLEST_CORE_BYTES = 12 << 10,
    LONGEST_SEARCHED_BYTES = 8 << 10,
    MOST_CALLEES = 64,
    DISTANCE_BYTES = 4
};

typedef ARRAY(uint64_t) address_list;
typedef ARRAY(GElf_Sym) function_list;

// The result is zeroed unless a function starts at the address.
static GElf_Sym function_at(struct frame_index *index, uint64_t address)
{
    struct frame_entry entry;
    return frame_index_count(index) && frame_index_entry(index, frame_index_seek(index, address), &entry) &&
                   entry.start == address
               ? (GElf_Sym){.st_value = address, .st_size = entry.size}
               : (GElf_Sym){0};
}

// Adds the addresses that the function's instructions with this opcode refer to by their distance.
static void list_targets(const struct elf_file *file, GElf_Sym function, const char *opcode,
                         address_list *targets)
{
    uint8_t code[LONGEST_SEARCHED_BYTES];
    if (function.st_size > sizeof code || !elf_file_peek(file, function.st_value, code, function.st_size))
        return;
    size_t length = strlen(opcode);
    for (size_t end = length + DISTANCE_BYTES; end <= function.st_size; end++) {
        struct byte_reader distance = {code + end - DISTANCE_BYTES, code + end, false, false};
        if (memcmp(distance.next - length, opcode, length) == 0)
            array_push(targets, function.st_value + end + read_signed(&distance, DISTANCE_BYTES));
    }
}

static function_list list_callees(const struct elf_file *file, struct frame_index *index, GElf_Sym caller)
{
    const char *call = "\xe8", *jump = "\xe9";
    SCOPED_ARRAY address_list targets = {0};
    list_targets(file, caller, call, &targets);
    list_targets(file, caller, jump, &targets);
    function_list callees = {0};
    array_each (target, &targets) {
        GElf_Sym callee = function_at(index, *target);
        if (callee.st_size && callees.count < MOST_CALLEES)
            array_push(&callees, callee);
    }
    return callees;
}

// Nothing else that vm_exec or rb_iseq_eval calls comes near the size of the code for all the instructions.
static GElf_Sym find_core(const struct elf_file *file, struct frame_index *index, GElf_Sym caller)
{
    SCOPED_ARRAY function_list callees = list_callees(file, index, caller);
    array_each (callee, &callees)
        if (callee->st_size >= SMALLEST_CORE_BYTES)
            return *callee;
    return (GElf_Sym){0};
}

struct ruby_loop ruby_find_loop(const struct elf_file *file, uint64_t exec, uint64_t evaluator)
{
    SCOPED(frame_index_free_scoped) struct frame_index *index = frame_index_open_eh(file);
    if (exec)
        return (struct ruby_loop){function_at(index, exec), find_core(file, index, function_at(index, exec))};
    SCOPED_ARRAY function_list callees = list_callees(file, index, function_at(index, evaluator));
    array_each (callee, &callees) {
        GElf_Sym core = find_core(file, index, *callee);
        if (core.st_size || callee->st_size >= SMALLEST_CORE_BYTES)
            return (struct ruby_loop){*callee, core};
    }
    return (struct ruby_loop){0};
}

uint64_t ruby_find_name_key(const struct elf_file *file, uint64_t namer)
{
    const char *load_second_argument = "\x48\x8b\x35";
    SCOPED(frame_index_free_scoped) struct frame_index *index = frame_index_open_eh(file);
    SCOPED_ARRAY address_list loaded = {0};
    list_targets(file, function_at(index, namer), load_second_argument, &loaded);
    SCOPED_ARRAY function_list callees = list_callees(file, index, function_at(index, namer));
    array_each (callee, &callees)
        list_targets(file, *callee, load_second_argument, &loaded);
    array_each (address, &loaded)
        array_each (segment, &file->program_headers)
            if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
                *address - segment->p_vaddr < segment->p_memsz)
                return *address;
    return 0;
}
