// Tests that the short form of a step does what the full one does, for random rules, registers and stacks.
#include "maps/unwind_plain.h"
#include "tests/support/one_of.h"
#include "tests/support/test.h"

enum {
    STACK_START = 0x7000,
    STACK_WORDS = 64,
    IN_FRAME = UNWIND_CFA | UNWIND_LOAD
};

struct unwinder {
    uint64_t stack[STACK_WORDS + 1];
};

static inline bool unwind_read_stack(struct unwinder *unwinder, __u64 address, __u64 *value)
{
    if (address - STACK_START >= STACK_WORDS * sizeof *value)
        return false;
    memcpy(value, (char *)unwinder->stack + (address - STACK_START), sizeof *value);
    return true;
}

// Most choices are the usual one, so that most rules are plain or differ from a plain one in one respect.
static int64_t mostly(int64_t usual, int64_t other)
{
    return rand() % 12 ? usual : other;
}

static uint64_t random_word(void)
{
    return mostly(STACK_START + rand() % STACK_WORDS * 8, ONE_OF(0, STACK_START + 4, 1L << 50, -8));
}

static uint8_t random_source(int number)
{
    return mostly(ONE_OF(IN_FRAME, UNWIND_LOST, number), rand() % UNWIND_LOST);
}

// These are at the edges of what a plain rule can hold.
static int64_t odd_offset(void)
{
    return ONE_OF(0, 8, -12, -8 * (PLAIN_LOST - 1), -8 * PLAIN_LOST, -8 * (PLAIN_LOST + 2));
}

static struct unwind_rule random_rule(void)
{
    struct unwind_rule rule = {
        .kind = mostly(UNWIND_KIND_STEP, rand() % 8),
        .flags = mostly(0, 1 << rand() % 8),
        .cfa_base = mostly(ONE_OF(UNWIND_SP, UNWIND_FP), rand() % UNWIND_LOST),
        .cfa_offset = (int32_t)mostly(ONE_OF(0, 8, 16, 48), ONE_OF(-8, 12, 1 << 16)),
        .cfa_index = mostly(0, 3),
        .cfa_addend = (int16_t)mostly(0, 8),
        .pc_base = mostly(IN_FRAME, rand() % UNWIND_LOST),
        .pc_offset = (int32_t)mostly(ONE_OF(-8, -24), odd_offset()),
        .fp_base = random_source(UNWIND_FP),
        .extra_base = random_source(UNWIND_EXTRA),
        .kept = rand(),
    };
    rule.fp_offset = (int32_t)mostly(rule.fp_base == UNWIND_FP ? 0 : -16, odd_offset());
    rule.extra_offset = (int16_t)mostly(rule.extra_base == UNWIND_EXTRA ? 0 : -32, odd_offset());
    return rule;
}

// What a register holds means nothing unless it is known, and it is the same whether or not it has been read.
static void normalise(struct unwinder *unwinder, struct unwind_state *state)
{
    state->spilled &= state->known;
    for (int number = 0; number < UNWIND_REGISTERS; number++) {
        __u64 *value = &state->registers[number];
        if (!(state->known >> number & 1))
            *value = 0;
        else if ((state->spilled >> number & 1) && unwind_read_stack(unwinder, *value, value))
            state->spilled &= ~(1U << number);
    }
}

DEFINE_TEST(plain_steps_end_where_full_steps_do)
{
    srand(17);
    unsigned longer_runs = 0, roots = 0;
    for (int round = 0; round < 30000; round++) {
        struct unwinder unwinder;
        struct unwind_state full, plain;
        memset(&full, 0, sizeof full);
        for (size_t i = 0; i < COUNT_OF(unwinder.stack); i++)
            unwinder.stack[i] = full.registers[i % UNWIND_REGISTERS] = random_word();
        unwind_begin(&full, rand() % (UNWIND_ARM64 + 1), 0x1000, STACK_START + rand() % 16 * 8);
        for (int steps = rand() % 3; steps > 0; steps--) {
            struct unwind_rule rule = random_rule();
            plain = full;
            if (unwind_step(&unwinder, &plain, &rule) == UNWIND_STEPPED)
                full = plain;
        }
        memcpy(&plain, &full, sizeof plain);
        unsigned steps = 0;
        for (; unwind_state_is_plain(&plain); steps++) {
            struct unwind_rule rule = random_rule();
            struct plain_rule short_rule;
            if (!unwind_make_plain(&rule, &short_rule))
                break;
            if (short_rule.base == PLAIN_ROOT) {
                assert_int_equal(unwind_step(&unwinder, &full, &rule), UNWIND_REACHED_ROOT);
                roots++;
            }
            if (!unwind_take_plain_step(&unwinder, &plain, &short_rule))
                break;
            assert_int_equal(unwind_step(&unwinder, &full, &rule), UNWIND_STEPPED);
        }
        if (steps) {
            unwind_end_plain_steps(&plain);
            normalise(&unwinder, &full);
            normalise(&unwinder, &plain);
            assert_memory_equal(&full, &plain, offsetof(struct unwind_state, frames_in_doubt));
        }
        longer_runs += steps > 1;
    }
    assert_between(longer_runs, 300, 30000);
    assert_between(roots, 100, 30000);
}

RUN_TESTS(TEST(plain_steps_end_where_full_steps_do))
