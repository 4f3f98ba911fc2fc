// Fails each step of the commands that read saved profiles, folders of windows, text and ClickHouse.
#include <sys/stat.h>

#include "tests/faults/known_stacks.h"
#include "tests/support/clickhouse.h"

// Each of these is a test of its own, which leaves out no site.
#define DEFINE_SCENARIO(name, arguments_, ...)                                                               \
    static const char *const *name##_arguments(void)                                                         \
    {                                                                                                        \
        return join_args(arguments_, ARGS(NULL));                                                            \
    }                                                                                                        \
    DEFINE_TEST(name##_survives_each_fault)                                                                  \
    {                                                                                                        \
        fail_each_step(&(struct scenario){__VA_ARGS__, .arguments = name##_arguments}, NULL);                \
    }
#define SCENARIO(name) TEST(name##_survives_each_fault)

static const char *shared, *server_url;

static const char *copy_in(const char *path, const char *name)
{
    copy_program(path, name);
    return name;
}

static const char *input(unsigned seed)
{
    return copy_in(saved(random_profile(seed, true)), text("%u.pb.gz", seed));
}

static const char *probe_input(void)
{
    struct profile *profile = probe_profile("libc:write", "arg0", "arg2", "arg2");
    add_hits(profile, "main;serve", "comm=server,arg0=1", 100, 7);
    add_hits(profile, "main;log", "comm=server,arg0=2", 5000, 3);
    return copy_in(saved(profile), "probe.pb.gz");
}

static const char *folded_input(void)
{
    write_text("in.folded", "main;serve;parse 7\nmain;serve 3\nmain;log 2\n");
    return "in.folded";
}

static void find_perf_text(void)
{
    shared = defer(free, realpath("tests/fixtures/perf-script/chains.txt", NULL));
    check(shared);
}

static void record_touches(void)
{
    shared = temp_path(RECORDING);
    run_ok(ktally_path(), "record", "-g", EVERY_FAULT, "--by", "time", "--slice", "1ms", "-o", shared, "--",
           TOUCHING, "trickle", "100");
}

static void make_script_profile(void)
{
    const char *script = temp_path("shop.py");
    write_text(script, "def serve():\n    parse()\n    return 1\n");
    struct profile *profile = test_profile("cpu-clock", true);
    add_samples(profile, text("main;serve~1+1@%s", script), "comm=server", 9);
    shared = saved(profile);
}

static void fill_folder(void)
{
    shared = temp_folder();
    for (unsigned window = 0; window < 4; window++)
        add_window(shared, random_profile(window, true), "web1", 600 - 10 * window);
}

static void fill_server(void)
{
    fill_folder();
    server_url = start_server(new_server())->url;
    ship_folder(server_url, shared);
}

static const char *credentials(void)
{
    write_text("credentials", "reader:" TEST_PASSWORD);
    check(chmod("credentials", 0600) == 0);
    return "credentials";
}

#define LEFT_OUT_WINDOWS ARGS("left out", "time is in seconds from")
#define UNREAD_CODE ARGS(READ_WARNING, "libcapstone")

DEFINE_SCENARIO(table,
                ARGS("report", input(1), "--by", "func,comm", "--focus", "ha.h|parse", "-o", "out.txt"),
                .output = "out.txt")
DEFINE_SCENARIO(json, ARGS("report", input(1), "--by", "line,mem", "-o", "out.json"), .output = "out.json")
DEFINE_SCENARIO(tree, ARGS("report", input(1), "--tree"), .kind = PRINTS, .has_log = true)
DEFINE_SCENARIO(page, ARGS("report", input(1), "--no-annotate", "-o", "out.html"), .output = "out.html")
DEFINE_SCENARIO(distribution, ARGS("report", probe_input(), "--by", "arg0", "--format", "csv"),
                .kind = PRINTS, .has_log = true)
DEFINE_SCENARIO(merge, ARGS("merge", input(1), input(2), "-o", "out.pb.gz"), .output = "out.pb.gz")
DEFINE_SCENARIO(diff, ARGS("diff", input(1), input(2), "-o", "out.json"), .output = "out.json")
DEFINE_SCENARIO(diff_page, ARGS("diff", input(1), input(2), "-o", "out.html"), .output = "out.html")
DEFINE_SCENARIO(flame_graph, ARGS("report", folded_input(), "-o", "out.svg"), .output = "out.svg")
DEFINE_SCENARIO(perf_text, ARGS("report", shared, "--format", "folded"), .kind = PRINTS, .has_log = true,
                .set_up = find_perf_text)
DEFINE_SCENARIO(timeline, ARGS("report", shared, "--by", "time,func", "--since", "+1ms", "--until", "+1h"),
                .kind = PRINTS, .has_log = true, .set_up = record_touches)
DEFINE_SCENARIO(annotate, ARGS("annotate", shared, "trickle"), .kind = PRINTS, .has_log = true,
                .set_up = record_touches, .admissions = UNREAD_CODE)
DEFINE_SCENARIO(annotate_script, ARGS("annotate", shared, "serve"), .kind = PRINTS, .has_log = true,
                .set_up = make_script_profile, .admissions = UNREAD_CODE)
DEFINE_SCENARIO(annotated_page, ARGS("report", shared, "--focus", "^trickle$", "-o", "out.html"),
                .output = "out.html", .set_up = record_touches, .admissions = UNREAD_CODE)
DEFINE_SCENARIO(folder, ARGS("report", shared, "--by", "time,func", "--slice", "20s"), .kind = PRINTS,
                .has_log = true, .set_up = fill_folder, .admissions = LEFT_OUT_WINDOWS)
DEFINE_SCENARIO(fleet,
                ARGS("fleet", "--clickhouse", server_url, "--clickhouse-credentials", credentials(), "-e",
                     "cycles", "--by", "func,comm", "-o", "out.json"),
                .output = "out.json", .set_up = fill_server)

RUN_TESTS(SCENARIO(table), SCENARIO(json), SCENARIO(tree), SCENARIO(page), SCENARIO(distribution),
          SCENARIO(merge), SCENARIO(diff), SCENARIO(diff_page), SCENARIO(flame_graph), SCENARIO(perf_text),
          SCENARIO(timeline), SCENARIO(annotate), SCENARIO(annotate_script), SCENARIO(annotated_page),
          SCENARIO(folder), SCENARIO(fleet))
