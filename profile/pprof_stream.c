// Writes pprof's records through gzip, and splits an inflated file into its records.
#include "profile/pprof_stream.h"

#include "base/error.h"
#include "profile/limits.h"

enum {
    GZIP_LEVEL = 3, // zlib's default takes twice as long, and saves one part in a hundred
    BUFFER_SIZE = 1 << 16,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    GZIP_MEMORY_LEVEL = 8
};

void pprof_output_start(struct pprof_output *output, FILE *file)
{
    *output = (struct pprof_output){.file = file};
    if (deflateInit2(&output->gzip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        out_of_memory();
}

static void compress_pending(struct pprof_output *output, int flush)
{
    uint8_t buffer[BUFFER_SIZE];
    output->gzip.next_in = output->pending.items;
    output->gzip.avail_in = (uInt)output->pending.count;
    do {
        output->gzip.next_out = buffer;
        output->gzip.avail_out = sizeof buffer;
        deflate(&output->gzip, flush);
        if (output->file)
            fwrite(buffer, 1, sizeof buffer - output->gzip.avail_out, output->file);
    } while (!output->gzip.avail_out);
    output->size += output->pending.count;
    output->pending.count = 0;
}

void pprof_output_put(struct pprof_output *output, const Pprof__Profile *part)
{
    pprof__profile__pack(part, array_extend(&output->pending, pprof__profile__get_packed_size(part)));
    if (output->pending.count >= BUFFER_SIZE)
        compress_pending(output, Z_NO_FLUSH);
}

void pprof_output_fork(struct pprof_output *copy, struct pprof_output *output)
{
    *copy = (struct pprof_output){.size = output->size};
    if (deflateCopy(&copy->gzip, &output->gzip) != Z_OK)
        out_of_memory();
    if (output->pending.count)
        memcpy(array_extend(&copy->pending, output->pending.count), output->pending.items,
               output->pending.count);
}

uint64_t pprof_output_finish(struct pprof_output *output)
{
    compress_pending(output, Z_FINISH);
    return output->gzip.total_out;
}

void pprof_output_free(struct pprof_output *output)
{
    deflateEnd(&output->gzip);
    array_free(&output->pending);
}

bool pprof_damaged(const char *what)
{
    return fail("it is truncated, damaged or not a profile (%s); copy or record it again", what);
}

static bool skip(ProtobufCBinaryData *rest, uint64_t size)
{
    if (size > rest->len)
        return false;
    rest->data += size;
    rest->len -= (size_t)size;
    return true;
}

static bool take_varint(ProtobufCBinaryData *rest, uint64_t *number)
{
    *number = 0;
    for (int shift = 0; shift < 64 && skip(rest, 1); shift += 7) {
        *number |= (uint64_t)(rest->data[-1] & 0x7f) << shift;
        if (rest->data[-1] < 0x80)
            return true;
    }
    return false;
}

static bool take_value(ProtobufCBinaryData *rest, uint64_t wire_type, ProtobufCBinaryData *content)
{
    uint64_t number;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return take_varint(rest, &number);
    case PROTOBUF_C_WIRE_TYPE_32BIT:
        return skip(rest, sizeof(uint32_t));
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        return skip(rest, sizeof(uint64_t));
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        if (!take_varint(rest, &number))
            return false;
        *content = (ProtobufCBinaryData){(size_t)number, rest->data};
        return skip(rest, number);
    default:
        return false;
    }
}

bool pprof_next_record(ProtobufCBinaryData *rest, struct pprof_record *record)
{
    *record = (struct pprof_record){.whole = *rest};
    uint64_t tag;
    if (!take_varint(rest, &tag) || !(tag >> 3) || !take_value(rest, tag & 7, &record->content))
        return pprof_damaged("a record is cut short or malformed");
    record->field = tag >> 3;
    record->whole.len -= rest->len;
    return record->whole.len <= PROFILE_MOST_RECORD_BYTES ||
           fail("one record is past the limit of %d MiB; record it again", PROFILE_MOST_RECORD_BYTES >> 20);
}
