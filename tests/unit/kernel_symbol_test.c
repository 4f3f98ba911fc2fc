// Tests the parsing of the text with which the kernel names one of its addresses, and of a module's stubs.
#include "loader/kernel/symbol.h"

#include "loader/kernel/module_stub.h"
#include "tests/support/test.h"

static void assert_parsed(const char *answer, const char *name, const char *module, uint64_t start)
{
    struct kernel_symbol symbol = kernel_symbol_parse(answer, 0x101f);
    assert_string_equal(symbol.name, name);
    assert_string_equal(symbol.module, module);
    assert_int_equal(symbol.start, start);
}

DEFINE_TEST(an_answer_gives_name_module_and_start)
{
    assert_parsed("schedule+0x1f/0x80", "schedule", "kernel", 0x1000);
    assert_parsed("hash.part.0+0x0/0x1 [wp512]", "hash.part.0", "wp512", 0x101f);
}

DEFINE_TEST(anything_else_names_nothing)
{
    const char *answers[] = {"", "0x101f", "f+0x80/0x80", "f+0x1f", "f+0x1f/0x80 ", "f+0x1f/0x80 [wp5"};
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        assert_parsed(answers[i], "", "kernel", 0);
}

DEFINE_TEST(each_instruction_of_a_stub_gives_its_start_and_target)
{
    const uint32_t nop = 0xd503201f, adrp_back_a_page = 0xf0fffff0, add_0x234 = 0x9108d210, br = 0xd61f0200;
    const uint32_t code[] = {nop, nop, nop, adrp_back_a_page, add_0x234, br, nop, nop, nop};
    const uint64_t start = 0xffffc00000005ffc;
    for (uint64_t address = start - 4; address < start + 16; address++) {
        struct module_stub stub;
        size_t first = 3 + (size_t)((int64_t)(module_stub_window(address) - start) / 4);
        assert_int_equal(module_stub_find(code + first, address, &stub), address - start < 12);
        check(address - start >= 12 || (stub.start == start && stub.target == 0xffffc00000004234));
    }
}

RUN_TESTS(TEST(an_answer_gives_name_module_and_start), TEST(anything_else_names_nothing),
          TEST(each_instruction_of_a_stub_gives_its_start_and_target))
