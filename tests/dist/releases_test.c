// Runs the one file and installs the .deb in new, minimal roots of Debian's releases.
#include "tests/dist/one_file.h"

static const char *new_root(const char *release)
{
    const char *root = temp_path("root");
    run_ok("tests/dist/new-root", release, root);
    run_ok("cp", "tests/dist/use-ktally", build_path("dist/ktally.deb"), root);
    copy_program(one_file(this_machine()), text("%s/one-file", root));
    copy_program(static_split(this_machine()), text("%s/split", root));
    copy_program(build_path("dist/busybox"), text("%s/usr/bin/busybox", root));
    return root;
}

static void assert_both_work_on(const char *release)
{
    const char *root = new_root(release);
    run_ok("tests/dist/in-root", root, "/use-ktally", "/one-file", "/split");
    run_ok("tests/dist/in-root", root, "apt-get", "-qq", "--no-install-recommends", "install", "/ktally.deb");
    run_ok("tests/dist/in-root", root, "/use-ktally", "ktally", "/split");
}

DEFINE_TEST(both_work_on_debian_13)
{
    assert_both_work_on("trixie");
}

DEFINE_TEST(both_work_on_debian_12)
{
    assert_both_work_on("bookworm");
}

RUN_TESTS(TEST(both_work_on_debian_13), TEST(both_work_on_debian_12))
