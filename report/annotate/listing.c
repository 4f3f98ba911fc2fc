// Prints an annotated function. A source line is repeated after each gap, so that every instruction is shown
// under its own line.
#include "report/annotate/listing.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/text_stream.h"
#include "report/escape.h"
#include "report/json_rows.h"
#include "report/summary.h"

enum {
    SAMPLES_WIDTH = 16,
    CALLEES_WIDTH = 8,
    NARROWEST_ADDRESS = 9
};

listing listing_of(const struct annotation *annotation)
{
    listing lines = {0};
    const struct annotated *line_start = NULL;
    bool in_gap = false;
    array_each (annotated, &annotation->instructions) {
        line_start = annotated->file ? annotated : line_start;
        if (annotated->is_folded) {
            if (!in_gap)
                array_push(&lines, (struct listing_line){.kind = LISTING_GAP, .annotated = annotated});
            lines.items[lines.count - 1].folded++;
            value_add(&lines.items[lines.count - 1].folded_samples, annotated->self);
        } else {
            if (line_start && (in_gap || line_start == annotated))
                array_push(&lines,
                           (struct listing_line){.kind = LISTING_SOURCE_LINE, .annotated = line_start});
            array_push(&lines, (struct listing_line){.kind = LISTING_INSTRUCTION, .annotated = annotated});
        }
        in_gap = annotated->is_folded;
    }
    return lines;
}

// Returns "^" or "v" for a jump within the function, and otherwise "".
static const char *jump_direction(const struct annotation *annotation, const struct annotated *annotated)
{
    if (annotated->jumps_to == NO_INSTRUCTION)
        return "";
    return &annotation->instructions.items[annotated->jumps_to] > annotated ? "v" : "^";
}

// Frees `text`.
static char *made_printable(char *text)
{
    SCOPED_MEMORY char *raw = text;
    return text_printable(raw);
}

char *listing_heading(const struct annotation *annotation)
{
    SCOPED_MEMORY char *amount = amount_text(annotation->self, &annotation->unit);
    return made_printable(format_string("%s: %s, %.2f%% of all",
                                        annotation->short_symbol ?: annotation->symbol, amount,
                                        percent(annotation->self.weight, annotation->whole.weight)));
}

static char *listing_file_line(const struct annotated *annotated)
{
    if (!annotated->line)
        return text_printable(annotated->file);
    const char *inlined = annotated->inlined_function;
    return made_printable(format_string("%s:%" PRIu32 "%s%s%s", basename(annotated->file), annotated->line,
                                        inlined ? " (" : "", inlined ?: "", inlined ? ")" : ""));
}

static char *listing_gap(const struct annotation *annotation, const struct listing_line *line)
{
    SCOPED_MEMORY char *amount = amount_text(line->folded_samples, &annotation->unit);
    return format_string("... %zu %s%s with %s", line->folded,
                         annotation_is_script(annotation) ? "line" : "instruction",
                         line->folded == 1 ? "" : "s", amount);
}

static const char *listing_text_title(const struct annotation *annotation)
{
    if (annotation_is_script(annotation))
        return "source";
    return annotation->has_code ? "instruction" : "offset";
}

char *listing_address(const struct annotation *annotation, const struct annotated *annotated)
{
    uint64_t address = annotation->module.base + annotated->instruction.address;
    if (annotation_is_script(annotation))
        return address ? format_string("%" PRIu64, address) : copy_string("-");
    return format_string("0x%" PRIx64, address);
}

static int address_width(const struct annotation *annotation)
{
    size_t count = annotation->instructions.count;
    uint64_t last = count ? annotation->instructions.items[count - 1].instruction.address : 0;
    int width = snprintf(NULL, 0, "0x%" PRIx64, annotation->module.base + last);
    return width > NARROWEST_ADDRESS ? width : NARROWEST_ADDRESS;
}

char *listing_titles(const struct annotation *annotation)
{
    return format_string("%8s   %%func%s   %*s   %s", annotation->unit.is_time ? "seconds" : "counts",
                         annotation->has_stacks ? " callees" : "", address_width(annotation),
                         annotation_is_script(annotation) ? "line" : "code addr",
                         listing_text_title(annotation));
}

static char *instruction_text(const struct annotation *annotation, const struct annotated *annotated)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    if (annotated->self.count)
        fprintf(out, "%8s %6.2f%%", amount_number(annotated->self, &annotation->unit).digits,
                percent(annotated->self.weight, annotation->self.weight));
    else
        fprintf(out, "%*s", SAMPLES_WIDTH, "");
    if (annotation->has_stacks)
        fprintf(out, " %*s", CALLEES_WIDTH - 1,
                amount_number_or_blank(annotated->in_callees, &annotation->unit).digits);
    SCOPED_MEMORY char *address = listing_address(annotation, annotated);
    fprintf(out, " %c %*s %1s ", annotated->is_jump_target ? '>' : ' ', address_width(annotation), address,
            jump_direction(annotation, annotated));
    put_printable(annotated->instruction.text, out);
    return text_stream_close(&stream);
}

char *listing_line_text(const struct annotation *annotation, const struct listing_line *line)
{
    if (line->kind == LISTING_INSTRUCTION)
        return instruction_text(annotation, line->annotated);
    SCOPED_MEMORY char *start =
        line->kind == LISTING_GAP ? listing_gap(annotation, line) : listing_file_line(line->annotated);
    const char *text = line->kind == LISTING_SOURCE_LINE ? line->annotated->line_text : NULL;
    return made_printable(format_string("%*s %s%s%s", SAMPLES_WIDTH + annotation->has_stacks * CALLEES_WIDTH,
                                        "", start, text ? "  " : "", text ?: ""));
}

// Frees `text`.
static void print_comment(char *text, FILE *out)
{
    SCOPED_MEMORY char *printable = made_printable(text);
    fprintf(out, "# %s\n", printable);
}

void listing_print(const struct annotation *annotation, const struct profile *profile, FILE *out)
{
    summary_print(profile, out);
    print_comment(listing_heading(annotation), out);
    array_each (note, &annotation->notes)
        print_comment(copy_string(*note), out);
    SCOPED_MEMORY char *titles = listing_titles(annotation);
    fprintf(out, "#%s\n", titles + 1);
    SCOPED_ARRAY listing lines = listing_of(annotation);
    array_each (line, &lines) {
        SCOPED_MEMORY char *text = listing_line_text(annotation, line);
        fprintf(out, "%s\n", text);
    }
}

static void add_script_members(const struct annotation *annotation, const struct instruction *line,
                               json_t *row)
{
    SCOPED_MEMORY char *place = format_string("%s:%" PRIu64, annotation->path, line->address);
    json_object_set_new(row, "line", line->address ? json_text(place) : json_null());
    if (annotation->has_code && line->address)
        json_object_set_new(row, "source", json_text(line->text));
}

static json_t *instruction_json(const struct annotation *annotation, const struct annotated *annotated,
                                const struct annotated *line_start)
{
    const struct instruction *instruction = &annotated->instruction;
    json_t *row = json_pack("{s[I] so}", "counts", (json_int_t)annotated->self.count, "ip",
                            annotation_is_script(annotation)
                                ? json_null()
                                : json_sprintf("0x%" PRIx64, annotation->module.base + instruction->address));
    if (annotation->has_stacks)
        json_object_set_new(row, "callees", json_integer((json_int_t)annotated->in_callees.count));
    if (annotation->unit.is_time)
        json_object_set_new(row, "weights", json_pack("[I]", (json_int_t)annotated->self.weight));
    if (annotation->unit.is_time && annotation->has_stacks)
        json_object_set_new(row, "callees_weight", json_integer((json_int_t)annotated->in_callees.weight));
    if (annotation_is_script(annotation))
        add_script_members(annotation, instruction, row);
    else if (annotation->has_code)
        json_object_set_new(row, "instruction", json_text(instruction->text));
    if (instruction->is_branch)
        json_object_set_new(row, "target", json_sprintf("0x%" PRIx64, instruction->target));
    if (line_start && line_start->line) {
        SCOPED_MEMORY char *line = format_string("%s:%" PRIu32, line_start->file, line_start->line);
        json_object_set_new(row, "line", json_text(line));
    }
    if (line_start && line_start->line_text)
        json_object_set_new(row, "source", json_text(line_start->line_text));
    return row;
}

void listing_print_json(const struct annotation *annotation, const struct profile *profile, FILE *out)
{
    json_t *head = summary_json(profile), *notes = json_array();
    array_each (note, &annotation->notes)
        json_array_append_new(notes, json_text(*note));
    json_object_update_new(head, json_pack("{so so sI so}", "symbol", json_text(annotation->symbol), "module",
                                           json_text(annotation->path), "count",
                                           (json_int_t)annotation->self.count, "notes", notes));
    if (annotation_is_script(annotation))
        json_object_set_new(head, "language", json_string(module_language(annotation->module.kind)));
    struct json_rows rows = json_rows_begin(head, out);
    SCOPED_ARRAY listing lines = listing_of(annotation);
    const struct annotated *line_start = NULL;
    array_each (line, &lines) {
        if (line->kind == LISTING_SOURCE_LINE)
            line_start = line->annotated;
        else if (line->kind == LISTING_INSTRUCTION)
            json_rows_put(&rows, instruction_json(annotation, line->annotated, line_start));
    }
    json_rows_end(&rows);
}
