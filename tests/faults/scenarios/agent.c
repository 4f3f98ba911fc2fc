// Scenarios of the agent: one that serves HTTP, and one that ships its windows to a ClickHouse server.
#include <dirent.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/error.h"
#include "profile/file.h"
#include "profile/window_folder.h"
#include "tests/faults/known_stacks.h"
#include "tests/faults/scenarios/scenarios.h"
#include "tests/support/clickhouse.h"

#define FOLDER "windows"
#define AGENT "agent", "--dir", FOLDER, "--no-call-graph", EVERY_FAULT

static int port;
static const char *address, *server_url, *wrong_answer;

static void close_folder(void *folder)
{
    closedir(folder);
}

// The windows of an earlier agent are left out of the sum.
static const char *judge_folder(const struct trial *trial)
{
    bool succeeded = trial->ktally->status == 0;
    DIR *folder = opendir(FOLDER);
    if (!folder)
        return succeeded ? "there is no folder" : NULL;
    defer(close_folder, folder);
    SCOPED_MERGER struct merger *merger = merger_new();
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct window_file window;
        const char *name = text(" %s ", entry->d_name);
        // An agent may die while it writes one of the new lists, and the next one replaces it.
        if (strstr(" . .. .lock .ages .shipped ", name) ||
            (!succeeded && strstr(" .ages.new .shipped.new ", name)))
            continue;
        if (!window_parse_name(entry->d_name, &window))
            return text("it left %s behind", entry->d_name);
        SCOPED_PROFILE struct profile *profile = profile_load(text(FOLDER "/%s", entry->d_name));
        if (!profile || (strcmp(profile_string(profile, profile->target), "./server") != 0 &&
                         !merger_add(merger, profile)))
            return error_message();
    }
    SCOPED_PROFILE struct profile *sum = merger_finish(merger);
    return !succeeded ? NULL : sum ? judge_stacks(trial, sum, touches) : "there is no window";
}

static void choose_port(void)
{
    port = unused_port();
}

// Runs go on side by side, so each has a loopback address of its own. The old window is due to be deleted.
static const char *const *serve_touches(void)
{
    address = text("127.1.%d.%d:%d", getpid() >> 7 & 0xff, 1 + (getpid() & 0x7f), port);
    check(mkdir(FOLDER, 0700) == 0);
    add_window(FOLDER, random_profile(1, true), "earlier", 7200);
    return ARGUMENTS(AGENT, "--keep", "1h", "--listen", address, "--", TOUCHING, "wait");
}

// After a fault a request may be refused or dropped, but an answer that claims success must be whole.
static void request(const struct trial *trial, const char *path, const char *last_words)
{
    const struct process *curl = run("curl", "-sf", "-m", trial->record->has_failed ? "2" : "20", "--noproxy",
                                     "*", text("http://%s%s", address, path));
    if (curl->status ? !trial->record->has_failed : !strstr(curl->out, last_words))
        wrong_answer = text("the answer to %s is not whole", path);
}

static void request_pages(struct trial *trial)
{
    WHILE_RUNNING_AWAIT(trial, strstr(read_descriptor(trial->ktally->err_fd, NULL), "ready"));
    if (!goes_on(trial))
        return;
    request(trial, "/metrics", "ktally_");
    request(trial, "/", "</html>");
    // This ends the command, unless the agent has failed and ended it.
    signal(SIGPIPE, SIG_IGN);
    check(write(trial->ktally->in_fd, "\n", 1) == 1 || errno == EPIPE);
}

static const char *judge_served(const struct trial *trial)
{
    return wrong_answer ?: judge_folder(trial);
}

const struct scenario agent_scenario = {FOLDER,
                                        FILLS_FOLDER,
                                        .has_log = true,
                                        .set_up = choose_port,
                                        .arguments = serve_touches,
                                        .attend = request_pages,
                                        .judge = judge_served};

static void start_clickhouse(void)
{
    server_url = start_server(new_server())->url;
    run_ok(ktally_path(), "fleet", "--clickhouse", server_url, "--create");
}

static const char *own_host(void)
{
    return text("run%d", getpid());
}

// An earlier agent has left a window to ship.
static const char *const *ship_touches(void)
{
    struct profile *earlier = test_profile("page-faults", true);
    add_samples(earlier, "main;serve", "comm=server,pid=9", 5);
    check(mkdir(FOLDER, 0700) == 0);
    add_window(FOLDER, earlier, own_host(), 60);
    return ARGUMENTS(AGENT, "--label", text("host=%s", own_host()), "--clickhouse", server_url, "--",
                     TOUCHING);
}

static const char *counted_by(const char *const *command)
{
    const struct process *report =
        finish(start_args(join_args(command, ARGS("--by", "func", "--format", "csv")), NULL, NULL));
    return report->status ? report->err : report->out;
}

// An agent that leaves a window unshipped must say so, and the next one must ship it, and no window twice.
static const char *judge_shipped(const struct trial *trial)
{
    const char *problem = judge_folder(trial);
    if (problem)
        return problem;
    if (trial->ktally->status || strstr(trial->ktally->err, "not shipped"))
        ship_folder(server_url, FOLDER);
    const char *saved_rows = counted_by(ARGS(ktally_path(), "report", FOLDER));
    const char *shipped_rows =
        counted_by(ARGS(ktally_path(), "fleet", "--clickhouse", server_url, "--host", own_host()));
    return strcmp(saved_rows, shipped_rows) == 0
               ? NULL
               : text("the server has\n%.300s\nand the folder\n%.300s", shipped_rows, saved_rows);
}

const struct scenario shipping_scenario = {FOLDER,
                                           FILLS_FOLDER,
                                           .has_log = true,
                                           .set_up = start_clickhouse,
                                           .arguments = ship_touches,
                                           .judge = judge_shipped};
