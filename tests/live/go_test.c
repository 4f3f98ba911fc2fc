// Tests the stacks, names and lines of a Go program that calls C and is called by it.
#include "symbols/lines/line_info.h"
#include "tests/support/elf_fixtures.h"
#include "tests/support/stacks.h"

// Assembly has ".abi0" after its name, unless the program is stripped.
#define RUNTIME(name) ";runtime\\." name "(\\.abi0)?"
#define SCENE(name) "^[^;]+" RUNTIME("goexit") "(" FRAME ")?;main\\.runThenClose;main\\." name
#define INTO_C ";main\\._Cfunc_[^;]+" RUNTIME("cgocall") RUNTIME("asmcgocall") "(" FRAME "){1,2}"
#define INTO_GO                                                                                              \
    ";crosscall2" RUNTIME("cgocallback") "(;runtime\\.cgocallbackg[^;]*)+;_cgoexp[^;]+;main\\.goBurn"
#define BURN ";main\\.burn(;main\\.mix)?$"

enum {
    STRIDE = 20 // between the addresses whose lines are compared
};

static const struct scene {
    const char *name, *typical;
} scenes[] = {
    {"spin", SCENE("spin") ";main\\.burn;main\\.mix$"},
    {"clock", SCENE("clock") ";time\\.Now(" FRAME ")?;(time\\.now|runtime\\.walltime)"},
    {"longCall", SCENE("longCall") INTO_C "$"},
    {"shortCalls", SCENE("shortCalls") ";main\\._Cfunc_c_burn"},
    {"callBack", SCENE("callBack") INTO_C FRAME INTO_GO "(" BURN "|" INTO_C "$)"},
    {"thread", "^[^;]+(;[^;.]+|;\\[libc[^;]+){4,6}" INTO_GO BURN},
    {"allocate", SCENE("allocate") ";runtime\\.makeslice;.*" RUNTIME("systemstack") ";runtime"},
    {"grow",
     SCENE("grow") "(;main\\.descend)+" RUNTIME("morestack") ";runtime\\.newstack;runtime\\.copystack"},
    {"yield", "^[^;]+" RUNTIME("mcall") ";runtime\\.gosched_m;"},
    {"signal", "^[^;]+" RUNTIME("(sigtramp|cgoSigtramp)")},
    {"fault", SCENE("fault") ";main\\.load;runtime\\.sigpanic;runtime\\.panicmem;runtime\\.gopanic;(.*;)?"
                             "main\\.survive" BURN},
};

static void check_scenes(const char *variant)
{
    const char *const *arguments =
        ARGS("-e", "cpu-clock", "-F", in_guest() ? "997" : "4999", "--", go_fixture(variant), "200");
    for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++)
        arguments = join_args(arguments, ARGS(scene->name));
    const struct stacks *stacks = record_stacks_args(arguments);
    assert_complete(stacks, 95);
    for (const struct scene *scene = scenes; scene < scenes + COUNT_OF(scenes); scene++)
        assert_stacks(stacks, 1, scene->typical, "");
    // By the time that goBurn has called a decoy, its goroutine's first stack may be a decoy's.
    assert_stacks(stacks, 20, "^[^;]+;[^[].*;main\\.goBurn(;|$)",
                  "(" SCENE("callBack") INTO_C FRAME "|^[^;]+(;[^;.]+|;\\[libc[^;]+)+)" INTO_GO);
    // The scheduler's work belongs to no goroutine, though morestack may have led to it.
    assert_int_equal(count_stacks(stacks, RUNTIME("goexit") ";.*;runtime\\.schedule(;|$)"), 0);
}

DEFINE_TEST(go_stacks_cross_every_switch)
{
    check_scenes("switches");
}

DEFINE_TEST(so_do_go_stacks_without_symbols)
{
    check_scenes("pie");
}

DEFINE_TEST(and_go_stacks_where_only_relocations_lead_to_the_table)
{
    check_scenes("lld");
}

// While ktally is stopped it builds no table, so each stack is copied. These are 200 KiB long.
DEFINE_TEST(the_copy_of_a_goroutines_stack_reaches_its_root)
{
    const struct stacks *stacks =
        record_stacks("-e", "cpu-clock", "--", "sh", "-c", "kill -STOP $PPID; $0 100 deep; kill -CONT $PPID",
                      go_fixture("switches"));
    assert_stacks(stacks, 20, ";main\\.plunge" BURN, SCENE("deep") "(;main\\.plunge){101}" BURN);
}

static void release_lines(void *lines)
{
    line_info_close(lines);
}

static struct line_info *lines_of(const char *path)
{
    struct line_info *lines = line_info_open(open_for_test(path), path, -1);
    check(lines);
    return defer(release_lines, lines);
}

// Before Go 1.21, the table leaves out the arguments of a generic type.
static const char *without_type_arguments(const char *name)
{
    return text("%.*s", (int)strcspn(name, "["), name);
}

struct comparison {
    size_t all, inlined, differing;
};

static bool is_same_frame(const struct line_frame *frame, const struct line_frame *other, bool is_inlined)
{
    return frame->line == other->line && strcmp(basename(frame->file), basename(other->file)) == 0 &&
           (!is_inlined ||
            strcmp(without_type_arguments(frame->function), without_type_arguments(other->function)) == 0);
}

static void compare_frames(struct line_info *dwarf, struct line_info *table, uint64_t address,
                           struct comparison *comparison)
{
    size_t expected_count, count;
    const struct line_frame *expected = line_info_find(dwarf, address, &expected_count);
    const struct line_frame *frames = line_info_find(table, address, &count);
    if (!count || !expected_count)
        return;
    bool is_same = count == expected_count;
    for (size_t index = 0; index < count && is_same; index++)
        is_same = is_same_frame(&frames[index], &expected[index], index + 1 < count);
    comparison->all++;
    comparison->inlined += count > 1;
    comparison->differing += !is_same;
}

DEFINE_TEST(stripped_go_has_the_lines_of_its_dwarf)
{
    const char *path = go_fixture("switches"), *stripped = temp_path("stripped");
    run_ok("strip", "-o", stripped, path);
    struct line_info *dwarf = lines_of(path), *table = lines_of(stripped);
    struct comparison comparison = {0};
    uint64_t start = address_of(path, "runtime.text"), end = address_of(path, "runtime.etext");
    for (uint64_t address = start; address < end; address += STRIDE)
        compare_frames(dwarf, table, address, &comparison);
    double all = (double)comparison.all;
    assert_between(all, 0.9 * (double)(end - start) / STRIDE, (double)(end - start));
    assert_between(comparison.inlined, all / 10, all / 2);
    // Go 1.19's DWARF leaves out what was inlined into a wrapper, and gives padding the line of the
    // one before.
    assert_between(comparison.differing, 0, all / 500);
}

DEFINE_TEST(stripped_go_is_reported_and_annotated_by_line)
{
    const char *path = temp_path("spin.pb.gz");
    run_ok(ktally_path(), "record", "--by", "line", "-o", path, "--", go_fixture("pie"), "200", "spin");
    assert_contains(run_ok(ktally_path(), "report", "--by", "line", path)->out, "switches.go:");
    assert_contains(run_ok(ktally_path(), "annotate", path, "main.burn")->out, "return sum*31 + round");
}

RUN_TESTS(TEST(go_stacks_cross_every_switch), TEST(the_copy_of_a_goroutines_stack_reaches_its_root),
          TEST_IF(!in_guest(), so_do_go_stacks_without_symbols),
          TEST_IF(!in_guest(), and_go_stacks_where_only_relocations_lead_to_the_table),
          TEST_IF(!in_guest(), stripped_go_has_the_lines_of_its_dwarf),
          TEST_IF(!in_guest(), stripped_go_is_reported_and_annotated_by_line))
