// Runs a command of ktally again and again, with another step failing each time.
#pragma once

#include "tests/faults/ledger.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define EARLIER_CONTENT "what was here before\n"
#define READ_WARNING "names, lines or callers may be missing"

// Unlike those of ARGS, these arguments outlive the function that lists them.
#define ARGUMENTS(...) join_args(ARGS(__VA_ARGS__), ARGS(NULL))

// One run. Each is made by a process of its own, so a scenario may keep a run's state in static variables.
struct trial {
    const struct scenario *scenario;
    const struct run_record *record;
    struct process *ktally;
    int pidfd;
    uint64_t deadline_ns;
};

enum output_kind {
    WRITES_FILE,  // whole or not at all
    STREAMS_FILE, // which is judged after a failure too, unless it is unchanged
    FILLS_FOLDER, // which is judged after a failure too
    PRINTS        // to standard output
};

// Each run has a new working folder, in which a file `output` holds EARLIER_CONTENT. The functions that
// return text return what is wrong, or NULL. Only `arguments` must be given.
struct scenario {
    const char *output;
    enum output_kind kind;
    bool has_log;           // on standard error, before any error
    bool reads_debug_files; // Otherwise the machine's are hidden, since they are slow to read.
    // Makes what all runs share. What it defers lasts until the last has ended.
    void (*set_up)(void);
    // Writes any input files, and returns ktally's arguments.
    const char *const *(*arguments)(void);
    // Runs in ktally's process, before the exec.
    void (*enter)(void);
    // Does what a user would while ktally runs.
    void (*attend)(struct trial *trial);
    // Judges how ktally left its surroundings, however it ended.
    const char *(*judge_ending)(struct trial *trial);
    // Judges the output. Without this, it must equal that of a run in which nothing failed.
    const char *(*judge)(const struct trial *trial);
    // Without `judge`, an output that differs is still right if it or the log has one of these words.
    const char *const *admissions;
};

// Whether ktally is still running, and has not had its time yet. It pauses for a moment first.
bool goes_on(const struct trial *trial);
#define WHILE_RUNNING_AWAIT(trial, condition)                                                                \
    while (!(condition) && goes_on(trial))                                                                   \
    continue

// Fails the test unless each run either succeeds with a right result, or ends with an error and status 1 and
// changes no file. The scenarios of `earlier`, up to this one, have their sites left out. It may be NULL.
void fail_each_step(const struct scenario *scenario, const struct scenario *const *earlier);
