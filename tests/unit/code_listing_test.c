// Tests which runs of zeros in x86 code are taken for the filler between two functions.
#include "symbols/code/listing.h"

#include "base/cleanup.h"
#include "tests/support/test.h"

enum {
    ALIGNED_END = 4 << 20, // To search such a run from each of its bytes would take hours.
    RETURN = 0xc3
};

// The zeros lie between two returns.
static size_t count_fillers(uint32_t end)
{
    SCOPED_MEMORY uint8_t *bytes = allocate(end + 1 + X86_BYTES_READ, 1);
    bytes[0] = bytes[end] = RETURN;
    SCOPED_ARRAY code_listing lines = {0};
    code_listing_read(&lines, &(struct code_window){.bytes = bytes, .address = 0x1000, .size = end + 1});
    size_t traps = 0;
    array_each (line, &lines)
        traps += line->instruction.flow == FLOW_TRAP && line->end == end && line == lines.items + 1;
    return traps;
}

DEFINE_TEST(zeros_are_filler_only_before_an_aligned_address)
{
    assert_int_equal(count_fillers(ALIGNED_END), 1);
    assert_int_equal(count_fillers(ALIGNED_END + 1), 0);
}

RUN_TESTS(TEST(zeros_are_filler_only_before_an_aligned_address))
