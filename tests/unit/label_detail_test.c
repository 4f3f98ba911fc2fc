// Tests how much of threads and time a recording keeps when nobody asked for them.
#include <inttypes.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "loader/collect/snapshot.h"
#include "loader/collect/snapshot_detail.h"
#include "profile/pprof_write.h"
#include "tests/support/profiles.h"

#define BOTH (KEY_BIT(KEY_TID) | KEY_BIT(KEY_TIME))
#define SLICE_NS (100 * NS_PER_MS)

// Each thread runs each function in each slice, a random number of times.
static struct profile *recording(unsigned threads, unsigned slices)
{
    struct profile *profile = test_profile("cpu-clock", false);
    profile->slice_ns = SLICE_NS;
    profile->duration_ns = slices * SLICE_NS;
    unsigned seed = 1;
    for (unsigned row = 0; row < threads * slices; row++)
        for (unsigned function = 0; function < 20; function++)
            add_samples(
                profile, text("f%u", function),
                text("tid=%u,time=%" PRIu64, 1 + row % threads, profile->start_ns + row / threads * SLICE_NS),
                1 + (unsigned)rand_r(&seed) % 100);
    return profile;
}

static off_t size_of(const struct profile *profile)
{
    struct stat status;
    check(stat(saved(profile), &status) == 0);
    return status.st_size;
}

static const struct profile *fitted(unsigned threads, unsigned slices, key_set optional)
{
    struct profile *profile = recording(threads, slices), *plain = recording(threads, slices);
    profile_relabel(plain, label_detail_apply,
                    &(struct label_detail){.optional = optional, .dropped = optional});
    profile_fit_optional_keys(profile, optional);
    check(size_of(profile) <= 2 * size_of(plain));
    assert_string_equal(render(test_view("json", "func"), profile), render(test_view("json", "func"), plain));
    return profile;
}

DEFINE_TEST(a_sizer_gives_the_size_of_the_file_to_the_byte)
{
    for (unsigned seed = 0; seed < 4; seed++) {
        struct profile *profile = seed ? random_profile(seed, true) : recording(20, 20);
        struct pprof_sizer *sizer = pprof_sizer_new(profile);
        assert_int_equal(pprof_sizer_measure(sizer, profile), size_of(profile));
        profile_relabel(profile, label_detail_apply,
                        &(struct label_detail){.optional = BOTH, .dropped = BOTH});
        assert_int_equal(pprof_sizer_measure(sizer, profile), size_of(profile));
        pprof_sizer_free(sizer);
    }
}

DEFINE_TEST(cheap_keys_stay_as_they_are)
{
    const struct profile *profile = fitted(2, 2, BOTH);
    assert_int_equal(profile->keys & BOTH, BOTH);
    assert_int_equal(profile->slice_ns, SLICE_NS);
}

DEFINE_TEST(time_gets_coarser_before_it_goes)
{
    const struct profile *profile = fitted(1, 200, BOTH);
    assert_int_equal(profile->keys & BOTH, BOTH);
    assert_in_range(profile->slice_ns, NS_PER_SECOND, 10 * NS_PER_SECOND);
    assert_int_equal(profile_sample_count(profile), 20 * profile->duration_ns / profile->slice_ns);
}

DEFINE_TEST(too_many_threads_go_and_leave_room_for_time)
{
    assert_int_equal(fitted(100, 2, BOTH)->keys & BOTH, KEY_BIT(KEY_TIME));
}

DEFINE_TEST(a_key_that_was_asked_for_stays_whole)
{
    assert_int_equal(fitted(100, 4, KEY_BIT(KEY_TIME))->keys & BOTH & ~KEY_BIT(KEY_TIME), KEY_BIT(KEY_TID));
    const struct profile *profile = fitted(1, 200, KEY_BIT(KEY_TID));
    assert_int_equal(profile->slice_ns, SLICE_NS);
    assert_int_equal(profile_sample_count(profile), 20 * 200);
}

// A quarter of an hour in which the same hundred stacks recur in every slice.
DEFINE_TEST(a_long_run_keeps_few_rows_and_every_sample)
{
    enum {
        ROWS = 1000000,
        STACKS = 100
    };
    struct sampler_options options = {.keys = BOTH, .optional_keys = BOTH};
    static struct plan plan = {.settings.slice_ns = SLICE_NS};
    plan.options = &options;
    struct snapshot *snapshot = snapshot_new(&plan, 0);
    profile_add_event(snapshot->profile, "cpu-clock", "nanoseconds");
    plan.event_count = 1;
    for (uint32_t count = 0; count < ROWS; count++) {
        snapshot->latest_slice_ns = count / STACKS * SLICE_NS;
        struct label labels[] = {{snapshot->label_names[KEY_TID], 0, 7},
                                 {snapshot->label_names[KEY_TIME], 0,
                                  timeline_slice_at(snapshot->detail.timeline, snapshot->latest_slice_ns)}};
        struct snapshot_key key;
        key.labels = profile_add_labels(snapshot->profile, labels, COUNT_OF(labels));
        key.truncated = false;
        key.frames[0] = count % STACKS;
        snapshot_add_key(snapshot, &key, 1, 0)->count++;
        snapshot_limit_detail(snapshot);
        check(interner_count(&snapshot->keys) <= 40000);
    }
    uint64_t total = 0;
    array_each (value, &snapshot->values)
        total += value->count;
    assert_int_equal(total, ROWS);
    assert_int_equal(snapshot->detail.dropped, 0);
    snapshot_free(snapshot);
}

RUN_TESTS(TEST(a_sizer_gives_the_size_of_the_file_to_the_byte), TEST(cheap_keys_stay_as_they_are),
          TEST(time_gets_coarser_before_it_goes), TEST(too_many_threads_go_and_leave_room_for_time),
          TEST(a_key_that_was_asked_for_stays_whole), TEST(a_long_run_keeps_few_rows_and_every_sample))
