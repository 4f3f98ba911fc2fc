// Answers the agent's HTTP requests. Each page is one answer_ function, and has one line in the table of
// routes at the end.
#include "agent/pages.h"

#include <microhttpd.h>
#include <sys/param.h>

#include "agent/metrics.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/spelling.h"
#include "profile/conceal.h"
#include "profile/field_name.h"
#include "profile/probe_fields.h"
#include "profile/scrape.h"
#include "profile/waits.h"
#include "profile/window_sum.h"
#include "report/html/page.h"
#include "report/view.h"

enum {
    LONGEST_PROFILE_SECONDS = 300,
    MOST_REPORT_ROWS = 200000,
    MOST_REPORT_WINDOWS = 2000,
    MOST_REPORT_KEYS = 8
};

// Responses go to scrapers and other machines, which must not learn where the kernel or a JIT's code is.
static struct profile *conceal(struct profile *taken)
{
    SCOPED_PROFILE struct profile *profile = taken;
    return profile ? profile_conceal(profile, CONCEAL_ALL) : NULL;
}

static unsigned answer_profile(void *context, struct http_request *request, FILE *body)
{
    const struct pages *pages = context;
    uint64_t seconds, whole;
    if (!parse_number("seconds", http_argument(request, "seconds") ?: "30", 1, LONGEST_PROFILE_SECONDS,
                      &seconds) ||
        !parse_number("whole", http_argument(request, "whole") ?: "0", 0, 1, &whole))
        return MHD_HTTP_BAD_REQUEST;
    struct capture *capture = recorder_open_capture(pages->recorder);
    // The first second is always spent, so that clients who leave at once cannot keep the agent busy.
    sleep(1);
    bool waited = http_wait(request, (seconds - 1) * NS_PER_SECOND);
    SCOPED_PROFILE struct profile *profile = conceal(recorder_close_capture(pages->recorder, capture));
    if (!waited)
        return MHD_HTTP_SERVICE_UNAVAILABLE;
    profile_save_scrape(profile, whole, body);
    return MHD_HTTP_OK;
}

static unsigned answer_metrics(void *context, struct http_request *request __attribute__((unused)),
                               FILE *body)
{
    const struct pages *pages = context;
    struct recorder_status status = recorder_status(pages->recorder);
    metrics_print(&status, body);
    if (pages->shipper)
        metrics_print_shipping(shipper_counters(pages->shipper), body);
    profile_free(status.accounting);
    return MHD_HTTP_OK;
}

// Sums the windows in the range. The open window joins the list as one without a name, so that the same rule
// selects it. It is taken to end now, even if the clock has been set since it began.
static unsigned sum_range(const struct pages *pages, struct relative_range range, uint64_t now_ns,
                          struct summing *summing, struct merger *sum, struct window_failures *failures)
{
    SCOPED_ARRAY window_list windows = {0};
    SCOPED_PROFILE struct profile *open = recorder_copy_window(pages->recorder, pages->folder->fd, &windows);
    if (!open)
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    array_push(&windows, (struct window_file){.start_ns = now_ns - MIN(open->duration_ns, now_ns),
                                              .duration_ns = open->duration_ns});
    window_list_select(&windows, relative_range_from(range, windows.items[0].start_ns));
    if (windows.count > MOST_REPORT_WINDOWS) {
        fail("that is more than %d windows; choose a shorter range, or use `ktally report`",
             MOST_REPORT_WINDOWS);
        return MHD_HTTP_BAD_REQUEST;
    }
    bool has_open = windows.count && !*windows.items[windows.count - 1].name;
    if (windows.count)
        windows_choose_timeline(pages->folder->fd, &windows, 0, MOST_SLICES_IN_PAGE, &summing->timeline);
    windows.count -= has_open;
    summing_prepare(summing, open, now_ns - MIN(open->duration_ns / 2, now_ns));
    return windows_sum(pages->folder->fd, &windows, summing, sum, failures) &&
                   (!has_open || merger_add(sum, open))
               ? MHD_HTTP_OK
               : MHD_HTTP_BAD_REQUEST;
}

// The usual error for a key that was not recorded tells of an option, which the page's reader cannot give.
static bool check_recorded(const struct view *view, const struct profile *profile)
{
    SCOPED_ARRAY key_list asked = view_keys_of_fields(view, profile), recorded = {0};
    for (enum key key = 0; key < KEY_COUNT; key++)
        if (profile_available_keys(profile) & KEY_BIT(key))
            key_list_add(&recorded, key_name(key));
    key_list_add_fields(&recorded, profile);
    SCOPED_MEMORY const char **names = allocate(recorded.count + 1, sizeof *names);
    for (size_t i = 0; i < recorded.count; i++)
        names[i] = recorded.items[i].name;
    array_each (key, &asked) {
        if (key_list_check_recorded(&(key_list){.items = key, .count = 1}, profile))
            continue;
        if (key->key == KEY_OTHER_LABEL && !field_name_parse(key->name, &(struct field_name){0}))
            return fail("by: %s", error_message());
        SCOPED_MEMORY char *advice = spelling_advice("", names, recorded.count);
        return fail("by: the agent did not record the key '%s' in that range; %s", key->name, advice);
    }
    return true;
}

static bool print_page(const struct profile *profile, const struct html_query *query, FILE *body)
{
    struct format format = *format_find("html");
    format.query = query;
    // Source code and machine code are left out, since they would show files that the client may not read.
    struct view view = {.format = &format, .omits_code = true};
    bool has_own_keys = profile_shows_waits(profile) || profile_uses_fields(profile);
    SCOPED_MEMORY char *copy = copy_string(query->by ?: has_own_keys ? "" : "comm,func");
    for (char *rest, *key = strtok_r(copy, ", ", &rest); key; key = strtok_r(NULL, ", ", &rest))
        array_push(&view.keys, key);
    bool printed = view.keys.count <= MOST_REPORT_KEYS
                       ? check_recorded(&view, profile) && view_print(&view, profile, body)
                       : fail("by: that is too many keys; give at most %d", MOST_REPORT_KEYS);
    array_free(&view.keys);
    return printed;
}

// A URL's + arrives as a space, so `until=+2s` would otherwise mean two seconds ago.
static char *with_plus_restored(const char *time)
{
    return time ? format_string("%s%s", *time == ' ' ? "+" : "", time + (*time == ' ')) : NULL;
}

static struct html_query query_of(const struct http_request *request)
{
    const char *until = http_argument(request, "until");
    const char *since = http_argument(request, "since") ?: until ? NULL : "5m";
    return (struct html_query){with_plus_restored(since), with_plus_restored(until),
                               http_argument(request, "by")};
}

static void query_free(struct html_query *query)
{
    free((char *)query->since);
    free((char *)query->until);
}

static bool check_end(const char *name, const char *text, uint64_t now_ns)
{
    struct relative_range range;
    if (!text || *text != '+')
        return !text || parse_time(name, text, now_ns, &(uint64_t){0});
    return parse_relative_range(text, NULL, now_ns, &range) ||
           fail("%s: '%.100s' is not a time after the first window's start; write it like +90s or +2h", name,
                text);
}

// Each end is checked by itself first, so that an error names the parameter and not an option.
static bool parse_range(const struct html_query *query, uint64_t now_ns, struct relative_range *range)
{
    return check_end("since", query->since, now_ns) && check_end("until", query->until, now_ns) &&
           (parse_relative_range(query->since, query->until, now_ns, range) ||
            fail("the range from %s to %s is empty; since must be the earlier time, as in since=10m and "
                 "until=5m",
                 query->since ?: "the start", query->until ?: "now"));
}

static void explain_report(const char *message, const struct http_request *request, FILE *body)
{
    SCOPED(query_free) struct html_query query = query_of(request);
    html_print_error(message, &query, body);
}

static unsigned answer_report(void *context, struct http_request *request, FILE *body)
{
    static const char *const parameters[] = {"since", "until", "by"};
    const struct pages *pages = context;
    SCOPED(query_free) struct html_query query = query_of(request);
    uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    struct relative_range range;
    if (!http_check_arguments(request, parameters, COUNT_OF(parameters)) ||
        !parse_range(&query, now_ns, &range))
        return MHD_HTTP_BAD_REQUEST;
    SCOPED_MERGER struct merger *sum = merger_new_keeping_paths();
    SCOPED(window_failures_free) struct window_failures failures = {0};
    struct summing summing = {.most_rows = MOST_REPORT_ROWS};
    unsigned status = sum_range(pages, range, now_ns, &summing, sum, &failures);
    if (status != MHD_HTTP_OK)
        return status;
    SCOPED_PROFILE struct profile *profile = conceal(summing_finish(&summing, sum));
    if (!profile) {
        window_failures_explain(&failures);
        return MHD_HTTP_NOT_FOUND;
    }
    return print_page(profile, &query, body) ? MHD_HTTP_OK : MHD_HTTP_BAD_REQUEST;
}

bool pages_serve(struct pages *pages, struct http_server *server)
{
    static const struct http_route routes[] = {
        {"/", "text/html; charset=utf-8", html_security_policy, HTTP_TRUSTED, 2, answer_report,
         explain_report},
        {"/debug/pprof/profile", "application/octet-stream", NULL, HTTP_TRUSTED, 4, answer_profile, NULL},
        {"/metrics", "text/plain; version=0.0.4; charset=utf-8", NULL, HTTP_ANYONE, 16, answer_metrics, NULL},
    };
    const struct client_limits limits = {
        .asking_ns = 5 * NS_PER_SECOND, .reading_ns = 60 * NS_PER_SECOND, .most_waiting = 24};
    return http_server_start(server, routes, COUNT_OF(routes), limits, pages);
}
