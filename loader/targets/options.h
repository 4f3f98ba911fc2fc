// What to measure, as the command line said it.
#pragma once

#include "base/parse.h"
#include "base/string_list.h"
#include "maps/filter.h"

struct field_request;

struct where_filter {
    struct field_request *fields; // gets those that are tested; NULL if there are none to be had
    const char *why_no_fields;    // the error for naming one, in a command that reads none
    struct where_program program;
    string_list cgroups; // the paths that WHERE_CGROUP tests index
};

static inline bool where_filter_tests(const struct where_filter *where, enum where_field field)
{
    for (size_t i = 0; i < where->program.count; i++)
        if (where->program.tests[i].field == field)
            return true;
    return false;
}

struct target_options {
    char **command; // ends with NULL; NULL if there is none
    bool whole_system;
    number_list pids, tids;
    bool no_children;
    bool excludes_self; // for a command whose own work would feed it samples
    number_list cpus, uids;
    string_list comms, cgroups;
    bool keeps_idle;
    struct where_filter where;
};

// With -a, -p or -t, a command only says how long to measure.
static inline bool command_is_target(const struct target_options *options)
{
    return options->command && !options->whole_system && !options->pids.count && !options->tids.count;
}

static inline bool targets_include_cpu(const struct target_options *targets, unsigned cpu)
{
    return !targets->cpus.count || number_list_has(&targets->cpus, cpu);
}

static inline bool targets_name_tasks(const struct target_options *targets)
{
    return command_is_target(targets) || targets->pids.count || targets->tids.count;
}
