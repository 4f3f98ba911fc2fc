// Writes a profile as pprof. Parca demands that the ids of each kind of record count up from 1, so a
// location's pprof id is its id in the profile plus one. The profile's strings keep their numbers.
#include "profile/pprof_write.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/json_text.h"
#include "profile/metadata.h"
#include "profile/pprof_stream.h"
#include "profile/probe_fields.h"
#include "profile/scrape_names.h"

struct writer {
    const struct profile *profile;
    enum pprof_audience audience;
    string_list event_names, label_names; // only for scrapers
    uint32_t first_module;
    struct pprof_output output;
    struct interner more_strings; // numbered after the profile's
    struct interner functions;    // pprof has one for each pair of function and file
    uint32_t function_count;      // once the code has been put
    uint64_t truncation_id;       // of the location that marks it; 0 until it is needed
    ARRAY(uint64_t) stack;
    ARRAY(int64_t) values;
};

#define PUT_ONE(writer, field, item)                                                                         \
    do {                                                                                                     \
        Pprof__Profile part_ = PPROF__PROFILE__INIT;                                                         \
        __auto_type item_ = (item);                                                                          \
        part_.n_##field = 1;                                                                                 \
        part_.field = &item_;                                                                                \
        pprof_output_put(&(writer)->output, &part_);                                                         \
    } while (0)

static uint64_t string_number(struct writer *writer, const char *text)
{
    string_id id;
    if (profile_find_string(writer->profile, text, &id))
        return id;
    return (uint64_t)interner_count(&writer->profile->strings) +
           interner_add(&writer->more_strings, text, strlen(text) + 1);
}

static void put_sample_type(struct writer *writer, uint64_t type, uint64_t unit)
{
    Pprof__ValueType message = PPROF__VALUE_TYPE__INIT;
    message.type_string = type;
    message.unit_string = unit;
    PUT_ONE(writer, sample_types, &message);
}

static const char *event_name(const struct writer *writer, const struct profile_event *event)
{
    return writer->audience == PPROF_FOR_SCRAPERS
               ? writer->event_names.items[event - writer->profile->events.items]
               : profile_string(writer->profile, event->name);
}

// A sum is named for its field. Readers know no such unit as args.count, so its numbers are plain ones.
static Pprof__ValueType weight_type(struct writer *writer, const struct profile_event *event)
{
    const struct profile *profile = writer->profile;
    const char *name = event_name(writer, event);
    SCOPED_MEMORY char *sum = event->summed && writer->audience != PPROF_FOR_SCRAPERS
                                  ? format_string("%s_%s", name, profile_string(profile, event->summed))
                                  : NULL;
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type_string = string_number(writer, sum ?: name);
    type.unit_string =
        event->summed && event->unit == event->summed ? string_number(writer, "count") : event->unit;
    return type;
}

static void put_sample_types(struct writer *writer, const struct profile_event *event)
{
    const struct profile *profile = writer->profile;
    const char *name = event_name(writer, event);
    SCOPED_MEMORY char *samples =
        profile->events.count > 1 ? format_string("%s_samples", name) : copy_string("samples");
    put_sample_type(writer, string_number(writer, samples),
                    string_number(writer, value_types[VALUE_COUNT].unit));
    Pprof__ValueType weight = weight_type(writer, event);
    put_sample_type(writer, weight.type_string, weight.unit_string);
    FOR_EACH_VALUE (kind, optional_values_of_keys(profile->keys)) {
        SCOPED_MEMORY char *type = format_string("%s_%s", name, value_types[kind].name);
        put_sample_type(writer, string_number(writer, type), string_number(writer, value_types[kind].unit));
    }
}

// Returns the mean period of the first event. Readers multiply counts by it, so it is never 0.
static uint64_t mean_period(const struct profile *profile)
{
    const struct profile_event *event = profile->events.items;
    struct value total = profile_total(profile, 0);
    if (total.count)
        return (total.weight + total.count / 2) / total.count ?: 1;
    bool is_clock = strcmp(profile_string(profile, event->unit), "nanoseconds") == 0;
    return event->period ?: (event->frequency && is_clock ? NS_PER_SECOND / event->frequency : 0) ?: 1;
}

static void put_header(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    array_each (event, &profile->events)
        put_sample_types(writer, event);
    SCOPED_MEMORY char *metadata = metadata_comment(profile);
    uint64_t comment = string_number(writer, metadata);
    Pprof__ValueType period_type = PPROF__VALUE_TYPE__INIT;
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.from_ktally = true;
    header.start_ns = profile->start_ns;
    header.duration_ns = profile->duration_ns;
    header.n_comment_strings = 1;
    header.comment_strings = &comment;
    if (profile->events.count) {
        period_type = weight_type(writer, profile->events.items);
        header.default_type_string = period_type.type_string;
        header.period_type = &period_type;
        header.period = mean_period(profile);
    }
    pprof_output_put(&writer->output, &header);
}

static uint64_t mapping_id(const struct writer *writer, uint32_t module)
{
    size_t count = writer->profile->modules.count;
    return (module + count - writer->first_module) % count + 1;
}

static void put_mapping(struct writer *writer, uint32_t id)
{
    const struct module *module = profile_module(writer->profile, id);
    Pprof__Mapping message = PPROF__MAPPING__INIT;
    message.id = mapping_id(writer, id);
    // With this range, pprof takes addresses to be the file's own.
    message.limit = UINT64_MAX;
    message.path_string = module->path;
    message.build_id_string = module->build_id;
    // Without this, a reader would look for names in whatever file is at that path now.
    message.has_functions = true;
    message.has_files = message.has_line_numbers = message.has_inlined_frames =
        (writer->profile->keys & KEY_BIT(KEY_LINE)) || module_language(module->kind);
    message.kind = module->kind;
    message.checksum = module->checksum;
    message.link_address = module->base;
    PUT_ONE(writer, mappings, &message);
}

// By module: the samples whose stacks pass through it.
static uint64_t *samples_in_modules(const struct profile *profile)
{
    uint64_t *counts = allocate(profile->modules.count, sizeof *counts);
    SCOPED_MEMORY uint32_t *last_sample = allocate(profile->modules.count, sizeof *last_sample); // plus one
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        size_t depth;
        const uint32_t *stack = profile_stack(profile, profile_sample(profile, id)->stack, &depth);
        for (size_t i = 0; i < depth; i++) {
            uint32_t module = profile_location(profile, stack[i])->module;
            if (last_sample[module] != id + 1)
                counts[module] += profile_values(profile, id)->count;
            last_sample[module] = id + 1;
        }
    }
    return counts;
}

// Programs rank above libraries, and those above code that no file holds.
static int module_rank(const struct profile *profile, uint32_t id)
{
    const char *path = profile_string(profile, profile_module(profile, id)->path);
    if (profile_module(profile, id)->kind != MODULE_FILE || *path == '[')
        return 0;
    return strstr(basename(path), ".so") ? 1 : 2;
}

// pprof takes the first mapping for the main program, so the busiest program leads.
static void put_mappings(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    SCOPED_MEMORY uint64_t *counts = samples_in_modules(profile);
    uint32_t first = 0;
    for (uint32_t id = 1; id < profile->modules.count; id++) {
        int order = COMPARE(module_rank(profile, id), module_rank(profile, first));
        if ((order ?: COMPARE(counts[id], counts[first])) > 0)
            first = id;
    }
    writer->first_module = first;
    for (uint32_t i = 0; i < profile->modules.count; i++)
        put_mapping(writer, (uint32_t)((first + i) % profile->modules.count));
}

static uint64_t base_of(const struct writer *writer, uint32_t module)
{
    return profile_module(writer->profile, module)->base;
}

static uint64_t function_id(struct writer *writer, const struct line *line)
{
    uint32_t key[] = {line->function, line->file}, known = interner_count(&writer->functions);
    Pprof__Function message = PPROF__FUNCTION__INIT;
    message.id = interner_add(&writer->functions, key, sizeof key) + 1;
    if (message.id <= known)
        return message.id;
    message.file_string = line->file;
    message.only_file = line->function == NO_FUNCTION;
    if (!message.only_file) {
        const struct function *function = profile_function(writer->profile, line->function);
        message.name_string = function->name;
        message.system_name_string = function->system_name;
        message.start = base_of(writer, function->module) + function->start;
        message.inlined = function->inlined != 0;
        if (module_language(profile_module(writer->profile, function->module)->kind)) {
            message.first_line = function->start;
            // pprof takes a name that equals its system name for C++, and would cut <module> down to nothing.
            message.system_name_string = function->system_name == function->name ? 0 : function->system_name;
        }
    }
    PUT_ONE(writer, functions, &message);
    return message.id;
}

static void put_location(struct writer *writer, uint32_t id)
{
    const struct location *location = profile_location(writer->profile, id);
    Pprof__Location message = PPROF__LOCATION__INIT;
    const struct line *lines = profile_lines(writer->profile, location->lines, &message.n_lines);
    SCOPED_MEMORY Pprof__Line *items = allocate(message.n_lines, sizeof *items);
    SCOPED_MEMORY Pprof__Line **pointers = allocate(message.n_lines, sizeof *pointers);
    for (size_t i = 0; i < message.n_lines; i++) {
        pprof__line__init(pointers[i] = &items[i]);
        items[i].function_id = function_id(writer, &lines[i]);
        items[i].number = lines[i].number;
    }
    message.id = id + 1;
    message.mapping_id = mapping_id(writer, location->module);
    message.address = base_of(writer, location->module) + location->address;
    message.lines = pointers;
    PUT_ONE(writer, locations, &message);
}

// Returns the location that is put at the root of a truncated stack, so that other programs show the
// truncation.
static uint64_t truncation_id(struct writer *writer)
{
    if (writer->truncation_id)
        return writer->truncation_id;
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = writer->function_count + 1;
    function.name_string = string_number(writer, "[truncated]");
    PUT_ONE(writer, functions, &function);
    Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
    line.function_id = function.id;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = writer->truncation_id = interner_count(&writer->profile->locations) + 1;
    location.n_lines = 1;
    location.lines = &lines;
    location.marks_truncation = true;
    PUT_ONE(writer, locations, &location);
    return location.id;
}

static void fill_stack(struct writer *writer, const struct sample *sample, Pprof__Sample *message)
{
    size_t depth;
    const uint32_t *locations = profile_stack(writer->profile, sample->stack, &depth);
    writer->stack.count = 0;
    for (size_t i = 0; i < depth; i++)
        array_push(&writer->stack, locations[i] + 1);
    if (sample->truncated)
        array_push(&writer->stack, truncation_id(writer));
    message->n_location_ids = writer->stack.count;
    message->location_ids = writer->stack.items;
}

static void fill_values(struct writer *writer, const struct value *values, Pprof__Sample *message)
{
    writer->values.count = 0;
    value_set kinds = values_of_keys(writer->profile->keys);
    for (size_t event = 0; event < writer->profile->events.count; event++)
        FOR_EACH_VALUE (kind, kinds)
            array_push(&writer->values, (int64_t)value_get(values[event], kind));
    message->n_values = writer->values.count;
    message->values = writer->values.items;
}

static bool is_time_label(const struct profile *profile, string_id name)
{
    const char *text = profile_string(profile, name);
    if (strcmp(text, HIST_LABEL) == 0)
        return profile_field_is_time(profile, profile->hist);
    return profile_find_field(profile, text) && profile_field_is_time(profile, name);
}

static Pprof__Label label_message(struct writer *writer, struct label label)
{
    Pprof__Label message = PPROF__LABEL__INIT;
    message.name_string = label.name;
    message.text_string = label.text;
    message.number = label.number;
    // pprof drops a label whose number is 0 unless it has a unit. For the other numbers it takes the label's
    // name as the unit, so that is the unit given here. An empty string has none, lest it pass for 0.
    if (!label.text && !label.number && !profile_field_is_text(writer->profile, label.name))
        message.unit_string = label.name;
    if (!label.text && is_time_label(writer->profile, label.name))
        message.unit_string = string_number(writer, "nanoseconds");
    return message;
}

// Gives the sample the labels that scrapers take, in `items`. If those differ, ktally's own go beside them.
static void adapt_labels(struct writer *writer, Pprof__Sample *message, Pprof__Label *items,
                         Pprof__Label **pointers)
{
    size_t count = 0;
    bool differ = false;
    for (size_t i = 0; i < message->n_labels; i++) {
        const Pprof__Label *own = message->labels[i];
        const char *name = writer->label_names.items[own->name_string];
        if (!name)
            continue;
        SCOPED_MEMORY char *text =
            scrape_label_text(profile_string(writer->profile, (string_id)own->text_string));
        Pprof__Label *adapted = pointers[count] = &items[count];
        count++;
        *adapted = *own;
        adapted->name_string = string_number(writer, name);
        adapted->text_string = string_number(writer, text);
        differ |= adapted->name_string != own->name_string || adapted->text_string != own->text_string;
    }
    if (!differ && count == message->n_labels)
        return;
    message->n_own_labels = message->n_labels;
    message->own_labels = message->labels;
    message->n_labels = count;
    message->labels = pointers;
}

static void put_sample(struct writer *writer, uint32_t id)
{
    const struct sample *sample = profile_sample(writer->profile, id);
    Pprof__Sample message = PPROF__SAMPLE__INIT;
    fill_stack(writer, sample, &message);
    fill_values(writer, profile_values(writer->profile, id), &message);
    size_t count;
    const struct label *labels = profile_labels(writer->profile, sample->labels, &count);
    // The second halves are for adapted labels.
    SCOPED_MEMORY Pprof__Label *items = allocate(2 * count, sizeof *items);
    SCOPED_MEMORY Pprof__Label **pointers = allocate(2 * count, sizeof *pointers);
    for (size_t i = 0; i < count; i++)
        *(pointers[i] = &items[i]) = label_message(writer, labels[i]);
    message.n_labels = count;
    message.labels = pointers;
    if (writer->audience == PPROF_FOR_SCRAPERS)
        adapt_labels(writer, &message, items + count, pointers + count);
    PUT_ONE(writer, samples, &message);
}

// Strict readers refuse a string that is not UTF-8, so that is saved in the form that reports show.
static void put_strings(struct writer *writer, const struct interner *strings)
{
    for (uint32_t id = 0; id < interner_count(strings); id++) {
        json_auto_t *text = json_text(interner_bytes(strings, id));
        if (!text)
            out_of_memory();
        PUT_ONE(writer, strings,
                ((ProtobufCBinaryData){json_string_length(text), (uint8_t *)json_string_value(text)}));
    }
}

// The first part of a file is the same whichever labels its samples keep.
static void put_code(struct writer *writer)
{
    put_mappings(writer);
    for (uint32_t id = 0; id < interner_count(&writer->profile->locations); id++)
        put_location(writer, id);
    writer->function_count = interner_count(&writer->functions);
    interner_free(&writer->functions);
    put_strings(writer, &writer->profile->strings);
}

// Returns the size of the whole file.
static uint64_t put_rest(struct writer *writer)
{
    put_header(writer);
    for (uint32_t id = 0; id < profile_sample_count(writer->profile); id++)
        put_sample(writer, id);
    put_strings(writer, &writer->more_strings);
    return pprof_output_finish(&writer->output);
}

static void writer_free(struct writer *writer)
{
    pprof_output_free(&writer->output);
    string_list_free(&writer->event_names);
    string_list_free(&writer->label_names);
    interner_free(&writer->more_strings);
    array_free(&writer->stack);
    array_free(&writer->values);
}

uint64_t pprof_write(const struct profile *profile, enum pprof_audience audience, FILE *out)
{
    SCOPED(writer_free) struct writer writer = {.profile = profile, .audience = audience};
    if (audience == PPROF_FOR_SCRAPERS) {
        writer.event_names = scrape_event_names(profile);
        writer.label_names = scrape_label_names(profile);
    }
    pprof_output_start(&writer.output, out);
    put_code(&writer);
    put_rest(&writer);
    return writer.output.size;
}

struct pprof_sizer {
    struct writer writer; // It has put the code.
};

struct pprof_sizer *pprof_sizer_new(const struct profile *profile)
{
    struct pprof_sizer *sizer = allocate(1, sizeof *sizer);
    sizer->writer = (struct writer){.profile = profile, .audience = PPROF_FOR_FILES};
    pprof_output_start(&sizer->writer.output, NULL);
    put_code(&sizer->writer);
    return sizer;
}

uint64_t pprof_sizer_measure(struct pprof_sizer *sizer, const struct profile *relabelled)
{
    SCOPED(writer_free)
    struct writer writer = {
        .profile = relabelled, .audience = PPROF_FOR_FILES, .function_count = sizer->writer.function_count};
    pprof_output_fork(&writer.output, &sizer->writer.output);
    return put_rest(&writer);
}

void pprof_sizer_free(struct pprof_sizer *sizer)
{
    writer_free(&sizer->writer);
    free(sizer);
}
