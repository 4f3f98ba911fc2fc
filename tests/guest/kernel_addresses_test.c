// Tests that profiles and reports hold the addresses of vmlinux and of modules' files, and none that would
// reveal where this boot loaded them.
#include <inttypes.h>

#include "profile/file.h"
#include "profile/kernel_addresses.h"
#include "symbols/elf/byte_reader.h"
#include "tests/support/live.h"
#include "tests/support/profiles.h"

// Returns the address at which the guest's kernel was linked, as its System.map gives it.
static uint64_t linked_text(void)
{
    return strncmp(guest_name(), "x86", 3) == 0 ? 0xffffffff81000000
           : strcmp(guest_name(), "arm64") == 0 ? 0xffff800008010000
                                                : 0xffff800080010000;
}

static const char *kernel_symbols(void)
{
    static char *symbols;
    return symbols = symbols ?: strdup(run_ok("cat", "/proc/kallsyms")->out);
}

// Each line is an address of 16 digits, a letter and a name.
static uint64_t loaded_at(const char *global_function)
{
    const char *found = strstr(kernel_symbols(), text(" T %s\n", global_function));
    check(found);
    return strtoull(found - 16, NULL, 16);
}

static void assert_symbol_at(uint64_t address, const char *name)
{
    const char *wanted = text("%016" PRIx64 " ", address);
    for (const char *line = kernel_symbols(); (line = strstr(line, wanted)); line++)
        if (strncmp(line + strlen(wanted) + 2, name, strlen(name)) == 0)
            return;
    fail_test("%s is not at %s", name, wanted);
}

static uint64_t section_start(const char *module, const char *section)
{
    return strtoull(run_ok("cat", text("/sys/module/%s/sections/%s", module, section))->out, NULL, 16);
}

static void check_location(const struct profile *profile, const struct location *location)
{
    const struct module *module = profile_module(profile, location->module);
    const char *path = profile_string(profile, module->path);
    size_t count;
    const struct line *line = profile_lines(profile, location->lines, &count);
    if (!count) {
        assert_string_equal(path, "[kernel]");
        assert_int_equal(module->base + location->address, 0);
        return;
    }
    const struct function *function = profile_function(profile, line->function);
    const char *name = profile_string(profile, function->name);
    assert_between(location->address - function->start, 0, 1 << 20);
    if (strcmp(path, "kernel") == 0)
        assert_symbol_at(module->base + function->start - linked_text() + loaded_at("_stext"), name);
    else if (strstr(name, "@plt"))
        assert_between(location->address - function->start, 0, 11);
    else if (strcmp(path, "wp512") == 0)
        assert_symbol_at(module->base + function->start + section_start("wp512", ".text"), name);
    else
        assert_between(module->base + function->start, 0, 1 << 20);
}

// Any number that looks like a kernel address must be one that check_location has vouched for.
static void check_number(const struct profile *profile, uint64_t number)
{
    bool is_known = !is_kernel_address(number) || number == UINT64_MAX || number == linked_text();
    for (uint32_t id = 0; !is_known && id < interner_count(&profile->locations); id++)
        is_known = number == linked_text() + profile_location(profile, id)->address;
    for (uint32_t id = 0; !is_known && id < interner_count(&profile->functions); id++)
        is_known = number == linked_text() + profile_function(profile, id)->start;
    if (!is_known)
        fail_test("%#" PRIx64 " is not an address in vmlinux", number);
}

// Looks for kernel addresses in the output as protobuf's numbers, as words, and as hexadecimal text.
static void check_bytes(const struct profile *profile, const struct process *printer)
{
    const uint8_t *end = (const uint8_t *)printer->out + printer->out_size;
    uint64_t loaded_text = loaded_at("_stext");
    for (const uint8_t *at = (const uint8_t *)printer->out; at < end; at++) {
        check_number(profile, read_leb128(&(struct byte_reader){.next = at, .end = end}));
        uint64_t word = read_unsigned(&(struct byte_reader){.next = at, .end = end}, sizeof word);
        check(word - loaded_text > 32 << 20 || word - linked_text() < 64 << 20);
        if (strncmp((const char *)at, "ffff", 4) == 0 && strspn((const char *)at, "0123456789abcdef") == 16)
            check_number(profile, strtoull((const char *)at, NULL, 16));
    }
}

static void check_saved(const char *path)
{
    const struct profile *profile = owned(profile_load(path));
    for (uint32_t id = 0; id < interner_count(&profile->locations); id++)
        if (profile_module(profile, profile_location(profile, id)->module)->kind == MODULE_KERNEL)
            check_location(profile, profile_location(profile, id));
    check_bytes(profile, run_ok("zcat", path));
    check_bytes(profile, run_ok(ktally_path(), "report", path, "--by", "ip", "--format", "html"));
}

DEFINE_TEST(code_is_saved_at_the_addresses_of_its_file)
{
    const char *path = temp_path("tour.pb.gz");
    run_ok(ktally_path(), "record", "-e", "cpu-clock", "-k", "-o", path, "--", workload("kernel_tour"),
           "100");
    json_t *report = report_of(run_ktally("report", path, "--by", "ip", "--format", "json"));
    assert_share(report, 2, 95, "module", "kernel", "ip", text("0x%" PRIx64 "*", linked_text() >> 28));
    assert_share(report, 2, 95, "module", "wp512");
    assert_share(report, 2, 95, "module", "[kernel]", "ip", "0x0");
    check_saved(path);
}

DEFINE_TEST(a_modules_stubs_are_named_after_their_targets)
{
    json_t *report =
        report_of(run_ktally("-e", "cpu-clock", "-F", "20000", "-k", "--by", "func", "-n", "0", "--format",
                             "json", "--", workload("kernel_tour"), "10000", "short"));
    // These are the last functions of the modules, which never run.
    assert_count(report, 0, 0, "func", "*_exit", "module", "a*");
    assert_count(report, 0, 0, "func", "*_fini");
    assert_count(report, 0, 0, "func", "cleanup_module");
    // Chance decides whether the module was loaded so far from the kernel that it needs its stubs.
    uint64_t distance = section_start("algif_hash", ".text") - loaded_at("lock_sock_nested") + (127 << 20);
    if (distance > 256 << 20)
        assert_count(report, 1, 100, "func", "*@plt", "module", "algif_hash");
}

DEFINE_TEST(a_breakpoint_gives_its_address_only_to_a_trace)
{
    const char *address = text("0x%" PRIx64, loaded_at("__x64_sys_getppid"));
    const char *event = text("mem:%s:x", address), *path = temp_path("watched.pb.gz");
    run_ok(ktally_path(), "record", "-e", event, "-c", "1", "--where", text("ip == %s", address), "--by",
           "addr,page", "-o", path, "--", workload("kernel_tour"), "1");
    assert_count(report_of(run_ktally("report", path, "--by", "addr,page", "--format", "json")), 100, 100,
                 "addr", "[kernel]", "page", "[kernel]");
    check_saved(path);
    const char *trace = run_ok(ktally_path(), "trace", "-e", event, "-c", "1", "--fields", "ip,addr",
                               "--format", "json", "--", workload("kernel_tour"), "1")
                            ->out;
    json_t *first = parse_json(text("%.*s", (int)strcspn(trace, "\n"), trace));
    assert_string_equal(row_text(first, "ip"), address);
    assert_string_equal(row_text(first, "addr"), address);
}

RUN_TESTS(TEST(code_is_saved_at_the_addresses_of_its_file),
          TEST_IF(strncmp(guest_name(), "arm64", 5) == 0, a_modules_stubs_are_named_after_their_targets),
          TEST_IF(strncmp(guest_name(), "x86", 3) == 0, a_breakpoint_gives_its_address_only_to_a_trace))
