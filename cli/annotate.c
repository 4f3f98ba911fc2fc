// `ktally annotate`: prints the instructions of a saved profile's functions, with their samples.
#include "base/clock.h"
#include "base/error.h"
#include "cli/arguments.h"
#include "cli/command.h"
#include "cli/default_file.h"
#include "cli/filter_options.h"
#include "cli/frame_options.h"
#include "cli/range_options.h"
#include "cli/saved_input.h"
#include "cli/view_options.h"
#include "report/annotate/hot_functions.h"
#include "report/annotate/listing.h"
#include "report/format.h"

enum {
    OPTION_SYMFS = 0x2300,
    OPTION_CONTEXT,
    OPTION_FORMAT,
    OPTION_WHOLE_NAMES,
    OPTION_SHORT_NAMES,
    OPTION_STDIO,
    LARGEST_CONTEXT = 1000
};

struct annotate_options {
    const char *path, *function, *output_path, *symfs;
    const struct format *format;
    struct filter filter;
    struct range_texts range;
    bool has_input, folds, wants_whole_names, wants_short_names;
    uint64_t context;
};

static const struct argp_option option_table[] = {
    {"input", 'i', "FILE", 0, "Another way to name the file", 1},
    {.doc = "What to print:", .group = 20},
    {"symfs", OPTION_SYMFS, "DIR", 0, "Look for binaries, debug files and sources under DIR first", 0},
    {"context", OPTION_CONTEXT, "N", 0, "Print only sampled instructions, and N on each side of them", 0},
    {"whole-names", OPTION_WHOLE_NAMES, NULL, 0, "Do not shorten long names on a terminal", 0},
    {"short-names", OPTION_SHORT_NAMES, NULL, 0, "Shorten long names even in a pipe or a file", 0},
    {"format", OPTION_FORMAT, "FORMAT", 0, "table (default) or json", 0},
    {"output", 'o', "FILE", 0, "Write to FILE; without --format, its extension decides", 0},
    {"stdio", OPTION_STDIO, NULL, OPTION_HIDDEN, "As in perf; it changes nothing", 0},
    {0},
};

// One word alone is a function of the default file, unless it is or looks like a path.
static bool names_function(const char *word)
{
    return default_file_exists() && access(word, F_OK) != 0 && strcmp(word, "-") != 0 && !strchr(word, '/') &&
           !format_for_path(word);
}

static bool take_word(struct annotate_options *options, const char *word)
{
    const char **place = options->path ? &options->function : &options->path;
    if (*place)
        return fail_usage(
            "annotate takes one file and one function; merge files first, and quote a name that has spaces");
    *place = word;
    return true;
}

static bool choose_file(struct annotate_options *options)
{
    if (options->path && (options->has_input || options->function || !names_function(options->path)))
        return true;
    options->function = options->path;
    options->path = DEFAULT_FILE;
    return default_file_check_exists();
}

static bool finish(struct annotate_options *options)
{
    if (!choose_file(options))
        return false;
    if (!options->format && options->output_path)
        options->format = format_for_path(options->output_path);
    options->format = options->format ?: format_default();
    return options->format->print == table_print || options->format->print == json_print ||
           fail_usage(
               "annotate prints a table or json, not %s; `ktally report -o FILE.html` has annotated code",
               options->format->name);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct annotate_options *options = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->filter;
        state->child_inputs[1] = &options->filter.frames;
        state->child_inputs[2] = &options->range;
        return 0;
    case 'i':
        options->has_input = true;
        return require(take_word(options, text));
    case OPTION_SYMFS:
        return require(parse_folder("--symfs", text, &options->symfs));
    case OPTION_CONTEXT:
        options->folds = true;
        return require(parse_number("--context", text, 0, LARGEST_CONTEXT, &options->context));
    case OPTION_FORMAT:
        options->format = format_find(text);
        return require(options->format);
    case OPTION_WHOLE_NAMES:
    case OPTION_SHORT_NAMES:
        options->wants_whole_names = key == OPTION_WHOLE_NAMES;
        options->wants_short_names = key == OPTION_SHORT_NAMES;
        return 0;
    case OPTION_STDIO:
        return 0;
    case 'o':
        options->output_path = text;
        return 0;
    case ARGP_KEY_ARG:
        return require(take_word(options, text));
    case ARGP_KEY_END:
        return require(finish(options));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = option_table,
    .parser = parse_option,
    .args_doc = "[FILE] [FUNCTION]\nDIR [FUNCTION] [--since TIME] [--until TIME]",
    .doc =
        "Print a function's instructions with their samples, source lines and jump targets, or a script's "
        "lines. FUNCTION is a "
        "name, a symbol as tables print it, or a sampled address; the default is the hottest function. The "
        "samples are those of the first event. The default FILE is " DEFAULT_FILE
        ", and a folder is that of `ktally agent`."
        "\vExamples:\n"
        "  ktally annotate run.pb.gz\n"
        "  ktally annotate run.pb.gz hash_key --context 5\n"
        "  ktally annotate run.pb.gz 'memcpy<libc.so.6>' --symfs ./rootfs",
    .children = (const struct argp_child[]){{.argp = &filter_options_parser},
                                            {.argp = &frame_options_parser},
                                            {.argp = &range_options_parser},
                                            {0}},
};

static bool print_function(const struct annotate_options *options, const struct profile *profile, FILE *out)
{
    uint32_t function;
    if (!(profile->keys & KEY_BIT(KEY_IP)))
        return fail("'%s' has no code addresses; give a file that `ktally record` saved", options->path);
    if (!hot_function_find(profile, options->function, &function))
        return false;
    bool shortens_names =
        options->format->print == table_print &&
        (options->wants_short_names || (isatty(fileno(out)) && !options->wants_whole_names));
    SCOPED_ANNOTATOR struct annotator annotator = {.symfs = options->symfs, .shortens_names = shortens_names};
    SCOPED_ANNOTATION struct annotation *annotation = annotation_new(&annotator, profile, function);
    if (annotation->lacks_binary)
        return fail("%s", annotation->notes.items[0]);
    if (options->folds)
        annotation_fold(annotation, SIZE_MAX, (size_t)options->context);
    if (profile->events.count > 1)
        warning("these are the samples of %s; -e picks another event",
                profile_string(profile, profile->events.items[0].name));
    (options->format->print == json_print ? listing_print_json : listing_print)(annotation, profile, out);
    return true;
}

// Whoever names a native function wants all its samples, even if it is the loop that scripts stand in for.
static enum frame_choice frames_for(const struct annotate_options *options, const struct profile *whole)
{
    enum frame_choice frames = frames_to_show(options->filter.frames, whole);
    uint32_t function;
    bool names_native_code = frames == FRAMES_ALL && options->filter.frames == FRAMES_RECORDED &&
                             options->function && hot_function_find(whole, options->function, &function) &&
                             !profile_language(whole, profile_function(whole, function)->module);
    return names_native_code && !profile_lacks_loops(whole) ? FRAMES_NATIVE : frames;
}

static struct profile *load(const struct annotate_options *options)
{
    // The pid says in which container to look for a binary.
    SCOPED_REDUCTION struct reduction reduction =
        reduction_for(CODE_KEYS | KEY_BIT(KEY_PID), &options->filter);
    struct saved_request request = {.reduction = &reduction};
    return parse_relative_range(options->range.since, options->range.until, clock_ns(CLOCK_REALTIME),
                                &request.range)
               ? saved_input_read(&options->path, 1, &request)
               : NULL;
}

static bool annotate(const struct annotate_options *options)
{
    SCOPED_OUTPUT struct output *output = output_open(options->output_path);
    SCOPED_PROFILE struct profile *whole = output ? load(options) : NULL;
    if (!whole || !frames_check_for_profile(options->filter.frames, whole))
        return false;
    struct filter filter = options->filter;
    filter.frames = frames_for(options, whole);
    SCOPED_PROFILE struct profile *profile =
        filter_is_empty(&filter) ? TAKE(whole) : filter_apply(&filter, whole);
    return profile && print_function(options, profile, output_stream(output)) && output_commit(output);
}

static int run(int argc, char **argv)
{
    struct annotate_options options = {0};
    parse_arguments(&parser, argc, argv, &options);
    int status = annotate(&options) ? EXIT_SUCCESS : error_report();
    filter_free(&options.filter);
    return status;
}

COMMAND("annotate", "Print a function's instructions with their samples", run);
