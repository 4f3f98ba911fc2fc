// Tests the agent's scrapes against the rules by which Parca and Pyroscope accept a profile, at their default
// limits. The rules are those of Parca's pkg/normalizer, and of Pyroscope's pkg/validation.
#include <fnmatch.h>

#include "base/clock.h"
#include "base/text_stream.h"
#include "profile/file.h"
#include "profile/pprof.pb-c.h"
#include "profile/scrape.h"
#include "tests/support/agent.h"
#include "tests/support/profiles.h"

enum {
    // Pyroscope allows a series 30, with __name__, service_name, instance, job and others from the scraper.
    MOST_TEXT_LABELS = 20
};

static const char *string_at(const Pprof__Profile *scrape, uint64_t index)
{
    check(index < scrape->n_strings);
    return text("%.*s", (int)scrape->strings[index].len, (const char *)scrape->strings[index].data ?: "");
}

static void check_name(const char *name)
{
    if (fnmatch("[a-zA-Z_]*([a-zA-Z0-9_])", name, FNM_EXTMATCH) != 0 || strncmp(name, "__", 2) == 0 ||
        strlen(name) > 1024)
        fail_test("'%s' is not a name that Prometheus takes", name);
}

static void check_code(const Pprof__Profile *scrape)
{
    for (size_t i = 0; i < scrape->n_mappings; i++) {
        const Pprof__Mapping *mapping = scrape->mappings[i];
        assert_int_equal(mapping->id, i + 1);
        check(mapping->path_string < scrape->n_strings && mapping->build_id_string < scrape->n_strings);
    }
    for (size_t i = 0; i < scrape->n_functions; i++) {
        const Pprof__Function *function = scrape->functions[i];
        assert_int_equal(function->id, i + 1);
        check(function->name_string < scrape->n_strings && function->system_name_string < scrape->n_strings &&
              function->file_string < scrape->n_strings);
    }
    for (size_t i = 0; i < scrape->n_locations; i++) {
        const Pprof__Location *location = scrape->locations[i];
        assert_int_equal(location->id, i + 1);
        check(location->mapping_id <= scrape->n_mappings);
        for (size_t line = 0; line < location->n_lines; line++)
            assert_between(location->lines[line]->function_id, 1, scrape->n_functions);
    }
}

// `is_checked` has a flag for each string, so that a name is not checked again for every sample.
static void check_sample(const Pprof__Profile *scrape, const Pprof__Sample *sample, bool *is_checked)
{
    assert_int_equal(sample->n_values, scrape->n_sample_types);
    for (size_t i = 0; i < sample->n_location_ids; i++)
        assert_between(sample->location_ids[i], 1, scrape->n_locations);
    size_t text_labels = 0;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        check(label->name_string < scrape->n_strings && label->text_string < scrape->n_strings);
        if (!is_checked[label->name_string])
            check_name(string_at(scrape, label->name_string));
        is_checked[label->name_string] = true;
        check(scrape->strings[label->text_string].len <= 2048);
        for (size_t earlier = 0; earlier < i; earlier++)
            check(sample->labels[earlier]->name_string != label->name_string);
        text_labels += label->text_string != 0;
    }
    check(sample->n_labels <= 100 && text_labels <= MOST_TEXT_LABELS);
}

static const char *type_text(const Pprof__Profile *scrape, const Pprof__ValueType *type)
{
    check(type);
    check_name(string_at(scrape, type->type_string));
    check_name(string_at(scrape, type->unit_string));
    return text("%s/%s", string_at(scrape, type->type_string), string_at(scrape, type->unit_string));
}

// Parca takes the first count times the period for the first weight.
static void check_period(const Pprof__Profile *scrape)
{
    assert_string_equal(type_text(scrape, scrape->period_type), type_text(scrape, scrape->sample_types[1]));
    int64_t count = 0, weight = 0;
    for (size_t i = 0; i < scrape->n_samples; i++) {
        count += scrape->samples[i]->values[0];
        weight += scrape->samples[i]->values[1];
    }
    check(scrape->period > 0 && scrape->duration_ns > 0);
    assert_between(count * (int64_t)scrape->period, weight - count, weight + count);
}

static void release_scrape(void *scrape)
{
    pprof__profile__free_unpacked(scrape, NULL);
}

static const Pprof__Profile *accepted(const char *path, const char *sample_types)
{
    const struct process *inflated = run_ok("zcat", path);
    const Pprof__Profile *scrape = defer(
        release_scrape, pprof__profile__unpack(NULL, inflated->out_size, (const uint8_t *)inflated->out));
    check(scrape && inflated->out_size <= 4 << 20 && scrape->n_samples <= 16000);
    assert_string_equal(string_at(scrape, 0), "");
    for (size_t i = 0; i < scrape->n_strings; i++) {
        json_auto_t *valid_utf8 = json_string(string_at(scrape, i));
        check(valid_utf8);
    }
    const char *types = "";
    for (size_t i = 0; i < scrape->n_sample_types; i++)
        types = text("%s%s%s", types, i ? " " : "", type_text(scrape, scrape->sample_types[i]));
    assert_string_equal(types, sample_types);
    check_code(scrape);
    bool *is_checked = defer(free, allocate(scrape->n_strings, sizeof *is_checked));
    for (size_t i = 0; i < scrape->n_samples; i++)
        check_sample(scrape, scrape->samples[i], is_checked);
    check_period(scrape);
    return scrape;
}

static const char *scraped(const struct agent *agent, const char *sample_types)
{
    const char *url = strstr(await_output(agent->process, "listening at"), "http://"),
               *path = temp_path("scrape");
    run_ok("curl", "--silent", "--fail", "--noproxy", "*", "-o", path,
           text("%.*sdebug/pprof/profile?seconds=1", (int)strcspn(url, "\n"), url));
    assert_between(accepted(path, sample_types)->start_ns, clock_ns(CLOCK_REALTIME) - 3600 * NS_PER_SECOND,
                   clock_ns(CLOCK_REALTIME));
    return path;
}

static const char *pprof_raw(const char *path)
{
    return run_ok("env", text("PPROF_TMPDIR=%s", temp_folder()), "go", "tool", "pprof", "-raw", path)->out;
}

DEFINE_TEST(an_empty_scrape_and_a_busy_one_are_cpu_time)
{
    struct agent *agent = start_agent("--listen", "0", "-e", "cpu-clock", "--budget", "100");
    const char *types = "samples/count cpu/nanoseconds", *empty = scraped(agent, types);
    assert_int_equal(event_number(folder_report(empty, "--by", "func"), "counted"), 0);
    assert_contains(pprof_raw(empty), "PeriodType: cpu nanoseconds");
    await_output(start_acting(agent, "fork [ copy 100000 ] say busy spin 100000"), "busy");
    const char *busy = scraped(agent, types);
    assert_contains(pprof_raw(busy), " spin ");
    assert_contains(run_ok(ktally_path(), "report", busy)->out, "# cpu-clock");
}

DEFINE_TEST(any_events_and_labels_pass_and_read_back)
{
    const char *const *options =
        ARGS("--listen", "0", "--budget", "100", "-e", "page-faults", "-e", "task-clock", "-e", "cpu-clock",
             "-e", "sched:sched_switch", "--by", "pid,cpu,level,comm", "--label", "a-b=hyphen", "--label",
             "a.b=dot", "--label", "a_b=plain", "--label", "9lives=digit", "--label", "__name__=reserved");
    for (int i = 10; i < 37; i++)
        options = join_args(options, ARGS("--label", text("z%d=v%d", i, i)));
    struct agent *agent = launch_agent(new_agent(), options, NULL);
    await_output(start_acting(agent, "name \xff\xfe say busy trickle 200000"), "busy");
    const char *path =
        scraped(agent, "page_faults_samples/count page_faults/count cpu_samples/count cpu/nanoseconds "
                       "cpu_clock_samples/count cpu_clock/nanoseconds "
                       "sched_sched_switch_samples/count sched_sched_switch/count");
    const char *raw = pprof_raw(path);
    for (const char *const *label =
             ARGS("a_b:[plain]", "a_b_2:[hyphen]", "a_b_3:[dot]", "x_9lives:[digit]", "comm:[");
         *label; label++)
        assert_contains(raw, *label);
    json_t *report = folder_report(path, "--by", "a-b,a.b,__name__,z36");
    // The first event may have no sample, since other processes' faults lengthen its period.
    assert_int_equal(json_array_size(json_object_get(report, "rows")), 1);
    json_t *rows = rows_where(report, "a-b", "hyphen", "a.b", "dot", "__name__", "reserved", "z36", "v36");
    assert_int_equal(json_array_size(rows), 1);
    assert_contains(run_ok(ktally_path(), "report", path)->out, "sched:sched_switch");
}

static const char *as_scrape(const struct profile *profile, bool is_unlimited)
{
    struct text_stream stream;
    profile_save_scrape(profile, is_unlimited, text_stream_open(&stream));
    const char *bytes = defer(free, text_stream_close(&stream)), *path = temp_path("scrape");
    write_file(path, bytes, stream.size);
    return path;
}

// No machine here has these events, whose period varies.
DEFINE_TEST(hardware_events_pass_and_nothing_is_lost)
{
    for (unsigned seed = 1; seed < 6; seed++) {
        struct profile *profile = random_profile(seed, seed % 2);
        add_samples(profile, "main", text("cgroup=/%2046dé", 1), 1);
        const char *path = as_scrape(profile, false);
        accepted(path, "cycles_samples/count cycles/count cycles_latency/cycles page_faults_samples/count "
                       "page_faults/count page_faults_latency/cycles");
        assert_string_equal(dump_profile(owned(profile_load(path))), dump_profile(profile));
    }
    accepted(as_scrape(test_profile("cpu/event=0x3c,umask=1/u", true), false),
             "samples/count cpu_event_0x3c_umask_1_u/count cpu_event_0x3c_umask_1_u_latency/cycles");
}

DEFINE_TEST(a_sum_of_durations_is_not_cpu_time_and_pprof_reads_its_fields)
{
    struct profile *profile = probe_profile("libc:open", "str(arg0)", "duration", "duration");
    add_hits(profile, "main;open", "str(arg0)=/etc/hosts", 1500, 2);
    add_hits(profile, "main;open", "str(arg0)=", 0, 1);
    const char *path = as_scrape(profile, false);
    accepted(path, "samples/count libc_open_duration/nanoseconds");
    assert_string_equal(dump_profile(owned(profile_load(path))), dump_profile(profile));
    const char *raw = pprof_raw(saved(profile));
    assert_contains(raw, "libc:open_duration/nanoseconds");
    assert_contains(raw, "str(arg0):[/etc/hosts]");
    assert_contains(raw, "hist:[1500 nanoseconds]");
    assert_lacks(raw, "str(arg0):[0");
}

DEFINE_TEST(a_large_scrape_keeps_its_totals_and_marks_what_it_cut)
{
    const char *types = "samples/count cycles/count cycles_latency/cycles";
    // The first profile has too many rows, and the second too many bytes.
    for (int rows = 30000, name_length = 1; rows >= 6000; rows /= 5, name_length = 1000) {
        struct profile *profile = test_profile("cycles", true);
        add_samples(profile, "main;serve;hot", "comm=server", 5000);
        for (int i = 0; i < rows; i++)
            add_samples(profile, text("main;c%0*d;leaf%d", name_length, i, i % 10), "comm=server", 1);
        const char *path = as_scrape(profile, false);
        accepted(path, types);
        json_t *report = folder_report(path, "--by", "comm");
        assert_count(report, rows + 5000, rows + 5000, "comm", "server");
        assert_between(event_number(report, "truncated.scrape too large"), 1, rows);
        const char *folded = run_ok(ktally_path(), "report", path, "--format", "folded")->out;
        assert_contains(folded, "main;serve;hot 5000");
        assert_contains(folded, "[truncated];leaf7 ");
        assert_int_equal(profile_sample_count(owned(profile_load(as_scrape(profile, true)))), rows + 1);
    }
    struct profile *profile = test_profile("cycles", false);
    for (int i = 0; i < 30000; i++)
        add_samples(profile, "leaf", text("pid=%d,comm=c%d", i, i), 1);
    const char *path = as_scrape(profile, false);
    accepted(path, types);
    assert_int_equal(event_number(folder_report(path, "--by", "func"), "counted"), 30000);
}

RUN_TESTS(TEST(an_empty_scrape_and_a_busy_one_are_cpu_time), TEST(any_events_and_labels_pass_and_read_back),
          TEST(hardware_events_pass_and_nothing_is_lost),
          TEST(a_sum_of_durations_is_not_cpu_time_and_pprof_reads_its_fields),
          TEST(a_large_scrape_keeps_its_totals_and_marks_what_it_cut))
