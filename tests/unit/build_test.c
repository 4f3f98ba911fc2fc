// Tests of the build: which targets turn a compiler's warning into an error, and which files lint checks.
// They run the project's Makefile in a scratch folder that holds only a few small files.
#include <unistd.h>

#include "tests/support/process.h"
#include "tests/support/test.h"

#define WARNS "int main(void)\n{\n    int idle;\n    return 0;\n}\n"

// The settings of the make that runs this test must not reach the one that it starts.
#define CLEAN_ENVIRONMENT "env", "-u", "MAKEFLAGS", "-u", "WERROR", "-u", "BUILD", "-u", "CFLAGS"
#define make_in(root, ...)                                                                                   \
    run(CLEAN_ENVIRONMENT, "make", "-s", "-C", root, "-I", checkout(), "-f",                                 \
        text("%s/Makefile", checkout()), "GENERATED=", __VA_ARGS__)

static const char *checkout(void)
{
    return defer(free, getcwd(NULL, 0));
}

static void add_file(const char *root, const char *path, const char *content)
{
    run_ok("install", "-D", "/dev/null", text("%s/%s", root, path));
    write_text(text("%s/%s", root, path), content);
}

static void assert_warning_is_optional(const char *path, const char *target)
{
    const char *root = temp_folder();
    add_file(root, path, WARNS);
    add_file(root, ".clang-tidy", "");
    assert_contains(expect_status(make_in(root, "WERROR=1", target), 2)->err, "error: unused variable");
    assert_contains(expect_status(make_in(root, target), 0)->err, "warning: unused variable");
    // The file is built by now, and lint must find its warning all the same.
    assert_contains(make_in(root, "--keep-going", "lint")->err, "error: unused variable");
}

DEFINE_TEST(a_warning_stops_only_lint_and_a_build_with_werror)
{
    assert_warning_is_optional("loader/room/warns.c", "build/loader/room/warns.o");
    assert_warning_is_optional("bpf/warns.bpf.c", "build/bpf/warns.unlinked.o");
    assert_warning_is_optional("tests/workloads/warns.c", "build/tests/workloads/warns");
}

// Runs .ci/run with a Makefile whose targets only say their names, unless `rules` has others for them.
static struct process *run_ci_with(const char *rules)
{
    const char *root = temp_folder();
    add_file(root, ".ci/run", read_file(".ci/run", NULL));
    add_file(root, "scripts/install-packages", "#!/bin/sh\n");
    add_file(root, "scripts/count-tests", "#!/bin/sh\n");
    add_file(root, "Makefile", text(".DEFAULT:\n\techo '$@ has <$(WERROR)>'\n%s", rules));
    return run(CLEAN_ENVIRONMENT, text("%s/.ci/run", root));
}

DEFINE_TEST(every_step_of_ci_has_werror)
{
    const char *steps = expect_status(run_ci_with(""), 0)->out;
    assert_contains(steps, "test has <1>");
    assert_contains(steps, "lint has <1>");
    assert_lacks(steps, "<>");
}

DEFINE_TEST(a_step_that_fails_in_the_background_fails_ci_and_is_shown_last)
{
    const char *steps = expect_status(run_ci_with("lint:\n\techo a finding >&2; false\n"), 1)->out;
    assert_contains(strstr(steps, "== all took"), "Failed step: lint\na finding\n");
}

DEFINE_TEST(lint_trusts_only_an_object_that_was_built_since_ci_began)
{
    const char *root = temp_folder();
    add_file(root, "base/warns.c", WARNS);
    add_file(root, ".clang-tidy", "");
    expect_status(make_in(root, "build/base/warns.o"), 0);
    add_file(root, "began", "");
    assert_contains(make_in(root, "--keep-going", "WERROR_SINCE=began", "lint")->err,
                    "error: unused variable");
}

DEFINE_TEST(a_changed_header_rebuilds_its_users_at_any_depth)
{
    const char *root = temp_folder(), *object = "build/symbols/a/b/c/user.o";
    add_file(root, "symbols/a/b/c/user.c", "#include \"base/shared.h\"\n");
    add_file(root, "base/shared.h", "extern int shared;\n");
    expect_status(make_in(root, object), 0);
    expect_status(make_in(root, "--question", object), 0);
    expect_status(make_in(root, "--question", "--what-if=base/shared.h", object), 1);
}

DEFINE_TEST(lint_reaches_files_at_any_depth)
{
    const char *root = temp_folder();
    for (const char *const *path = ARGS(".clang-format", ".clang-tidy", "report/eslintrc.json",
                                        "report/a/b/c/d.c", "bpf/a/b/c/d.h", "report/a/b/c/d.js");
         *path; path++)
        add_file(root, *path, "");
    add_file(root, "packaging/a/b/script", "#!/bin/sh\n");
    const char *commands = expect_status(make_in(root, "--dry-run", "lint"), 0)->out;
    assert_contains(commands, "clang-tidy --quiet report/a/b/c/d.c");
    assert_contains(commands, "clang-format --dry-run --Werror bpf/a/b/c/d.h");
    assert_contains(commands, "--format unix report/a/b/c/d.js");
    assert_contains(commands, "shellcheck --external-sources packaging/a/b/script");
}

RUN_TESTS(TEST(a_warning_stops_only_lint_and_a_build_with_werror), TEST(every_step_of_ci_has_werror),
          TEST(a_step_that_fails_in_the_background_fails_ci_and_is_shown_last),
          TEST(lint_trusts_only_an_object_that_was_built_since_ci_began),
          TEST(a_changed_header_rebuilds_its_users_at_any_depth), TEST(lint_reaches_files_at_any_depth))
