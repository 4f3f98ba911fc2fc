#include "profile/merge.h"

#include "base/error.h"
#include "profile/file.h"
#include "tests/support/profiles.h"
#include "tests/support/report.h"

static struct profile *sum(const struct profile *a, const struct profile *b)
{
    SCOPED_MERGER struct merger *merger = merger_new();
    check(merger_add(merger, a) && merger_add(merger, b));
    return owned(merger_finish(merger));
}

DEFINE_TEST(order_and_grouping_do_not_matter)
{
    for (unsigned seed = 0; seed < 16; seed++) {
        const struct profile *a = random_profile(seed, seed & 1), *b = random_profile(seed + 100, seed & 2),
                             *c = random_profile(seed + 200, seed & 4), *all = sum(sum(a, b), c);
        assert_string_equal(dump_profile(sum(a, b)), dump_profile(sum(b, a)));
        assert_string_equal(dump_profile(all), dump_profile(sum(a, owned(profile_load(saved(sum(b, c)))))));
        json_t *report = parse_report(render(test_view("json", "ip,host"), all));
        assert_int_equal(event_number(report, "seen"),
                         a->events.items[0].seen + b->events.items[0].seen + c->events.items[0].seen);
        if (all->has_stacks)
            assert_int_equal(event_number(report, "complete") + event_number(report, "truncated"),
                             event_number(report, "counted"));
    }
}

static struct profile *installed_at(const char *library)
{
    struct profile *profile = test_profile("cpu-clock", false);
    add_samples(profile, "schedule@kernel", "", 1);
    add_samples(profile, "main", "", 10);
    add_samples(profile, text("f@%s", library), "", 100);
    return profile;
}

DEFINE_TEST(code_is_matched_by_identity)
{
    struct profile *a = installed_at("/opt/new/libx.so"), *b = installed_at("/lib/libx.so");
    b->modules.items[0].base += 0x200000; // another boot
    b->modules.items[1].checksum++;       // another build, with the same path and build ID
    for (int turn = 0; turn < 2; turn++)
        assert_string_equal(body_of(render(test_view("csv", "ip"), turn ? sum(a, b) : sum(b, a))),
                            "counts,weight,percent,ip,func,offset,module\n"
                            "200,200000,90.0901,0x6600,f,0,/lib/libx.so\n"
                            "10,10000,4.5045,0x6d00,main,0,/usr/bin/server\n"
                            "10,10000,4.5045,0x6d00,main,0,/usr/bin/server\n"
                            "2,2000,0.9009,0xffffffff81007300,schedule,0,kernel\n");
}

DEFINE_TEST(events_are_matched_by_name)
{
    struct profile *a = test_profile("cycles page-faults", false),
                   *b = test_profile("page-faults cycles", false);
    add_samples(a, "f", "", 1);
    add_samples(b, "f", "", 5);
    b->keys &= ~KEY_BIT(KEY_CPU);
    assert_contains(render(test_view("json", ""), sum(a, b)), "\"counts\": [1, 5]");
    check(!try_render(test_view("json", "cpu"), sum(a, b)));
}

DEFINE_TEST(what_does_not_add_up_is_refused)
{
    struct profile *clock = test_profile("cpu-clock", false);
    add_value(clock, "f", "", 0, (struct value){1, INT64_MAX, 0});
    SCOPED_MERGER struct merger *merger = merger_new();
    check(merger_add(merger, clock) && !merger_add(merger, test_profile("cycles", false)));
    assert_contains(error_message(),
                    "(cycles in count) do not add up with the others' (cpu-clock in nanoseconds)");
    check(!merger_add(merger, test_profile("cpu-clock cycles", false)) && !merger_add(merger, clock));
    assert_contains(error_message(), "2^63");
    assert_string_equal(dump_profile(owned(merger_finish(merger))), dump_profile(clock));
}

RUN_TESTS(TEST(order_and_grouping_do_not_matter), TEST(code_is_matched_by_identity),
          TEST(events_are_matched_by_name), TEST(what_does_not_add_up_is_refused))
