// Follows the program from its start, and carries along what is known of each register. Where paths meet,
// only what holds on all of them is kept, and the code after that place is followed again if that is less
// than before. Nothing is rewritten until this has settled.
#include "loader/kernel/constant_folding.h"

#include <stdint.h>

#include "base/array.h"

struct value {
    bool is_known;
    const struct constants *map; // If it is set, the value is the address of the byte at `number` in it.
    uint64_t number;
};

struct registers {
    struct value values[MAX_BPF_REG];
};

struct place {
    struct registers *on_arrival; // for a meeting place that has been reached
    bool is_meeting, is_kept;
};

struct folding {
    struct bpf_insn *code;
    const struct constants *maps;
    size_t map_count;
    struct place *places;
    ARRAY(size_t) changed;
    bool has_settled;
};

static const struct value unknown;

static struct value number(uint64_t value)
{
    return (struct value){.is_known = true, .number = value};
}

static bool is_number(struct value value)
{
    return value.is_known && !value.map;
}

static void arrive(struct folding *folding, size_t index, const struct registers *registers)
{
    struct place *place = &folding->places[index];
    bool has_changed = !place->on_arrival;
    if (!place->on_arrival)
        place->on_arrival = memcpy(allocate(1, sizeof *registers), registers, sizeof *registers);
    for (int i = 0; i < MAX_BPF_REG; i++) {
        struct value *before = &place->on_arrival->values[i], now = registers->values[i];
        if (before->is_known && !(now.is_known && now.map == before->map && now.number == before->number)) {
            *before = unknown;
            has_changed = true;
        }
    }
    if (has_changed)
        array_push(&folding->changed, index);
}

static struct value source_of(const struct bpf_insn *instruction, const struct registers *registers)
{
    return BPF_SRC(instruction->code) == BPF_X ? registers->values[instruction->src_reg]
                                               : number((uint64_t)(int64_t)instruction->imm);
}

static struct value calculate(const struct bpf_insn *instruction, const struct registers *registers)
{
    struct value left = registers->values[instruction->dst_reg], right = source_of(instruction, registers);
    bool is_whole = BPF_CLASS(instruction->code) == BPF_ALU64;
    int operation = BPF_OP(instruction->code);
    if (is_whole && operation == BPF_MOV)
        return right;
    if (is_whole && operation == BPF_ADD && left.map && is_number(right))
        return (struct value){true, left.map, left.number + right.number};
    if (!is_number(right) || (operation != BPF_MOV && !is_number(left)))
        return unknown;
    uint64_t mask = is_whole ? UINT64_MAX : UINT32_MAX, a = left.number & mask, b = right.number & mask;
    unsigned shift = b & (is_whole ? 63 : 31);
    switch (operation) {
    case BPF_MOV:
        return number(b);
    case BPF_ADD:
        return number((a + b) & mask);
    case BPF_SUB:
        return number((a - b) & mask);
    case BPF_MUL:
        return number(a * b & mask);
    case BPF_AND:
        return number(a & b);
    case BPF_OR:
        return number(a | b);
    case BPF_XOR:
        return number(a ^ b);
    case BPF_LSH:
        return number(a << shift & mask);
    case BPF_RSH:
        return number(a >> shift);
    default:
        return unknown;
    }
}

// Gives 1 if the jump is taken, and 0 if it is not.
static struct value decide(const struct bpf_insn *jump, const struct registers *registers)
{
    if (!is_conditional_jump(jump))
        return number(true);
    struct value left = registers->values[jump->dst_reg], right = source_of(jump, registers);
    if (!is_number(left) || !is_number(right))
        return unknown;
    // Shifting both halves to the top keeps their order, with a sign and without.
    unsigned shift = BPF_CLASS(jump->code) == BPF_JMP32 ? 32 : 0;
    uint64_t a = left.number << shift, b = right.number << shift;
    switch (BPF_OP(jump->code)) {
    case BPF_JEQ:
        return number(a == b);
    case BPF_JNE:
        return number(a != b);
    case BPF_JGT:
        return number(a > b);
    case BPF_JGE:
        return number(a >= b);
    case BPF_JLT:
        return number(a < b);
    case BPF_JLE:
        return number(a <= b);
    case BPF_JSGT:
        return number((int64_t)a > (int64_t)b);
    case BPF_JSGE:
        return number((int64_t)a >= (int64_t)b);
    case BPF_JSLT:
        return number((int64_t)a < (int64_t)b);
    case BPF_JSLE:
        return number((int64_t)a <= (int64_t)b);
    default:
        return unknown;
    }
}

static struct value load_wide(const struct folding *folding, const struct bpf_insn *load)
{
    if (load->src_reg == 0)
        return number((uint64_t)(uint32_t)load[1].imm << 32 | (uint32_t)load[0].imm);
    for (size_t i = 0; load->src_reg == BPF_PSEUDO_MAP_VALUE && i < folding->map_count; i++)
        if (folding->maps[i].map_fd == load[0].imm)
            return (struct value){true, &folding->maps[i], (uint32_t)load[1].imm};
    return unknown;
}

static struct value load_memory(const struct bpf_insn *load, const struct registers *registers)
{
    static const size_t sizes[] = {[BPF_B] = 1, [BPF_H] = 2, [BPF_W] = 4, [BPF_DW] = 8};
    struct value address = registers->values[load->src_reg];
    uint64_t offset = address.number + (uint64_t)(int64_t)load->off, loaded = 0;
    size_t size = sizes[BPF_SIZE(load->code)];
    if (!address.map || offset > address.map->size || size > address.map->size - offset)
        return unknown;
    memcpy(&loaded, (char *)address.map->bytes + offset, size); // Both architectures are little-endian.
    return number(loaded);
}

// A number that does not fit in an instruction is still worked out when the program runs.
static void set_result(const struct folding *folding, struct bpf_insn *instruction,
                       struct registers *registers, struct value result)
{
    registers->values[instruction->dst_reg] = result;
    bool is_short = result.number <= UINT32_MAX, is_negative = result.number >= (uint64_t)INT32_MIN;
    if (folding->has_settled && is_number(result) && (is_short || is_negative))
        *instruction = (struct bpf_insn){.code = (is_short ? BPF_ALU : BPF_ALU64) | BPF_MOV | BPF_K,
                                         .dst_reg = instruction->dst_reg,
                                         .imm = (int32_t)result.number};
}

// Returns whether the next instruction can follow.
static bool follow_jump(struct folding *folding, size_t index, const struct registers *registers)
{
    struct bpf_insn *jump = &folding->code[index];
    struct value is_taken = decide(jump, registers);
    if (!is_taken.is_known || is_taken.number)
        arrive(folding, index + 1 + jump->off, registers);
    if (folding->has_settled && is_taken.is_known)
        *jump =
            (struct bpf_insn){.code = BPF_JMP | BPF_JA, .off = (int16_t)(is_taken.number ? jump->off : 0)};
    return !is_taken.number;
}

// Follows the code from a meeting place to the next.
static void follow(struct folding *folding, size_t index)
{
    struct registers registers = *folding->places[index].on_arrival;
    do {
        struct bpf_insn *instruction = &folding->code[index];
        folding->places[index].is_kept = folding->has_settled;
        if (refers_to_function(instruction))
            arrive(folding, index + 1 + instruction->imm, &(struct registers){0});
        if (is_exit(instruction) || (is_jump(instruction) && !follow_jump(folding, index, &registers)))
            return;
        if (is_wide(instruction)) {
            registers.values[instruction->dst_reg] = load_wide(folding, instruction);
            folding->places[++index].is_kept = folding->has_settled;
        } else if (is_arithmetic(instruction)) {
            set_result(folding, instruction, &registers, calculate(instruction, &registers));
        } else if (BPF_CLASS(instruction->code) == BPF_LDX) {
            set_result(folding, instruction, &registers, load_memory(instruction, &registers));
        } else if (is_call(instruction)) {
            for (int i = BPF_REG_0; i <= BPF_REG_5; i++)
                registers.values[i] = unknown;
        } else if (BPF_CLASS(instruction->code) == BPF_STX && BPF_MODE(instruction->code) == BPF_ATOMIC) {
            registers.values[BPF_REG_0] = registers.values[instruction->src_reg] = unknown;
        }
    } while (!folding->places[++index].is_meeting);
    arrive(folding, index, &registers);
}

void fold_constants(struct bpf_insn *code, size_t count, const struct constants *maps, size_t map_count)
{
    struct folding folding = {code, maps, map_count, .places = allocate(count, sizeof *folding.places)};
    for (size_t i = 0; i < count; i++)
        if (is_jump(&code[i]))
            folding.places[i + 1 + code[i].off].is_meeting = true;
    arrive(&folding, 0, &(struct registers){0});
    while (folding.changed.count)
        follow(&folding, folding.changed.items[--folding.changed.count]);
    folding.has_settled = true;
    for (size_t i = 0; i < count; i++)
        if (folding.places[i].on_arrival)
            follow(&folding, i);
    for (size_t i = 0; i < count; i++) {
        if (!folding.places[i].is_kept)
            code[i] = ERASED_INSTRUCTION;
        free(folding.places[i].on_arrival);
    }
    free(folding.places);
    array_free(&folding.changed);
}
