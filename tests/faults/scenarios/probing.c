// Scenarios that count, sum and trace calls whose number and arguments are known.
#include <inttypes.h>

#include "tests/faults/scenarios/scenarios.h"
#include "tests/support/stat.h"

#define OUTPUT "out.json"

enum {
    WRITES = 104, // of `valued writes`
    TAKES = 102,  // of `valued amounts`
    SALES = 12    // of `marked`
};

// A probe in a file of the run's own is hit by no other test.
static const char *own_copy(const char *name)
{
    const char *path = temp_path("program");
    copy_program(workload(name), path);
    return path;
}

static const char *const *count_at_intervals(void)
{
    return ARGUMENTS("stat", "-e", "syscalls:sys_enter_write,page-faults", "--by", "comm,cgroup", "-I",
                     "10ms", "-o", OUTPUT, "--", "sh", "-c", "\"$0\" writes; sleep 0.03", workload("valued"));
}

static const char *judge_writes(const struct trial *trial)
{
    const json_t *reports = parse_json_lines(read_file(OUTPUT, NULL));
    double writes = 0;
    for (size_t i = 0; i < json_array_size(reports); i++)
        writes += stat_count(json_array_get(reports, i), 0);
    return writes == WRITES || (trial->ktally->status && writes < WRITES)
               ? NULL
               : text("it counted %g writes", writes);
}

const struct scenario stat_scenario = {OUTPUT, STREAMS_FILE, .arguments = count_at_intervals,
                                       .judge = judge_writes};

static const char *const *count_repeatedly(void)
{
    return ARGUMENTS("stat", "-e", "page-faults,cpu-clock", "-r", "2", "-o", OUTPUT, "--", workload("act"),
                     "touch", "2000");
}

// Starting the program takes about 50 faults more.
static const char *judge_mean(const struct trial *trial __attribute__((unused)))
{
    const json_t *report = parse_json(read_file(OUTPUT, NULL));
    double faults = stat_count(report, 0);
    return faults >= 2000 && faults < 2500 && stat_count(report, 1) > 0
               ? NULL
               : text("it counted %g faults in %g ns", faults, stat_count(report, 1));
}

const struct scenario stat_repeats_scenario = {OUTPUT, .arguments = count_repeatedly, .judge = judge_mean};

struct known_row {
    const char *key, *value;
    uint64_t count, weight;
};

// What is lost may be missing from any row, but no row may have too much.
static const char *judge_rows(const struct trial *trial, uint64_t hits, const struct known_row *rows,
                              size_t count)
{
    const json_t *report = parse_report(read_file(OUTPUT, NULL));
    uint64_t counted = event_number(report, "counted"), lost = event_number(report, "lost");
    uint64_t missed = event_number(report, "missed");
    if (counted + lost > hits || counted + lost + missed < hits || (lost && !trial->record->has_failed))
        return text("it counted %" PRIu64 " and lost %" PRIu64 " of %" PRIu64, counted, lost, hits);
    for (const struct known_row *row = rows; row < rows + count; row++) {
        uint64_t weight = weight_where(report, row->key, row->value);
        if (counted < hits ? weight > row->weight
                           : weight != row->weight || count_where(report, row->key, row->value) != row->count)
            return text("%s %s weighs %" PRIu64, row->key, row->value, weight);
    }
    return NULL;
}

static const char *const *probe_marks(void)
{
    const char *program = own_copy("probes/marked");
    return ARGUMENTS("-e", text("usdt:%s:shop:sale", program), "--by", "arg1", "-o", OUTPUT, "--", program);
}

static const char *judge_sales(const struct trial *trial)
{
    static const struct known_row rows[] = {
        {"arg1", "-1", 1, 1}, {"arg1", "65535", 1, 1}, {"arg1", "-13", 1, 1}, {"arg1", "null", 2, 2}};
    return judge_rows(trial, SALES, rows, COUNT_OF(rows));
}

const struct scenario usdt_scenario = {OUTPUT, .arguments = probe_marks, .judge = judge_sales};

static const char *const *sum_arguments(void)
{
    const char *program = own_copy("valued");
    return ARGUMENTS("-e", text("%s:take", program), "--by", "str(arg1)", "--sum", "arg0", "--hist",
                     "duration", "--where", "retval != 0", "-o", OUTPUT, "--", program, "amounts");
}

static const char *judge_sums(const struct trial *trial)
{
    static const struct known_row rows[] = {
        {"str(arg1)", "leak", 2, 2000000}, {"str(arg1)", "odd one", 75, 3750}, {"str(arg1)", "", 25, 1300}};
    return judge_rows(trial, TAKES, rows, COUNT_OF(rows));
}

const struct scenario fields_scenario = {OUTPUT, .arguments = sum_arguments, .judge = judge_sums};

static const char *const *trace_writes(void)
{
    return ARGUMENTS("trace", "-e", "syscalls:sys_enter_write", "--fields", "comm,ip,args.count,retval", "-o",
                     OUTPUT, "--", "sh", "-c", "\"$0\" writes; sleep 0.06", workload("valued"));
}

// The workload writes 1 to 100 bytes, then 65,536 three times, and then fails to write 7.
static const char *judge_trace(const struct trial *trial)
{
    const json_t *samples = parse_json_lines(read_file(OUTPUT, NULL));
    size_t count = json_array_size(samples);
    for (size_t i = 0; i < count; i++) {
        const json_t *sample = json_array_get(samples, i);
        const char *result = row_text(sample, "retval"), *function = row_text(sample, "func");
        if (strcmp(row_text(sample, "comm"), "valued") != 0 ||
            strcmp(row_text(sample, "args.count"), *result == '-' ? "7" : result) != 0 ||
            (!strstr(function, "write") && strcmp(function, "null") != 0))
            return text("sample %zu is wrong", i);
    }
    bool is_explained = trial->ktally->status ||
                        strstr(trial->ktally->err, text("+ %zu lost", WRITES - count)) ||
                        strstr(trial->ktally->err, "missed by the kernel");
    return count == WRITES || (count < WRITES && is_explained) ? NULL : text("it printed %zu samples", count);
}

const struct scenario trace_scenario = {OUTPUT, STREAMS_FILE, .has_log = true, .arguments = trace_writes,
                                        .judge = judge_trace};
