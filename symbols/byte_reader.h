// Reads numbers from untrusted bytes. Past the end it yields zeros and sets `overrun`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct byte_reader {
    const uint8_t *next, *end;
    bool big_endian, overrun;
};

static inline uint64_t read_unsigned(struct byte_reader *reader, size_t size)
{
    if (size > (size_t)(reader->end - reader->next)) {
        reader->next = reader->end;
        reader->overrun = true;
        return 0;
    }
    uint64_t value = 0;
    for (size_t index = 0; index < size; index++)
        value = value << 8 | reader->next[reader->big_endian ? index : size - 1 - index];
    reader->next += size;
    return value;
}

static inline uint64_t sign_extend(uint64_t value, size_t bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return (value ^ sign) - sign;
}

// In two's complement, ready to be added to an address.
static inline uint64_t read_signed(struct byte_reader *reader, size_t size)
{
    return sign_extend(read_unsigned(reader, size), size * 8);
}

static inline uint64_t read_leb128(struct byte_reader *reader)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_unsigned(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    reader->overrun = true;
    return 0;
}
