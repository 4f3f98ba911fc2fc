#include <unistd.h>

#include "tests/support/live.h"

static void remove_file(void *path)
{
    unlink(path);
}

DEFINE_TEST(node_names_its_compiled_functions)
{
    const char *script =
        "function churn(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }"
        "console.error('pid', process.pid); while (process.cpuUsage().user < 800e3) churn(3e6);";
    // node also leaves a log in its working folder.
    struct process *ktally =
        run("env", "-C", temp_folder(), ktally_path(), "--format", "json", "-u", "--by", "func", "--", "node",
            "--perf-basic-prof", "--no-turbo-inlining", "-e", script);
    const char *pid = strstr(ktally->err, "pid ");
    check(pid);
    defer(remove_file, text("/tmp/perf-%ld.map", strtol(pid + strlen("pid "), NULL, 10)));
    json_t *report = report_of(ktally);
    assert_share(report, 60, 100, "module", "[jit]", "func", "*churn*");
}

DEFINE_TEST(the_compiler_has_demangled_names_and_libc_its_private_ones)
{
    const char *source = temp_path("source.cc");
    write_text(source, "#include <regex>\nbool matches(const char *text) { return std::regex_match(text, "
                       "std::regex(text)); }\n");
    json_t *report = profile_json("-u", "--by", "func", "--", "g++", "-fsyntax-only", source);
    assert_share(report, 20, 100, "module", "*/cc1plus", "func", "*(*)*");
    assert_count(report, 0, 0, "func", "_Z*");
    assert_count(report, 1, 100000, "module", "*/libc.so.6", "func", "_int_*");
}

RUN_TESTS(TEST(node_names_its_compiled_functions),
          TEST(the_compiler_has_demangled_names_and_libc_its_private_ones))
