// Encodes and decodes RowBinary. Every read is checked against the end of the answer, so a caller need only
// call rows_check once at the end.
#include "fleet/row_binary.h"

#include "base/error.h"
#include "profile/file.h"

void put_bytes(byte_array *out, const void *bytes, size_t size)
{
    if (size)
        memcpy(array_extend(out, size), bytes, size);
}

void put_number(byte_array *out, uint64_t number, size_t size)
{
    uint8_t *bytes = array_extend(out, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)(number >> (8 * i));
}

void put_length(byte_array *out, uint64_t length)
{
    for (; length >= 0x80; length >>= 7)
        put_number(out, length | 0x80, 1);
    put_number(out, length, 1);
}

void put_string(byte_array *out, const char *text)
{
    put_length(out, strlen(text));
    put_bytes(out, text, strlen(text));
}

void rows_free(struct rows *rows)
{
    array_free(&rows->bytes);
    array_free(&rows->text);
}

static size_t bytes_left(const struct rows *rows)
{
    return rows->bytes.count - rows->position;
}

bool rows_remain(const struct rows *rows)
{
    return !rows->damaged && bytes_left(rows);
}

bool rows_expect(struct rows *rows, bool condition)
{
    rows->damaged |= !condition;
    return !rows->damaged;
}

bool rows_check(const struct rows *rows)
{
    return !rows->damaged || fail("the server's answer is damaged; check that the URL is ClickHouse's, and "
                                  "that only ktally writes to these tables");
}

uint64_t take_number(struct rows *rows, size_t size)
{
    uint64_t number = 0;
    if (rows_expect(rows, size <= bytes_left(rows)))
        for (size_t i = 0; i < size; i++)
            number |= (uint64_t)rows->bytes.items[rows->position++] << (8 * i);
    return number;
}

size_t take_length(struct rows *rows, size_t most)
{
    uint64_t length = 0;
    for (unsigned shift = 0; rows_expect(rows, shift < 35); shift += 7) {
        uint64_t byte = take_number(rows, 1);
        length |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return rows_expect(rows, length <= most && length <= bytes_left(rows)) ? (size_t)length : 0;
}

const char *take_string(struct rows *rows)
{
    size_t length = take_length(rows, PROFILE_MOST_RECORD_BYTES);
    rows->text.count = 0;
    char *text = array_extend(&rows->text, length + 1);
    if (length)
        memcpy(text, rows->bytes.items + rows->position, length);
    rows->position += length;
    return text;
}
