// Tells which kind of event a name means, and hands it to the file that encodes that kind. The cheap kinds
// come first, so that the usual names need neither tracefs nor libpfm4.
#include "loader/events/parser.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <inttypes.h>

#include "base/error.h"
#include "base/read_trouble.h"
#include "loader/events/breakpoint.h"
#include "loader/events/catalog.h"
#include "loader/events/generic.h"
#include "loader/events/kprobe.h"
#include "loader/events/model.h"
#include "loader/events/modifiers.h"
#include "loader/events/open.h"
#include "loader/events/syntax.h"
#include "loader/events/sysfs.h"
#include "loader/events/tracepoint.h"
#include "loader/events/uprobe.h"
#include "loader/events/usdt.h"

enum {
    LONGEST_EVENT = 4096,
    MOST_EVENTS = 256
};

struct parser {
    event_list *events;
    pmu_list pmus;
    string_list words; // of the event in hand
    bool machine_is_at_fault;
};

static struct event *new_event(struct parser *parser)
{
    return array_extend(parser->events, 1);
}

static bool is_plain(const char *name)
{
    struct generic_event generic;
    __u64 config;
    return generic_event_find(name, &generic) || raw_event_code(name, &config);
}

static struct event *add_plain(struct parser *parser, const char *name)
{
    struct event *event = new_event(parser);
    struct generic_event generic;
    struct perf_event_attr raw = {.type = PERF_TYPE_RAW};
    if (generic_event_find(name, &generic)) {
        generic_event_encode(event, &parser->pmus, &generic);
        event->alias = strcasecmp(name, generic.name) == 0 ? NULL : generic.alias;
    } else {
        raw_event_code(name, &raw.config);
        event->name = format_string("r%llx", raw.config);
        event_add_for_all_cores(event, &parser->pmus, raw);
    }
    return event;
}

// PMU/TERMS/MODIFIERS, or perf's EVENT/period=N/MODIFIERS.
static bool add_with_terms(struct parser *parser)
{
    SCOPED_MEMORY char *copy = copy_string(parser->words.items[0]);
    char *rest = copy;
    const char *name = strsep(&rest, "/");
    SCOPED_STRINGS string_list terms = {0}, letters = {0};
    names_split(&terms, strsep(&rest, "/"), ",");
    names_split(&letters, rest, " ");
    bool is_event = is_plain(name);
    struct event *event = is_event ? add_plain(parser, name) : new_event(parser);
    return (is_event ? event_apply_modifiers(event, &terms, 0)
                     : sysfs_event_encode(event, &parser->pmus, name, &terms)) &&
           event_apply_modifiers(event, &letters, 0) && event_apply_modifiers(event, &parser->words, 1);
}

static bool add_named_in_sysfs(struct parser *parser, const char *owner)
{
    struct event *event = new_event(parser);
    string_list term = {.items = parser->words.items, .count = 1};
    return sysfs_event_encode(event, &parser->pmus, owner, &term) &&
           event_apply_modifiers(event, &parser->words, 1);
}

static bool add_uprobe(struct parser *parser)
{
    char **words = parser->words.items;
    if (parser->words.count < 2)
        return fail_usage(
            "this is neither FILE:FUNCTION nor PMU/TERMS/; add the function or the closing slash");
    struct event *event = new_event(parser);
    return uprobe_encode(event, &parser->pmus, words[0], words[1]) &&
           event_apply_modifiers(event, &parser->words, 2);
}

static bool add_tracepoints(struct parser *parser, const string_list *names)
{
    if (names->count > MOST_EVENTS)
        return fail_usage(
            "%zu tracepoints match; narrow the pattern%s", names->count,
            strstr(names->items[0], "syscalls:")
                ? ", or for all system calls by name give -e raw_syscalls:sys_enter --by syscall"
                : "");
    array_each (name, names) {
        struct event *event = new_event(parser);
        if (!tracepoint_encode(event, *name) || !event_apply_modifiers(event, &parser->words, 2))
            return false;
    }
    return true;
}

static bool check_match_count(const string_list *names)
{
    return names->count <= MOST_EVENTS || fail_usage("%zu probes match; narrow the pattern", names->count);
}

// kprobe:FUNCTION
static bool add_kprobes(struct parser *parser)
{
    const struct pmu *pmu = kprobe_pmu(&parser->pmus);
    parser->machine_is_at_fault = !pmu;
    SCOPED_STRINGS string_list names = {0};
    if (!pmu || !kprobes_find(parser->words.items[1], &names) || !check_match_count(&names))
        return false;
    array_each (name, &names) {
        struct event *event = new_event(parser);
        kprobe_encode(event, pmu, *name);
        if (!event_apply_modifiers(event, &parser->words, 2))
            return false;
    }
    return true;
}

// usdt:FILE:[PROVIDER:]NAME
static bool add_usdt(struct parser *parser)
{
    SCOPED(usdt_file_close) struct usdt_file file = {0};
    SCOPED_STRINGS string_list names = {0};
    size_t first_modifier;
    if (!usdt_find(&file, &parser->words, &names, &first_modifier) || !check_match_count(&names))
        return false;
    array_each (name, &names) {
        struct event *event = new_event(parser);
        if (!usdt_encode(event, &parser->pmus, &file, *name) ||
            !event_apply_modifiers(event, &parser->words, first_modifier))
            return false;
    }
    return true;
}

static bool refuse_unknown(const char *typed, const string_list *choices, const char *pattern)
{
    SCOPED_MEMORY char *listing = format_string(*pattern ? "'ktally list %s:'" : "'ktally list%s'", pattern);
    SCOPED_MEMORY char *advice = names_advice(choices, typed, listing);
    return fail_usage("unknown event; %s", advice);
}

// Explains a name of two words whose first is not a tracepoint system, an event or a file.
static bool refuse_pair(struct parser *parser, const char *pair, const string_list *tracepoints)
{
    const char *head = parser->words.items[0];
    SCOPED_STRINGS string_list events = {0};
    event_catalog_names(&parser->pmus, &events);
    const char *nearest = names_nearest(tracepoints, pair) ?: names_nearest(&events, head);
    SCOPED_MEMORY char *guess = nearest ? format_string("did you mean '%s'? If not, ", nearest) : NULL;
    return fail_usage("'%s' is no event, tracepoint system, program or library; %sgive a file's path, or see "
                      "'ktally list'",
                      head, guess ?: "");
}

// A single word may be a tracepoint without its system, a system call, or a function of the C library.
static bool refuse_word(struct parser *parser, const char *word)
{
    SCOPED_STRINGS string_list choices = {0}, tracepoints = {0};
    SCOPED_MEMORY char *in_any_system = format_string("*:%s", word);
    SCOPED_MEMORY char *call = format_string("syscalls:sys_enter_%s", word);
    tracepoints_list(&tracepoints);
    tracepoints_match(&tracepoints, in_any_system, &choices);
    tracepoints_match(&tracepoints, call, &choices);
    void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
    if (libc && dlsym(libc, word))
        array_push(&choices, format_string("libc:%s", word));
    if (!choices.count)
        event_catalog_names(&parser->pmus, &choices);
    return refuse_unknown(word, &choices, "");
}

// SYSTEM:TRACEPOINT, EVENT:UMASK or FILE:FUNCTION.
static bool add_pair(struct parser *parser)
{
    char **words = parser->words.items;
    SCOPED_MEMORY char *pair = format_string("%s:%s", words[0], words[1]);
    SCOPED_STRINGS string_list choices = {0}, matches = {0};
    SCOPED_MEMORY char *no_tracefs = tracepoints_list(&choices) ? NULL : copy_string(error_message());
    tracepoints_match(&choices, pair, &matches);
    if (matches.count)
        return add_tracepoints(parser, &matches);
    if (model_event_exists(words[0]))
        return model_event_encode(new_event(parser), &parser->pmus, &parser->words);
    SCOPED_MEMORY char *file = uprobe_find_file(words[0]);
    if (file)
        return add_uprobe(parser);
    parser->machine_is_at_fault = no_tracefs;
    if (no_tracefs)
        return fail("%s", no_tracefs);
    SCOPED_MEMORY char *system = format_string("%s:*", words[0]);
    tracepoints_match(&choices, system, &matches);
    if (matches.count)
        return refuse_unknown(pair, &matches, words[0]);
    return refuse_pair(parser, pair, &choices);
}

// bpftrace's users write the kind of probe first.
static bool take_prefix(string_list *words, const char *prefixes)
{
    if (words->count < 3 || !word_is_among(words->items[0], prefixes))
        return false;
    free(words->items[0]);
    memmove(words->items, words->items + 1, --words->count * sizeof *words->items);
    return true;
}

// Other tools have kinds of probe for returns, which ktally reaches through fields.
static bool refuse_foreign_kind(const string_list *words)
{
    const char *kind = words->items[0];
    bool is_user = word_is_among(kind, "uretprobe ur");
    SCOPED_MEMORY char *entry =
        is_user ? format_string("%s:%s", words->items[1], words->count > 2 ? words->items[2] : "FUNCTION")
                : format_string("kprobe:%s", words->items[words->count - 1]);
    if (word_is_among(kind, "fentry kfunc"))
        return fail_usage("ktally probes the kernel's functions with kprobes; write -e %s", entry);
    return fail_usage(
        "to probe a return, name retval or duration; write -e %s --by retval, or --hist duration", entry);
}

static bool add_by_kind(struct parser *parser)
{
    string_list *words = &parser->words;
    if (words_name_usdt(words))
        return add_usdt(parser);
    if (words_name_kprobe(words))
        return add_kprobes(parser);
    if (take_prefix(words, "uprobe u"))
        return add_uprobe(parser);
    if (take_prefix(words, "tracepoint t"))
        return add_pair(parser);
    const char *head = words->items[0];
    if (words->count > 1 && word_is_among(head, "kretprobe kr uretprobe ur fentry fexit kfunc kretfunc"))
        return refuse_foreign_kind(words);
    if (is_plain(head))
        return event_apply_modifiers(add_plain(parser, head), words, 1);
    if (strcasecmp(head, "mem") == 0)
        return breakpoint_encode(new_event(parser), words);
    if (strchr(head, '/')) {
        bool names_function =
            words->count > 1 && (!is_event_modifier(words->items[1]) || access(head, F_OK) == 0);
        bool is_file = names_function && head[strlen(head) - 1] != '/';
        return event_word_has_terms(head) && !is_file ? add_with_terms(parser) : add_uprobe(parser);
    }
    if (strstr(head, "::"))
        return model_event_encode(new_event(parser), &parser->pmus, words);
    if (words->count > 1 && !is_event_modifier(words->items[1]))
        return add_pair(parser);
    const char *owner = sysfs_event_owner(&parser->pmus, head);
    if (owner)
        return add_named_in_sysfs(parser, owner);
    if (model_event_exists(head))
        return model_event_encode(new_event(parser), &parser->pmus, words);
    return refuse_word(parser, head);
}

static enum event_kind kind_of(const struct event *event)
{
    const struct perf_event_attr *attr = &event->encodings.items[0].attr;
    switch (attr->type) {
    case PERF_TYPE_SOFTWARE:
        return attr->config <= PERF_COUNT_SW_TASK_CLOCK ? EVENT_CLOCK : EVENT_SOFTWARE;
    case PERF_TYPE_TRACEPOINT:
        return EVENT_TRACEPOINT;
    case PERF_TYPE_BREAKPOINT:
        return EVENT_BREAKPOINT;
    default:
        return event->probe_path ? EVENT_UPROBE : event->kernel_name ? EVENT_KPROBE : EVENT_HARDWARE;
    }
}

// If an event is given twice at different rates, the second gets its rate added to its name.
static void distinguish(struct event *event, const event_list *events)
{
    bool is_taken = false;
    for (const struct event *other = events->items; other < event; other++)
        is_taken |= strcmp(other->name, event->name) == 0;
    if (is_taken && (event->period || event->frequency)) {
        SCOPED_MEMORY char *bare = event->name;
        event->name = format_string("%s:%s=%" PRIu64, bare, event->period ? "period" : "freq",
                                    event->period ?: event->frequency);
    }
}

static void infer_from_encoding(struct parser *parser, struct event *event)
{
    uint64_t config = event->encodings.items[0].attr.config;
    event->kind = kind_of(event);
    bool is_fault = event->kind == EVENT_SOFTWARE &&
                    (config == PERF_COUNT_SW_PAGE_FAULTS || config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                     config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
    sysfs_event_find_leaders(event, &parser->pmus);
    event->has_data_source = sysfs_event_samples_memory(event, &parser->pmus);
    event->has_data_address = is_fault || event->kind == EVENT_BREAKPOINT || event->has_data_source;
    event->has_branch_records = event->kind == EVENT_HARDWARE;
}

static bool settle(struct parser *parser, struct event *event)
{
    if (!event_has_waits(event))
        infer_from_encoding(parser, event);
    if (!event_settle_modifiers(event))
        return false;
    distinguish(event, parser->events);
    return true;
}

static bool add_text(struct parser *parser, const char *text)
{
    if (!*text)
        return fail_usage("the name is empty; see 'ktally list'");
    if (*text == '{')
        return fail_usage("ktally does not group events; list them without braces");
    if (strlen(text) > LONGEST_EVENT || parser->events->count >= MOST_EVENTS)
        return fail_usage("the limits are %d events of %d bytes each; give fewer or shorter ones",
                          MOST_EVENTS, LONGEST_EVENT);
    string_list_free(&parser->words);
    event_text_split(text, &parser->words);
    size_t first = parser->events->count;
    if (!add_by_kind(parser))
        return false;
    for (size_t i = first; i < parser->events->count; i++)
        if (!settle(parser, &parser->events->items[i]))
            return false;
    return true;
}

// A probe that was found in part of a file would miss some of its sites or fields.
static bool add_from_whole_files(struct parser *parser, const char *text)
{
    require_reads();
    bool is_added = add_text(parser, text), is_whole = all_were_read();
    parser->machine_is_at_fault |= !is_whole;
    return is_added && is_whole;
}

bool event_list_parse_foreign(event_list *events, const char *text)
{
    struct parser parser = {.events = events, .pmus = pmus_read()};
    size_t count_before = events->count;
    bool parsed;
    do {
        size_t length = event_text_length(text);
        SCOPED_MEMORY char *one = copy_trimmed(text, length);
        parsed = add_from_whole_files(&parser, one) ||
                 (parser.machine_is_at_fault ? fail : fail_usage)("'%.200s': %s", one, error_message());
        text += length + (text[length] == ',');
    } while (parsed && text[strspn(text, " \t\r\n")]);
    if (!parsed)
        event_list_truncate(events, count_before);
    pmus_free(&parser.pmus);
    string_list_free(&parser.words);
    return parsed;
}

bool event_list_parse(event_list *events, const char *text)
{
    size_t count_before = events->count;
    if (!event_list_parse_foreign(events, text))
        return false;
    array_each (event, events) {
        if (event->is_foreign) {
            fail_usage("%s belongs to a PMU that this machine lacks; see 'ktally list'", event->name);
            event_list_truncate(events, count_before);
            return false;
        }
    }
    return true;
}

void event_list_add_default(event_list *events)
{
    size_t count_before = events->count;
    if (event_list_parse(events, "cycles") && event_can_sample(&events->items[count_before]))
        return;
    event_list_truncate(events, count_before);
    event_list_parse(events, "cpu-clock");
}
