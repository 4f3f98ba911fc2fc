// Tests that fitting a program to its constants changes nothing but its length. The kernel runs random
// programs as they were and as they became.
#include <bpf/bpf.h>

#include "base/array.h"
#include "base/cleanup.h"
#include "loader/kernel/constant_folding.h"
#include "loader/kernel/dead_code.h"
#include "tests/support/live.h"
#include "tests/support/one_of.h"

enum {
    CONSTANT_WORDS = 8,
    STEPS = 24, // of one function
    CONSTANTS = BPF_REG_9
};

typedef ARRAY(struct bpf_insn) program;

static void emit(program *code, int operation, int target, int source, int offset, int64_t number)
{
    array_push(code, (struct bpf_insn){operation, target, source, (int16_t)offset, (int32_t)number});
}

static int random_register(void)
{
    return (int)ONE_OF(BPF_REG_0, BPF_REG_1, BPF_REG_6, BPF_REG_7, BPF_REG_8);
}

static int64_t random_number(void)
{
    return ONE_OF(0, 0, 1, 2, 31, -1, INT32_MAX, INT32_MIN, UINT32_MAX, 1L << 32, INT64_MIN, rand());
}

static void emit_constants_address(program *code, int map)
{
    emit(code, BPF_LD | BPF_IMM | BPF_DW, CONSTANTS, BPF_PSEUDO_MAP_VALUE, 0, map);
    emit(code, 0, 0, 0, 0, ONE_OF(0, 8));
    emit(code, BPF_ALU64 | BPF_ADD, CONSTANTS, 0, 0, ONE_OF(0, 16));
}

// The input lies on the stack, where the folding cannot see it.
static void emit_step(program *code, int map, bool may_call)
{
    int target = random_register(), source = random_register(), class = (int)ONE_OF(BPF_ALU, BPF_ALU64);
    int64_t number = random_number();
    switch (rand() % 9) {
    case 0:
        emit(code, BPF_LDX | BPF_MEM | BPF_DW, target, BPF_REG_10, -8, 0);
        break;
    case 1:
        emit(code, BPF_LD | BPF_IMM | BPF_DW, target, 0, 0, number);
        emit(code, 0, 0, 0, 0, number >> 32);
        break;
    case 2:
    case 3:
        emit(code, BPF_LDX | BPF_MEM | (int)ONE_OF(BPF_B, BPF_H, BPF_W, BPF_DW), target, CONSTANTS,
             rand() % 5 * 8, 0);
        break;
    case 4:
        emit(code, class | (int)ONE_OF(BPF_LSH, BPF_RSH, BPF_ARSH), target, 0, 0,
             rand() % (class == BPF_ALU ? 32 : 64));
        break;
    case 5:
        emit(code, class | BPF_X | (int)ONE_OF(BPF_MOV, BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR),
             target, source, 0, 0);
        break;
    case 6:
        emit(code, class | (int)ONE_OF(BPF_MOV, BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR), target,
             0, 0, number);
        break;
    case 7:
        if (rand() % 2)
            emit_constants_address(code, map);
        else
            emit(code, BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_10, source, -8,
                 ONE_OF(BPF_ADD, BPF_XCHG, BPF_CMPXCHG));
        break;
    default:
        if (may_call)
            emit(code, BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 0);
        emit(code, BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_0, 0, 0);
    }
}

static void emit_jump(program *code)
{
    bool has_register = rand() % 2;
    int test = (int)ONE_OF(BPF_JEQ, BPF_JNE, BPF_JGT, BPF_JGE, BPF_JLT, BPF_JLE, BPF_JSGT, BPF_JSGE, BPF_JSLT,
                           BPF_JSLE);
    emit(code, (int)ONE_OF(BPF_JMP, BPF_JMP32) | test | (has_register ? BPF_X : BPF_K), random_register(),
         has_register ? random_register() : 0, 0, has_register ? 0 : random_number());
}

// Its argument is in the first register. Some runs of steps are jumped over, and some are done three times.
static void emit_function(program *code, int map, bool may_call)
{
    emit(code, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_1, -8, 0);
    emit_constants_address(code, map);
    for (int number = BPF_REG_0; number < CONSTANTS; number++)
        emit(code, BPF_ALU64 | BPF_MOV, number, 0, 0, random_number());
    for (int step = 0; step < STEPS; step += 3) {
        bool is_loop = rand() % 8 == 0;
        size_t first = code->count;
        if (is_loop)
            emit(code, BPF_ALU64 | BPF_MOV, BPF_REG_2, 0, 0, 3);
        else
            emit_jump(code);
        emit_step(code, map, may_call && !is_loop);
        emit_step(code, map, false);
        if (is_loop) {
            emit(code, BPF_ALU64 | BPF_SUB, BPF_REG_2, 0, 0, 1);
            emit(code, BPF_JMP | BPF_JNE, BPF_REG_2, 0, (int)(first - code->count), 0);
        } else {
            code->items[first].off = (int16_t)(code->count - first - 1);
        }
        emit_step(code, map, false);
    }
    emit(code, BPF_ALU64 | BPF_ADD | BPF_X, BPF_REG_0, BPF_REG_6, 0, 0);
    emit(code, BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_1, BPF_REG_0, 0, 0);
    emit(code, BPF_ALU64 | BPF_RSH, BPF_REG_1, 0, 0, 32);
    emit(code, BPF_ALU64 | BPF_SUB | BPF_X, BPF_REG_0, BPF_REG_1, 0, 0);
    emit(code, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

static program random_program(int map)
{
    program code = {0};
    emit(&code, BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_1, BPF_REG_1, 0, 0);
    emit_function(&code, map, true);
    size_t end = code.count;
    for (size_t i = 0; i < end; i++) {
        if (!is_call(&code.items[i]))
            continue;
        code.items[i].imm = (int32_t)(end - i - 1);
        if (code.count == end)
            emit_function(&code, map, false);
    }
    return code;
}

static int load(const program *code)
{
    int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", code->items, code->count, NULL);
    if (fd < 0)
        fail_test("the kernel refuses a program: %m");
    return fd;
}

static uint32_t result_of(int fd, uint64_t input)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &input, .ctx_size_in = sizeof input);
    check(bpf_prog_test_run_opts(fd, &run) == 0);
    return run.retval;
}

static size_t count_exits(const program *code)
{
    size_t count = 0;
    array_each (instruction, code)
        count += is_exit(instruction);
    return count;
}

DEFINE_TEST(a_fitted_program_gives_the_same_results)
{
    srand(17);
    size_t length_before = 0, length_after = 0, functions_dropped = 0;
    for (int round = 0; round < 400; round++) {
        int64_t words[CONSTANT_WORDS];
        for (int i = 0; i < CONSTANT_WORDS; i++)
            words[i] = random_number();
        // The map is not read-only, so the kernel does no folding of its own.
        SCOPED_FD int map = bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof words, 1, NULL);
        check(bpf_map_update_elem(map, &(int){0}, words, BPF_ANY) == 0);
        SCOPED_ARRAY program code = random_program(map);
        SCOPED_FD int whole = load(&code);
        length_before += code.count;
        functions_dropped += count_exits(&code);

        fold_constants(code.items, code.count, &(struct constants){map, sizeof words, words}, 1);
        erase_unused_results(code.items, code.count);
        SCOPED_MEMORY uint32_t *new_indexes = allocate(code.count + 1, sizeof *new_indexes);
        close_gaps(code.items, code.count, new_indexes);
        code.count = new_indexes[code.count];
        length_after += code.count;
        functions_dropped -= count_exits(&code);

        SCOPED_FD int fitted = load(&code);
        for (int i = 0; i < 8; i++) {
            uint64_t input = random_number();
            assert_int_equal(result_of(fitted, input), result_of(whole, input));
        }
    }
    assert_between(2 * length_after, 1, length_before);
    assert_between(functions_dropped, 1, 400);
}

RUN_TESTS(TEST(a_fitted_program_gives_the_same_results))
