// Scenarios that record native code, generated code and waits.
#include "base/clock.h"
#include "tests/faults/known_stacks.h"
#include "tests/faults/scenarios/scenarios.h"
#include "tests/support/stacks.h"

#define RECORD "record", "--unwind-memory", "2", "-o", RECORDING
#define FROM_START "main", "__libc_start_call_main", "__libc_start_main", "_start"

static const char *judge_touches(const struct trial *trial)
{
    return judge_recording(trial, touches);
}

static const char *const *record_touches(void)
{
    return ARGUMENTS(RECORD, "-g", EVERY_FAULT, "--", TOUCHING);
}

const struct scenario stacks_scenario = {RECORDING, .arguments = record_touches, .judge = judge_touches};
const struct scenario debug_files_scenario = {RECORDING, .arguments = record_touches, .judge = judge_touches,
                                              .reads_debug_files = true};

static const char *const *sample_touches(void)
{
    return ARGUMENTS(EVERY_FAULT, "--by", "ip,cgroup,uid,time", "-o", RECORDING, "--", TOUCHING);
}

const struct scenario flat_scenario = {RECORDING, .arguments = sample_touches, .judge = judge_touches};

static const char *const *record_large_program(void)
{
    return ARGUMENTS(RECORD, "-g", "-e", "page-faults", "-c", "1", "--", stacks_fixture("far_apart"));
}

// The function writes to a new page twice, and fetching its code may add a fault each time.
static const char *judge_pieces(const struct trial *trial)
{
    const char *const *functions =
        ARGS("under_two_callees", "overwrites", "passes_on", "based_on_kept", FROM_START);
    return judge_recording(trial, (struct known_stacks){functions, .least = 2, .most = 4});
}

const struct scenario pieces_scenario = {RECORDING, .arguments = record_large_program, .judge = judge_pieces};

static const char *const *record_generated_code(void)
{
    return ARGUMENTS(RECORD, "-g", EVERY_FAULT, "--", stacks_fixture("generated"), "calls_frameless");
}

static const char *judge_generated_code(const struct trial *trial)
{
    const char *const *functions = ARGS("frameless", "calls_frameless", "run", FROM_START);
    return judge_recording(trial, (struct known_stacks){functions, .least = 20, .most = 22});
}

const struct scenario jit_scenario = {RECORDING, .arguments = record_generated_code,
                                      .judge = judge_generated_code};

// This wait begins before the run and outlasts it, so only a pass can count it.
static const char *const *record_sleeper(void)
{
    struct process *sleeper = start(workload("act"), "wait");
    await_output(sleeper, "ready");
    AWAIT(strstr(read_file(text("/proc/%d/stat", sleeper->pid), NULL), ") S "));
    return ARGUMENTS(RECORD, "-g", "-e", "off-cpu", "-d", "50ms", "-p", text("%d", sleeper->pid));
}

static const char *judge_sleeper(const struct trial *trial)
{
    bool is_warned =
        trial->record->has_failed && strstr(trial->ktally->err, "cannot look at the waiting threads");
    return judge_recording(trial, (struct known_stacks){ARGS("perform", FROM_START),
                                                        .least = is_warned ? 0 : 45 * NS_PER_MS,
                                                        .most = UINT64_MAX, .is_time = true});
}

const struct scenario sleeper_scenario = {RECORDING, .arguments = record_sleeper, .judge = judge_sleeper};

static const char *const *record_naps(void)
{
    return ARGUMENTS(RECORD, "-g", "-e", "wall-clock", "--by", "waker", "--", workload("valued"), "naps");
}

// The naps are 80 ms in all, of which any short waits and CPU time are only sampled.
static const char *judge_naps(const struct trial *trial)
{
    const char *const *functions = ARGS("nap", "nap_twice", "naps", FROM_START, "start_thread", "clone3");
    return judge_recording(trial, (struct known_stacks){functions, .least = 40 * NS_PER_MS,
                                                        .most = UINT64_MAX, .is_time = true});
}

const struct scenario waits_scenario = {RECORDING, .arguments = record_naps, .judge = judge_naps};
