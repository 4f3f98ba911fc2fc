// Scenarios that record the frames of each language. For each line of its input, a script makes one system
// call in inner(), and answers with a dot.
#include <bpf/bpf.h>
#include <glob.h>
#include <signal.h>
#include <sys/mman.h>

#include "base/small_file.h"
#include "maps/source.h"
#include "tests/faults/known_stacks.h"
#include "tests/faults/scenarios/scenarios.h"
#include "tests/support/python.h"

#define RECORD_CALLS(name) "record", "-g", "-o", RECORDING, "-e", text("syscalls:sys_enter_%s", name), "--"

enum {
    QUIET_LOOKS = 3,
    LAST_CALLS = 3
};

static unsigned calls;

static void ask_for_call(struct trial *trial)
{
    signal(SIGPIPE, SIG_IGN);
    calls += write(trial->ktally->in_fd, "\n", 1) == 1;
    // The command's output goes wherever ktally's does.
    WHILE_RUNNING_AWAIT(trial, strlen(read_descriptor(trial->ktally->out_fd, NULL)) >= calls);
}

static bool is_quiet(const struct trial *trial)
{
    glob_t threads;
    bool all_sleep = glob(text("/proc/%d/task/*/stat", trial->ktally->pid), 0, NULL, &threads) == 0;
    for (size_t i = 0; all_sleep && i < threads.gl_pathc; i++) {
        SCOPED_MEMORY char *status = small_file_read("%s", threads.gl_pathv[i]);
        all_sleep = status && strstr(status, ") S ");
    }
    globfree(&threads);
    return all_sleep && !trial->record->is_rehearsing;
}

static bool has_runtime(const struct trial *trial)
{
    SCOPED_FD int map = bpf_map_get_fd_by_id(trial->record->sources_map_id);
    struct source_table *sources = mmap(NULL, sizeof *sources, PROT_READ, MAP_SHARED, map, 0);
    if (sources == MAP_FAILED)
        return false;
    bool has_one = false;
    for (size_t slot = 0; slot < SOURCE_SLOTS; slot++)
        has_one |= sources->slots[slot].runtime != 0;
    munmap(sources, sizeof *sources);
    return has_one;
}

// The last calls are made once ktally has recognised the runtime, or met its fault, and has nothing more to
// do.
static void ask_for_calls(struct trial *trial)
{
    ask_for_call(trial);
    while (!trial->record->has_failed && !has_runtime(trial) && goes_on(trial))
        if (is_quiet(trial))
            ask_for_call(trial);
    for (unsigned looks = 0; looks < QUIET_LOOKS && goes_on(trial);)
        looks = is_quiet(trial) ? looks + 1 : 0;
    for (unsigned i = 0; i < LAST_CALLS; i++)
        ask_for_call(trial);
    cleanup_fd(&trial->ktally->in_fd);
}

static const char *judge_calls(const struct trial *trial, const char *const *functions)
{
    return judge_recording(trial, (struct known_stacks){functions, calls, calls, .is_script = true});
}

#define SCRIPT_SCENARIO(language, ...)                                                                       \
    static const char *judge_##language(const struct trial *trial)                                           \
    {                                                                                                        \
        return judge_calls(trial, ARGS(__VA_ARGS__));                                                        \
    }                                                                                                        \
    const struct scenario language##_scenario = {RECORDING, .arguments = record_##language,                  \
                                                 .attend = ask_for_calls, .judge = judge_##language}

static const char *const *record_python(void)
{
    write_text("shop.py", "import os\n"
                          "def inner():\n    os.chdir('/')\n"
                          "def outer():\n    inner()\n"
                          "while os.read(0, 1):\n    outer()\n    os.write(1, b'.')\n");
    return ARGUMENTS(RECORD_CALLS("chdir"), tested_python(), "-S", "shop.py");
}
SCRIPT_SCENARIO(python, "inner", "outer", "<module>");

static const char *const *record_php(void)
{
    write_text("shop.php", "<?php\n"
                           "function inner() { chdir('/'); }\n"
                           "function outer() { inner(); }\n"
                           "while (fgets(STDIN)) { outer(); echo '.'; }\n");
    return ARGUMENTS(RECORD_CALLS("chdir"), "php", "-n", "shop.php");
}
SCRIPT_SCENARIO(php, "inner", "outer", "<main>");

static const char *const *record_ruby(void)
{
    write_text("shop.rb", "def inner = Dir.chdir('/')\n"
                          "def outer = inner\n"
                          "while $stdin.gets do outer; $stdout.syswrite('.') end\n");
    return ARGUMENTS(RECORD_CALLS("chdir"), "ruby", "--disable-gems", "shop.rb");
}
SCRIPT_SCENARIO(ruby, "Object#inner", "Object#outer", "<main>");

static const char *const *record_node(void)
{
    write_text("shop.js", "const fs = require('fs');\n"
                          "function inner() { process.chdir('/'); }\n"
                          "function outer() { inner(); }\n"
                          "while (fs.readSync(0, Buffer.alloc(1))) { outer(); fs.writeSync(1, '.'); }\n");
    return ARGUMENTS(RECORD_CALLS("chdir"), "node", "shop.js");
}
SCRIPT_SCENARIO(node, "inner", "outer", "<module>");

static const char *const *record_java(void)
{
    return ARGUMENTS(RECORD_CALLS("fsync"), "java", "-Xint", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp",
                     build_path("tests/faults/scenarios"), "Shop");
}
SCRIPT_SCENARIO(java, "Shop.inner()", "Shop.outer()", "Shop.main(String[])");
