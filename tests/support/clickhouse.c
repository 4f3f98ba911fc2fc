// Runs scratch ClickHouse servers, ships windows to them, and compares their answers with local reports.
#include "tests/support/clickhouse.h"

#include <arpa/inet.h>
#include <glob.h>
#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "profile/file.h"
#include "profile/window_folder.h"
#include "tests/support/report.h"

static bool try_port(int port, bool binding)
{
    SCOPED_FD int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
    check(fd >= 0);
    return (binding ? bind : connect)(fd, (struct sockaddr *)&address, sizeof address) == 0;
}

int unused_port(void)
{
    static int port;
    port = port ?: 12000 + getpid() % 190 * 100;
    while (!try_port(++port, true))
        check(port < 32000);
    return port;
}

void await_port(int port)
{
    AWAIT(try_port(port, false));
}

struct test_server *new_server(void)
{
    struct test_server *server = defer(free, allocate(1, sizeof *server));
    *server =
        (struct test_server){.folder = temp_folder(), .http_port = unused_port(), .tcp_port = unused_port()};
    server->url = text("http://127.0.0.1:%d", server->http_port);
    return server;
}

struct test_server *start_server(struct test_server *server)
{
    if (run("sh", "-c", "PATH=$PATH:/usr/sbin; command -v clickhouse-server")->status != 0)
        skip(); // Debian 13 has no package of it
    int own = server->tcp_port, other = server->other_shard ? server->other_shard->tcp_port : 0;
    // Both servers list the shards in the same order.
    const char *const *shards =
        ARGS(text("%d", own < other ? own : other), text("%d", own < other ? other : own));
    server->process = start_args(
        join_args(ARGS("env", text("SCRATCH_PASSWORD=%s", TEST_PASSWORD), "scripts/scratch-clickhouse",
                       server->folder, text("%d", server->http_port), text("%d", own)),
                  other ? shards : ARGS(NULL)),
        NULL, NULL);
    await_port(server->http_port);
    run_sql(server, "SELECT 1");
    return server;
}

const char *run_sql(const struct test_server *server, const char *sql)
{
    return run_ok("curl", "-sS", "--fail-with-body", "--noproxy", "*", "--data-binary", sql, server->url)
        ->out;
}

const char *add_window(const char *folder, struct profile *profile, const char *host, uint64_t seconds_ago)
{
    static uint64_t now_ns;
    now_ns = now_ns ?: clock_ns(CLOCK_REALTIME);
    profile->host = profile_add_string(profile, host);
    profile->start_ns = now_ns - seconds_ago * NS_PER_SECOND;
    profile->duration_ns = 10 * NS_PER_SECOND;
    char name[WINDOW_NAME_SIZE];
    window_name(name, profile->start_ns, profile->duration_ns);
    const char *path = text("%s/%s", folder, name);
    check(rename(saved(profile), path) == 0);
    return path;
}

void stop_shipper(struct shipper **shipper)
{
    shipper_free(TAKE(*shipper));
}

static void release_shipper(void *shipper)
{
    stop_shipper(shipper);
    free(shipper);
}

struct shipper **start_shipper(struct clickhouse_settings settings, const char *folder)
{
    struct shipper **shipper = defer(release_shipper, allocate(1, sizeof(struct shipper *)));
    *shipper = shipper_start(&settings, folder);
    if (!*shipper)
        fail_test("%s", error_message());
    return shipper;
}

struct shipper_counters ship_folder(const char *url, const char *folder)
{
    struct shipper **shipper = start_shipper((struct clickhouse_settings){.url = url}, folder);
    AWAIT(!shipper_counters(*shipper).waiting);
    struct shipper_counters counters = shipper_counters(*shipper);
    stop_shipper(shipper);
    return counters;
}

static const char *const *with_windows(const char *const *arguments, const char *const *folders)
{
    for (; *folders; folders++) {
        glob_t found;
        check(glob(text("%s/ktally-*.pb.gz", *folders), 0, NULL, &found) == 0);
        for (size_t i = 0; i < found.gl_pathc; i++)
            arguments = join_args(arguments, ARGS(text("%s", found.gl_pathv[i])));
        globfree(&found);
    }
    return arguments;
}

void assert_fleet_equals_args(const char *url, const char *const *folders, const char *const *options)
{
    options = join_args(options, ARGS("--format", "json"));
    const char *const *report = with_windows(join_args(ARGS(ktally_path(), "report"), options), folders);
    json_t *local = report_of(start_args(report, NULL, NULL));
    struct process *query =
        start_args(join_args(ARGS(ktally_path(), "fleet", "--clickhouse", url), options), NULL, NULL);
    json_t *fleet = report_of(query);
    assert_string_equal(query->err, "");
    for (const char *const *member = ARGS("events", "rows", "duration"); *member; member++) {
        json_t *theirs = json_object_get(fleet, *member), *ours = json_object_get(local, *member);
        // Show the first element that differs.
        for (size_t i = 0; i < json_array_size(ours) && i < json_array_size(theirs); i++) {
            if (!json_equal(json_array_get(theirs, i), json_array_get(ours, i))) {
                theirs = json_array_get(theirs, i);
                ours = json_array_get(ours, i);
            }
        }
        if (!json_equal(theirs, ours))
            fail_test("the %s differ for %s %s:\nfleet: %.1500s\nfiles: %.1500s", *member, options[0],
                      options[1], (char *)defer(free, json_dumps(theirs, JSON_ENCODE_ANY)),
                      (char *)defer(free, json_dumps(ours, JSON_ENCODE_ANY)));
    }
}
