// Writes JSON that cannot end a <script> element. In JSON, a "<" can only be in a string, where an escape
// means the same.
#include "report/html/script_json.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/escape.h"

enum {
    LONGEST_TEXT = 16 << 10
};

static int put_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(bytes[i], (FILE *)out);
    }
    return 0;
}

void script_json_member(const char *name, json_t *value, FILE *out)
{
    fprintf(out, "\"%s\":", name);
    if (json_dump_callback(value, put_escaped, out,
                           JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15)) != 0)
        out_of_memory();
    fputs(",\n", out);
    json_decref(value);
}

json_t *script_json_text(const char *text)
{
    SCOPED_MEMORY char *start = text_shortened(text, LONGEST_TEXT);
    SCOPED_MEMORY char *printable = text_printable(start);
    return json_text(printable);
}

json_t *script_json_take(char *text)
{
    SCOPED_MEMORY char *taken = text;
    return script_json_text(taken);
}

int script_json_intern(struct interner *strings, const char *text)
{
    return (int)interner_add(strings, text, strlen(text) + 1);
}

json_t *script_json_strings(const struct interner *strings)
{
    json_t *list = json_array();
    for (uint32_t id = 0; id < interner_count(strings); id++)
        json_array_append_new(list, script_json_text(interner_bytes(strings, id)));
    return list;
}
