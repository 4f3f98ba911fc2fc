// Holds each run to what is true of every command. A scenario's own judge adds what its result must be.
#include "tests/faults/verdict.h"

#include <bpf/bpf.h>
#include <dirent.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/small_file.h"
#include "loader/events/tracepoint.h"

#define TIME_TO_GO_NS (30 * NS_PER_SECOND)
#define BECOMES_TRUE(condition)                                                                              \
    ({                                                                                                       \
        uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + TIME_TO_GO_NS;                                         \
        bool is_true;                                                                                        \
        while (!(is_true = (condition)) && clock_ns(CLOCK_MONOTONIC) < end_ns)                               \
            usleep(2000);                                                                                    \
        is_true;                                                                                             \
    })

size_t count_other_files(const struct scenario *scenario)
{
    DIR *folder = opendir(".");
    check(folder);
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += strcmp(entry->d_name, scenario->output ?: "") != 0;
    closedir(folder);
    return count;
}

// ktally's orphans fall to this process. A child that ktally has waited for is no child of this one.
static const char *judge_processes(const struct run_record *record)
{
    const char *problem = NULL;
    for (unsigned i = 0; i < MIN(record->child_count, MOST_NOTED); i++) {
        if (!BECOMES_TRUE(waitpid(record->children[i], NULL, WNOHANG) != 0)) {
            kill(record->children[i], SIGKILL);
            problem = "it left a process behind";
        }
        unlink(text("/tmp/perf-%d.map", record->children[i]));
    }
    return problem;
}

static bool is_loaded(uint32_t program_id)
{
    SCOPED_FD int fd = bpf_prog_get_fd_by_id(program_id);
    return fd >= 0 || errno != ENOENT;
}

static bool is_defined(const char *probe)
{
    SCOPED_FD int root = tracefs_open_for_writing();
    check(root >= 0);
    SCOPED_MEMORY char *defined = small_file_read("/proc/self/fd/%d/dynamic_events", root);
    check(defined);
    return strstr(defined, probe);
}

static const char *judge_kernel(const struct run_record *record)
{
    for (unsigned i = 0; i < MIN(record->probe_count, MOST_NOTED); i++)
        if (is_defined(record->probes[i]))
            return "it left a probe behind";
    for (unsigned i = 0; i < MIN(record->program_count, MOST_NOTED); i++)
        if (!BECOMES_TRUE(!is_loaded(record->program_ids[i])))
            return "it left a BPF program behind";
    return NULL;
}

// The workload `act` says there that it is ready. A file that could not be read may have had a warning of its
// own.
static const char *judge_error(const struct scenario *scenario, const char *lines)
{
    size_t count = 0;
    const char *last = "";
    for (char *rest = text("%s", lines), *line; (line = strsep(&rest, "\n")) && rest;) {
        if (strstr(line, "ready=") == line || strstr(line, READ_WARNING))
            continue;
        last = line;
        count++;
    }
    const char *error = strstr(last, "ktally: ");
    if (!error || (!scenario->has_log && (error != last || count > 1)))
        return "the error is not one line of ktally's";
    return strstr(error, ": Success") || strstr(error, "(null)") ? "the error names no cause" : NULL;
}

// Where the UTF-8 locale cannot be loaded, a name's other letters are shown as bytes, which is no less true.
static void spell_out_accents(char *content, size_t *size, const char *escaped)
{
    static const char letter[] = "\xc3\xa9";
    for (char *found; (found = memmem(content, *size, escaped, strlen(escaped)));) {
        const char *rest = found + strlen(escaped);
        memmove(mempcpy(found, letter, strlen(letter)), rest, (size_t)(content + *size - rest));
        *size -= strlen(escaped) - strlen(letter);
    }
}

static bool admits_a_gap(const struct trial *trial, const char *content, const char *expected)
{
    for (const char *const *words = trial->scenario->admissions; words && *words; words++)
        if (strstr(trial->ktally->err, *words) || (strstr(content, *words) && !strstr(expected, *words)))
            return true;
    return false;
}

static const char *compare_output(const struct trial *trial, const char *expected_path)
{
    size_t size = trial->ktally->out_size, expected_size;
    char *content =
        trial->scenario->kind == PRINTS ? trial->ktally->out : read_file(trial->scenario->output, &size);
    spell_out_accents(content, &size, "\\xc3\\xa9");
    spell_out_accents(content, &size, "\\\\xc3\\\\xa9"); // in JSON
    if (trial->record->mode == RUN_UNDISTURBED)
        write_file(expected_path, content, size);
    const char *expected = read_file(expected_path, &expected_size);
    size_t same = 0;
    while (same < MIN(size, expected_size) && content[same] == expected[same])
        same++;
    if (same == MAX(size, expected_size) || admits_a_gap(trial, content, expected))
        return NULL;
    same -= MIN(same, 40);
    return text("it succeeded with '%.160s' in place of '%.160s'", content + same, expected + same);
}

static const char *judge_output(const struct trial *trial, const char *expected_path)
{
    const struct scenario *scenario = trial->scenario;
    // A library may allocate in its exit handler, when the output is in place. Only the allocator and _start
    // are then ktally's frames.
    bool was_exiting = trial->record->frame_count <= 2 && trial->record->is_allocation;
    if (trial->ktally->status == 0 || scenario->kind == FILLS_FOLDER || was_exiting)
        return scenario->judge ? scenario->judge(trial) : compare_output(trial, expected_path);
    if (scenario->kind == PRINTS || strcmp(read_file(scenario->output, NULL), EARLIER_CONTENT) == 0)
        return NULL;
    return scenario->kind == STREAMS_FILE ? scenario->judge(trial) : "it failed, and changed the file";
}

const char *judge_run(struct trial *trial, size_t files_before, const char *expected_path)
{
    const struct scenario *scenario = trial->scenario;
    const char *left = judge_processes(trial->record) ?: judge_kernel(trial->record);
    const char *ending = scenario->judge_ending ? scenario->judge_ending(trial) : NULL;
    int status = trial->ktally->status;
    if (status > trial->record->has_failed)
        return status == 128 + SIGKILL ? "it hung" : text("its exit status is %d", status);
    if (count_other_files(scenario) > files_before)
        return "it left a file behind";
    return left ?: ending ?: (status ? judge_error(scenario, trial->ktally->err) : NULL) ?: judge_output(trial, expected_path);
}
