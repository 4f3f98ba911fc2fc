// Prints the samples of `ktally trace` as fixed-width little-endian records. docs/format.md gives the layout.
#include <endian.h>
#include <stdlib.h>

#include "report/trace/record.h"

enum {
    RAW_VERSION = 1,
    WORD_BYTES = 8,
    HEADER_BYTES = 48,
    EVENT_NAME_BYTES = 128,
    FIELD_NAME_BYTES = 80,
    PROBE_FIELD_BYTES = FIELD_NAME_BYTES + 2 * WORD_BYTES,
    COMM_BYTES = 16,
    MODULE_BYTES = 32,
    SYSCALL_BYTES = 32,
    MOST_BRANCHES = 32
};

static void put_word(uint64_t word, FILE *out)
{
    word = htole64(word);
    fwrite(&word, sizeof word, 1, out);
}

// The name is cut or padded with zeros to `size` bytes, and always ends with a zero.
static void put_name(const char *name, size_t size, FILE *out)
{
    static const char zeros[RAW_STRING_BYTES];
    size_t length = strnlen(name, size - 1);
    fwrite(name, 1, length, out);
    fwrite(zeros, 1, size - length, out);
}

static size_t field_bytes(enum trace_field field)
{
    switch (field) {
    case TRACE_COMM:
    case TRACE_STATE:
    case TRACE_WAKER:
        return COMM_BYTES;
    case TRACE_SYSCALL:
        return SYSCALL_BYTES;
    case TRACE_IP:
        return WORD_BYTES + MODULE_BYTES;
    case TRACE_BRANCHES:
        return WORD_BYTES + MOST_BRANCHES * 2 * WORD_BYTES;
    default:
        return WORD_BYTES;
    }
}

static size_t value_bytes(const struct trace_probe_field *field)
{
    return field->type == TRACE_STRING ? RAW_STRING_BYTES : WORD_BYTES;
}

void trace_put_raw_heading(const struct trace_view *view, const struct profile *profile, FILE *out)
{
    size_t record_bytes = WORD_BYTES;
    for (enum trace_field field = 0; field < TRACE_FIELD_COUNT; field++)
        record_bytes += trace_has(view, field) ? field_bytes(field) : 0;
    record_bytes += view->probe_field_count ? WORD_BYTES : 0;
    for (size_t i = 0; i < view->probe_field_count; i++)
        record_bytes += value_bytes(&view->probe_fields[i]);
    fputs("ktallytr", out);
    put_word(RAW_VERSION, out);
    put_word(HEADER_BYTES + profile->events.count * EVENT_NAME_BYTES +
                 view->probe_field_count * PROBE_FIELD_BYTES,
             out);
    put_word(record_bytes, out);
    put_word(view->fields, out);
    put_word(profile->events.count, out);
    for (size_t event = 0; event < profile->events.count; event++)
        put_name(trace_event_name(profile, event), EVENT_NAME_BYTES, out);
    for (size_t i = 0; i < view->probe_field_count; i++) {
        put_name(view->probe_fields[i].name.whole, FIELD_NAME_BYTES, out);
        put_word(view->probe_fields[i].type, out);
        put_word(value_bytes(&view->probe_fields[i]), out);
    }
}

static void put_ip(const struct trace_batch *batch, const struct trace_record *record, FILE *out)
{
    const struct trace_code *code = record->location_count ? trace_code(batch, record->locations[0]) : NULL;
    put_word(code ? code->address : 0, out);
    put_name(code ? basename(profile_string(batch->profile, code->module)) : "", MODULE_BYTES, out);
}

static void put_branches(const struct trace_batch *batch, const struct trace_record *record, FILE *out)
{
    size_t count = record->location_count ? (record->location_count - 1) / 2 : 0;
    count = count < MOST_BRANCHES ? count : MOST_BRANCHES;
    put_word(count, out);
    for (size_t end = 0; end < MOST_BRANCHES * 2; end++)
        put_word(end < count * 2 ? trace_code(batch, record->locations[1 + end])->address : 0, out);
}

static void put_probe_values(const struct trace_batch *batch, const struct trace_record *record, FILE *out)
{
    const struct trace_view *view = batch->view;
    uint64_t nulls = 0;
    for (size_t i = 0; i < view->probe_field_count; i++)
        nulls |= (uint64_t)!record->probe_values[i] << i;
    put_word(nulls, out);
    for (size_t i = 0; i < view->probe_field_count; i++) {
        struct label value = record->probe_values[i] ? *record->probe_values[i] : (struct label){0};
        const char *text = profile_string(batch->profile, value.text);
        if (view->probe_fields[i].type == TRACE_STRING)
            put_name(text, RAW_STRING_BYTES, out);
        else
            put_word(value.text ? strtoull(text, NULL, 16) : value.number, out);
    }
}

void trace_put_raw(const struct trace_batch *batch, const struct trace_record *record, FILE *out)
{
    put_word(record->event, out);
    for (enum trace_field field = 0; field < TRACE_FIELD_COUNT; field++) {
        if (!trace_has(batch->view, field))
            continue;
        if (trace_field_is_text(field))
            put_name(profile_string(batch->profile, record->texts[field]), field_bytes(field), out);
        else if (field == TRACE_IP)
            put_ip(batch, record, out);
        else if (field == TRACE_BRANCHES)
            put_branches(batch, record, out);
        else
            put_word(record->numbers[field], out);
    }
    if (batch->view->probe_field_count)
        put_probe_values(batch, record, out);
}
