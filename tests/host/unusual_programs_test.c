// Tests the stacks of real programs that switch stacks or move their code, and of one with zstd's sections.
#include "tests/support/stacks.h"

enum {
    FEW = 5
};

DEFINE_TEST(boosts_fibers_and_coroutines_end_at_their_entry)
{
    const struct stacks *stacks =
        record_stacks("-e", "cpu-clock", "-F", "4999", "--", workload("moved/boost"));
    assert_stacks(stacks, FEW, ";in_fiber", "^[^;]+;make_fcontext(" FRAME "){1,3};in_fiber");
    assert_stacks(stacks, FEW, ";in_coroutine", "^[^;]+;make_fcontext(" FRAME "){1,3};in_coroutine");
    assert_stacks(stacks, FEW, ";jump_fcontext",
                  "(" FROM_MAIN ".*|;make_fcontext;.*|" TRUNCATED ");jump_fcontext(@plt)?" THEN_KERNEL);
    assert_complete(stacks, 95);
}

DEFINE_TEST(rubys_fibers_are_complete)
{
    const struct stacks *stacks = record_stacks(
        "-e", "cpu-clock", "--", "ruby", "--disable-gems", "-e",
        "f = Fiber.new { loop { Fiber.yield((1..200).map { _1 * 2 }) } }; 30000.times { f.resume }");
    // Ruby 3.3 does not export the first name.
    check(count_stacks(stacks, ";(rb_vm_exec|block in <main>)") > count_stacks(stacks, FROM_MAIN) + FEW);
    assert_complete(stacks, 95);
}

DEFINE_TEST(phps_fibers_are_complete_on_huge_pages)
{
    static const char script[] = "$f = new Fiber(function () { for (;;) Fiber::suspend(); });"
                                 "for ($f->start(), $i = 0; $i < 2000000; $i++) $f->resume();";
    const struct stacks *stacks =
        record_stacks("--frames=native", "-e", "cpu-clock", "-F", "4999", "--", "php", "-d",
                      "opcache.enable_cli=1", "-d", "opcache.huge_code_pages=1", "-r", script);
    check(count_stacks(stacks, "^[^;]+;make_fcontext;.*;execute_ex;.*;jump_fcontext") >= FEW);
    check(count_stacks(stacks, "^[^;]+;_start;.*;execute_ex;.*;jump_fcontext") >= FEW);
    assert_complete(stacks, 95);
}

DEFINE_TEST(a_greenlet_has_none_of_its_parents_frames)
{
    static const char script[] = "import greenlet\n"
                                 "def work():\n"
                                 "    while True: home.switch(sum(range(2000)))\n"
                                 "home, child = greenlet.getcurrent(), greenlet.greenlet(work)\n"
                                 "for turn in range(10000): child.switch()\n";
    const struct stacks *stacks = record_stacks("-e", "cpu-clock", "--", "/usr/bin/python3", "-c", script);
    assert_stacks(stacks, FEW, "inner_bootstrap", "^[^;]+;greenlet::UserGreenlet::inner_bootstrap");
    assert_complete(stacks, 95);
}

DEFINE_TEST(node_on_large_pages_has_its_names)
{
    static const char script[] = "const text = JSON.stringify(Array.from({length: 50000}, (_, i) => ({i})));"
                                 "for (let turn = 0; turn < 60; turn++) JSON.parse(text);";
    const struct stacks *stacks =
        record_stacks("-e", "cpu-clock", "--", "node", "--use-largepages=on", "-e", script);
    check(count_stacks(stacks, ";_start;.*;node::Start.*JsonParser") >= FEW);
    assert_complete(stacks, 90);
}

DEFINE_TEST(debug_frame_may_be_compressed_with_zstd)
{
    const char *path = temp_path("packed");
    run_ok("gcc", "-I.", "-D_GNU_SOURCE", "-O2", "-g", "-fno-asynchronous-unwind-tables",
           "-fno-unwind-tables", "-Wl,--compress-debug-sections=zstd", "-o", path, "tests/workloads/split.c");
    const struct stacks *stacks = record_stacks("-e", "cpu-clock", "--", path, "200");
    check(count_stacks(stacks, FROM_MAIN ".*;spin_rounds") >= FEW);
    assert_complete(stacks, 95);
}

RUN_TESTS(TEST(boosts_fibers_and_coroutines_end_at_their_entry), TEST(rubys_fibers_are_complete),
          TEST(phps_fibers_are_complete_on_huge_pages), TEST(a_greenlet_has_none_of_its_parents_frames),
          TEST(node_on_large_pages_has_its_names), TEST(debug_frame_may_be_compressed_with_zstd))
