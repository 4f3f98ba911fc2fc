// Reads the code that the page shows. Paths are only taken from a binary's own line information, never from
// the profile, which could name any file.
#include "report/html/listings.h"

#include <sys/param.h>

#include "report/annotate/code.h"
#include "report/annotate/listing.h"
#include "report/escape.h"
#include "report/html/costly_functions.h"
#include "report/html/script_json.h"
#include "symbols/binary.h"

enum {
    MOST_FUNCTIONS = 2000,
    // A longer function keeps only its sampled instructions and those around them. The costliest may be
    // longer.
    LONGEST_UNFOLDED = 60,
    COSTLIEST = 50,
    LONGEST_COSTLIEST_UNFOLDED = 1000,
    CONTEXT_INSTRUCTIONS = 4,
    CONTEXT_LINES = 3,
    LONGEST_LINE = 300
};

// One listing while it is being made.
struct draft {
    struct page_code *code;
    const struct annotation *annotation;
    struct binary *binary; // that of the instructions, if there are any
    struct interner known_source, known_own_lines;
    json_t *notes, *rows, *hits, *source, *own_lines;
};

static bool is_new_line(struct interner *known, int file, uint32_t line)
{
    uint32_t key[] = {(uint32_t)file, line}, count = interner_count(known);
    return interner_add(known, key, sizeof key) == count;
}

static void add_source_text(struct draft *draft, int file, uint32_t line, const char *text)
{
    if (!text || !is_new_line(&draft->known_source, file, line))
        return;
    SCOPED_MEMORY char *shown = text_shortened(text, LONGEST_LINE);
    json_array_append_new(draft->source, json_pack("[iIi]", file, (json_int_t)line,
                                                   script_json_intern(&draft->code->strings, shown)));
}

static void add_own_line(struct draft *draft, int file, uint32_t line)
{
    if (is_new_line(&draft->known_own_lines, file, line))
        json_array_append_new(draft->own_lines, json_pack("[iI]", file, (json_int_t)line));
}

// Returns the index of the frame's file among the strings.
static int add_source_around(struct draft *draft, const struct line_frame *frame)
{
    if (!frame->file || !frame->line)
        return 0;
    int file = script_json_intern(&draft->code->strings, frame->file);
    const struct line_text *text = line_texts_file(&draft->binary->texts, frame->file);
    for (uint32_t step = 0; step <= 2 * CONTEXT_LINES; step++) {
        uint32_t line = frame->line + step - CONTEXT_LINES;
        add_source_text(draft, file, line, line_text_at(text, line));
    }
    return file;
}

// An instruction's line is that in the listing's own function. Only a sampled one needs its inlined lines
// too.
static json_t *instruction_json(struct draft *draft, const struct annotated *annotated, int target)
{
    size_t count = 0;
    const struct line_frame *frames =
        draft->binary->lines ? line_info_find(draft->binary->lines, annotated->instruction.address, &count)
                             : NULL;
    for (size_t i = 0; i + 1 < count && (annotated->self.count || annotated->in_callees.count); i++)
        add_source_around(draft, &frames[i]);
    int file = count ? add_source_around(draft, &frames[count - 1]) : 0;
    uint32_t line = file ? frames[count - 1].line : 0;
    if (line)
        add_own_line(draft, file, line);
    return json_pack("[oiiIi]", script_json_take(listing_address(draft->annotation, annotated)),
                     script_json_intern(&draft->code->strings, annotated->instruction.text), file,
                     (json_int_t)line, target);
}

static json_t *gap_json(struct draft *draft, size_t count)
{
    SCOPED_MEMORY char *text =
        format_string("%zu instruction%s without samples", count, count == 1 ? "" : "s");
    return json_pack("[siiii]", "", script_json_intern(&draft->code->strings, text), 0, 0, -1);
}

// Returns each instruction's row, for the caller to free. Folded neighbours share one.
static int *number_rows(const struct annotation *annotation)
{
    const struct annotated *all = annotation->instructions.items;
    int *rows = allocate(annotation->instructions.count, sizeof *rows);
    for (size_t i = 1; i < annotation->instructions.count; i++)
        rows[i] = rows[i - 1] + !(all[i].is_folded && all[i - 1].is_folded);
    return rows;
}

static void add_instructions(struct draft *draft, const id_list *locations)
{
    const struct annotation *annotation = draft->annotation;
    const struct annotated *all = annotation->instructions.items;
    SCOPED_MEMORY int *rows = number_rows(annotation);
    for (size_t i = 0, next; i < annotation->instructions.count; i = next) {
        for (next = i + 1; next < annotation->instructions.count && rows[next] == rows[i];)
            next++;
        size_t target = all[i].jumps_to;
        bool is_link = target != NO_INSTRUCTION && !all[target].is_folded;
        json_array_append_new(
            draft->rows, all[i].is_folded ? gap_json(draft, next - i)
                                          : instruction_json(draft, &all[i], is_link ? rows[target] : -1));
    }
    array_each (location, locations) {
        const struct annotated *hit =
            annotation_instruction_at(annotation, profile_location(draft->code->profile, *location)->address);
        if (hit)
            json_array_append_new(draft->hits, json_pack("[Ii]", (json_int_t)*location, rows[hit - all]));
    }
}

// A script's instructions are its lines.
static void add_script_lines(struct draft *draft, uint32_t location)
{
    const struct profile *profile = draft->code->profile;
    size_t count;
    const struct line *lines = profile_lines(profile, profile_location(profile, location)->lines, &count);
    const char *path = profile_string(profile, lines[count - 1].file);
    int file = script_json_intern(&draft->code->strings, *path ? path : draft->annotation->path);
    array_each (annotated, &draft->annotation->instructions) {
        uint32_t line = (uint32_t)annotated->instruction.address;
        if (line && !annotated->is_folded) {
            add_source_text(draft, file, line, annotated->instruction.text);
            add_own_line(draft, file, line);
        }
    }
}

// Without the code, the viewer lists the sampled addresses and lines by itself.
static json_t *listing_json(struct page_code *code, const struct costly_function *function,
                            const struct annotation *annotation, struct binary *binary)
{
    struct draft draft = {code,
                          annotation,
                          binary,
                          .notes = json_array(),
                          .rows = json_array(),
                          .hits = json_array(),
                          .source = json_array(),
                          .own_lines = json_array()};
    array_each (note, &annotation->notes)
        json_array_append_new(draft.notes, script_json_text(*note));
    if (annotation->has_code && annotation_is_script(annotation))
        add_script_lines(&draft, function->locations.items[0]);
    else if (annotation->has_code && binary)
        add_instructions(&draft, &function->locations);
    interner_free(&draft.known_source);
    interner_free(&draft.known_own_lines);
    return json_pack("{sI so so so so so}", "frame", (json_int_t)function->frame, "notes", draft.notes,
                     "rows", draft.rows, "hits", draft.hits, "source", draft.source, "ownLines",
                     draft.own_lines);
}

json_t *page_listings(struct page_code *code, const char *symfs)
{
    SCOPED(costly_functions_free) costly_function_list functions = costly_functions_of(code, MOST_FUNCTIONS);
    SCOPED_ANNOTATOR struct annotator annotator = {.symfs = symfs};
    SCOPED_ANNOTATION struct annotation *annotation = NULL;
    json_t *listings = json_array();
    array_each (function, &functions) {
        // A binary that was not found is not sought again for its other functions.
        if (!annotation || function[-1].module != function->module || !annotation->lacks_binary ||
            annotator.binary) {
            annotation_free(annotation);
            SCOPED_SHORT_NAMES struct short_names called = {0};
            annotation = annotation_of_hits(&annotator, code->profile, function->function, &function->hits,
                                            function->pid, &called);
        }
        if (annotation->instructions.count >
            (function->rank < COSTLIEST ? LONGEST_COSTLIEST_UNFOLDED : LONGEST_UNFOLDED))
            annotation_fold(annotation, SIZE_MAX, CONTEXT_INSTRUCTIONS);
        json_array_append_new(listings, listing_json(code, function, annotation, annotator.binary));
    }
    return listings;
}
