// Reads an x86-64 prologue. Any instruction that a plain prologue does not have ends the reading.
#include "symbols/runtimes/prologue.h"

enum {
    LONGEST_PROLOGUE = 48,
    LARGEST_FRAME = 4096,
    FIRST_PUSH = 0x50,
    PUSH_RBP = 0x55,
    PUSHES = 8,
    HIGH_REGISTER = 0x41
};

// Takes an instruction of that size if, read as a number and masked, it is `wanted`.
static bool take(struct byte_reader *code, size_t size, uint32_t mask, uint32_t wanted)
{
    struct byte_reader after = *code;
    if ((read_unsigned(&after, size) & mask) != wanted)
        return false;
    *code = after;
    return true;
}

struct loop_frame prologue_frame(const struct elf_file *file, uint64_t address)
{
    const uint32_t endbr64 = 0xfa1e0ff3, subtract_byte = 0xec8348, subtract_long = 0xec8148;
    const uint32_t move_registers = 0xc08948, move_mask = 0xc0fffa;
    const uint32_t push_mask = 0x100 - PUSHES;
    uint8_t bytes[LONGEST_PROLOGUE];
    if (!elf_file_peek(file, address, bytes, sizeof bytes))
        return (struct loop_frame){0};
    struct byte_reader code = {.next = bytes, .end = bytes + sizeof bytes};
    uint64_t size = sizeof(uint64_t), saved_fp = 0;
    for (;;) {
        if (take(&code, 1, UINT32_MAX, PUSH_RBP))
            saved_fp = size += sizeof(uint64_t);
        else if (take(&code, 1, push_mask, FIRST_PUSH) ||
                 take(&code, 2, push_mask << 8 | UINT8_MAX, FIRST_PUSH << 8 | HIGH_REGISTER))
            size += sizeof(uint64_t);
        else if (!take(&code, 4, UINT32_MAX, endbr64) && !take(&code, 3, move_mask, move_registers))
            break;
    }
    uint64_t room = take(&code, 3, UINT32_MAX, subtract_byte)   ? read_signed(&code, 1)
                    : take(&code, 3, UINT32_MAX, subtract_long) ? read_signed(&code, sizeof(uint32_t))
                                                                : 0;
    return saved_fp && room && room < LARGEST_FRAME
               ? (struct loop_frame){(uint16_t)(size + room), (uint16_t)saved_fp}
               : (struct loop_frame){0};
}
