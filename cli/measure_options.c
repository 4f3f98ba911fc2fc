// Parses the options that say what to measure: targets, filters, events, rates and duration.
#include "cli/measure_options.h"

#include "base/error.h"
#include "cli/arguments.h"
#include "cli/perf_habits.h"
#include "loader/events/parser.h"
#include "loader/kernel/cpus.h"
#include "loader/kernel/sysctl.h"
#include "loader/targets/user.h"
#include "loader/targets/where.h"
#include "profile/profile.h"

enum {
    HIGHEST_PID = 4 << 20,
    MOST_UNWIND_MIB = 1024
};

enum {
    OPTION_NO_CHILDREN = 0x200,
    OPTION_COMM,
    OPTION_UID,
    OPTION_CGROUP,
    OPTION_IDLE,
    OPTION_WHERE,
    OPTION_CALL_GRAPH,
    OPTION_PER_TASK,
    OPTION_SLICE,
    OPTION_UNWIND_MEMORY,
};

static const struct argp_option measure_options[] = {
    {0, 0, 0, 0, "What to measure (the whole system unless a command, -p or -t is given):", 1},
    {"pid", 'p', "PID,...", 0, "Running processes, with their threads and descendants", 0},
    {"tid", 't', "TID,...", 0, "Running threads", 0},
    {"all-cpus", 'a', 0, 0, "The whole system, even with a command", 0},
    {"no-children", OPTION_NO_CHILDREN, 0, 0, "Leave out the targets' child processes", 0},
    {"duration", 'd', "DURATION", 0, "Stop after this long: 10, 1.5s, 500ms, 2m", 0},
    {"event", 'e', "EVENT,...", 0, "The events; see 'ktally list'. wall-clock includes waiting", 0},
    {0, 0, 0, 0, "Filters, applied in the kernel:", 2},
    {"cpu", 'C', "LIST", 0, "Only these CPUs: 0,2-3", 0},
    {"comm", OPTION_COMM, "NAME", 0, "Only processes or threads with this name; may be repeated", 0},
    {"uid", OPTION_UID, "USER", 0, "Only this user, by name or number; may be repeated", 0},
    {"cgroup", OPTION_CGROUP, "PATH", 0, "Only this cgroup and those below it; may be repeated", 0},
    {"user", 'u', 0, 0, "Only user code", 0},
    {"kernel", 'k', 0, 0, "Only kernel code", 0},
    {"idle", OPTION_IDLE, 0, 0, "Include the idle loop, which is otherwise left out", 0},
    {"where", OPTION_WHERE, "EXPR", 0,
     "Only where this holds: 'comm == \"redis-server\" && cpu in (0, 2..3)'. Fields: pid tid uid comm cpu "
     "cgroup ip addr weight syscall user kernel, and a probe's: 'retval < 0 || duration > 1ms'",
     0},
    {"verbose", 'v', 0, 0, "Print details, and the verifier's log if loading fails", -1},
    {0},
};

static bool add_name(const char *option, string_list *names, size_t limit, const char *name)
{
    if (!*name)
        return fail_usage("%s is empty; give it a value", option);
    if (names->count == limit)
        return fail_usage("%s may be given at most %zu times; narrow the targets another way", option, limit);
    array_push(names, copy_string(name));
    return true;
}

static bool add_user(number_list *uids, const char *name)
{
    uint64_t uid;
    if (!user_parse("--uid", name, &uid))
        return false;
    if (uids->count == MAX_UIDS)
        return fail_usage("--uid may be given at most %d times; narrow the targets another way", MAX_UIDS);
    array_push(uids, (uint32_t)uid);
    return true;
}

static bool check_targets(const struct target_options *targets)
{
    if (targets->whole_system && (targets->pids.count || targets->tids.count))
        return fail_usage("-a means the whole system, so it cannot go with -p or -t; drop one of them");
    return true;
}

static bool compile_conditions(struct measure_options *options)
{
    array_each (condition, &options->conditions)
        if (!where_add(&options->sampler.targets.where, *condition))
            return false;
    return true;
}

static error_t parse_measure_option(int key, char *argument, struct argp_state *state)
{
    struct measure_options *options = state->input;
    struct sampler_options *sampler = &options->sampler;
    struct target_options *targets = &sampler->targets;
    switch (key) {
    case ARGP_KEY_INIT:
        sampler->fields.events = &sampler->events;
        targets->where.fields = &sampler->fields;
        return 0;
    case 'p':
        return require(parse_number_list("-p", argument, 1, HIGHEST_PID, false, &targets->pids));
    case 't':
        return require(parse_number_list("-t", argument, 1, HIGHEST_PID, false, &targets->tids));
    case 'C':
        return require(parse_number_list("-C", argument, 0, HIGHEST_CPU, true, &targets->cpus));
    case 'd':
        return require(parse_duration("-d", argument, &options->duration_ns));
    case 'e':
        return require(event_list_parse(&sampler->events, argument));
    case OPTION_COMM:
        return require(add_name("--comm", &targets->comms, MAX_COMMS, argument));
    case OPTION_CGROUP:
        return require(add_name("--cgroup", &targets->cgroups, MAX_CGROUPS, argument));
    case OPTION_WHERE:
        array_push(&options->conditions, argument);
        return 0;
    case OPTION_UID:
        return require(add_user(&targets->uids, argument));
    case 'a':
        targets->whole_system = true;
        return 0;
    case OPTION_NO_CHILDREN:
        targets->no_children = true;
        return 0;
    case OPTION_IDLE:
        targets->keeps_idle = true;
        return 0;
    case 'u':
    case 'k':
        sampler->levels |= key == 'u' ? LEVEL_USER : LEVEL_KERNEL;
        return 0;
    case 'v':
        sampler->verbose = true;
        return 0;
    case ARGP_KEY_ARG:
        require(state->quoted || check_not_perf_subcommand(argument));
        targets->command = state->argv + state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        return require(check_targets(targets) && compile_conditions(options));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp measure_options_parser = {.options = measure_options, .parser = parse_measure_option};

static const struct argp_option sampling_options[] = {
    {0, 0, 0, 0, "How to sample:", 3},
    {"freq", 'F', "HZ", 0, "Samples per second on each CPU, or max", 0},
    {"count", 'c', "PERIOD", 0, "One sample for this many events", 0},
    {0, 'g', 0, 0, "Record call stacks", 0},
    {"call-graph", OPTION_CALL_GRAPH, "MODE", OPTION_ARG_OPTIONAL, "The same as -g, with perf's dwarf or fp",
     0},
    {"unwind-memory", OPTION_UNWIND_MEMORY, "MIB", 0,
     "Kernel memory for the unwind tables of -g (default: 16)", 0},
    {"per-task", OPTION_PER_TASK, 0, 0, "Bind the events to the target's tasks instead of the CPUs", 0},
    {"slice", OPTION_SLICE, "DURATION", 0, "The step of --by time (default: 1s)", 0},
    {0},
};

static bool parse_frequency(const char *text, uint64_t *frequency)
{
    *frequency = strcasecmp(text, "max") == 0 ? sysctl_highest_sample_rate() : 0;
    return *frequency || parse_number("-F", text, 1, INT64_MAX, frequency) ||
           fail_usage("-F: '%s' is not valid; give a whole number of samples a second, such as 99, or max",
                      text);
}

static error_t parse_sampling_option(int key, char *argument, struct argp_state *state)
{
    struct sampler_options *options = &((struct measure_options *)state->input)->sampler;
    switch (key) {
    case 'F':
        return require(parse_frequency(argument, &options->frequency));
    case 'c':
        return require(parse_number("-c", argument, 1, INT64_MAX, &options->period));
    case OPTION_SLICE:
        return require(parse_duration("--slice", argument, &options->slice_ns));
    case OPTION_UNWIND_MEMORY:
        require(parse_number("--unwind-memory", argument, 1, MOST_UNWIND_MIB, &options->unwind_bytes));
        options->unwind_bytes <<= 20;
        return 0;
    case OPTION_CALL_GRAPH:
        if (!argument && state->next < state->argc && is_call_graph_mode(state->argv[state->next]))
            argument = state->argv[state->next++];
        options->with_stacks = true;
        return require(!argument || check_call_graph_mode(argument));
    case 'g':
        options->with_stacks = true;
        return 0;
    case OPTION_PER_TASK:
        options->per_task = true;
        return 0;
    case ARGP_KEY_END:
        return require(!options->frequency || !options->period ||
                       fail_usage("-F and -c both set the rate; give one of them"));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp sampling_options_parser = {.options = sampling_options, .parser = parse_sampling_option};

bool measures_waits(const struct sampler_options *sampler)
{
    array_each (event, &sampler->events)
        if (event_has_waits(event))
            return true;
    return false;
}

void measure_options_free(struct measure_options *options)
{
    struct target_options *targets = &options->sampler.targets;
    array_free(&targets->pids);
    array_free(&targets->tids);
    array_free(&targets->cpus);
    array_free(&targets->uids);
    string_list_free(&targets->comms);
    string_list_free(&targets->cgroups);
    string_list_free(&targets->where.cgroups);
    array_free(&options->conditions);
    field_request_free(&options->sampler.fields);
    event_list_free(&options->sampler.events);
}
