// meter FILE COMMAND...: runs the command, and writes what it cost to FILE as "name value" lines.
// As a profiler's target, it also writes what that profiler spent meanwhile. The profiler is its parent, or
// the process that PROFILER_PID names.
#include <bpf/bpf.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/workloads/workload.h"

struct profiler {
    uint64_t runs, run_ns; // of its perf_event programs
    uint64_t map_bytes;
};

static int profiler_pid(void)
{
    const char *given = getenv("PROFILER_PID");
    return given ? (int)strtol(given, NULL, 10) : getppid();
}

static uint64_t member(const char *text, const char *name)
{
    const char *found = strstr(text, name);
    return found ? strtoull(found + strlen(name), NULL, 10) : 0;
}

// Reading a descriptor's information makes no map system call, which would cost the profiler samples.
static void add_descriptor(struct profiler *profiler, const char *path, uint64_t *seen_maps, size_t *count)
{
    char text[4096] = {0};
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    fread(text, 1, sizeof text - 1, file);
    fclose(file);
    if (!strstr(text, "link_type:") && member(text, "\nprog_type:") == BPF_PROG_TYPE_PERF_EVENT) {
        profiler->runs += member(text, "\nrun_cnt:");
        profiler->run_ns += member(text, "\nrun_time_ns:");
    }
    uint64_t map = member(text, "\nmap_id:");
    for (size_t i = 0; i < *count; i++)
        map = seen_maps[i] == map ? 0 : map;
    if (map) {
        seen_maps[(*count)++] = map;
        profiler->map_bytes += member(text, "\nmemlock:");
    }
}

static struct profiler read_profiler(void)
{
    char pattern[64];
    snprintf(pattern, sizeof pattern, "/proc/%d/fdinfo/*", profiler_pid());
    glob_t paths;
    require(glob(pattern, 0, NULL, &paths) == 0, pattern);
    struct profiler profiler = {0};
    uint64_t *seen_maps = calloc(paths.gl_pathc, sizeof *seen_maps);
    require(seen_maps != NULL, "calloc");
    for (size_t i = 0, count = 0; i < paths.gl_pathc; i++)
        add_descriptor(&profiler, paths.gl_pathv[i], seen_maps, &count);
    free(seen_maps);
    globfree(&paths);
    return profiler;
}

// Returns the size of those pages of BPF maps that are also in the profiler's resident set.
static uint64_t mapped_kib(void)
{
    char path[64], line[4096];
    snprintf(path, sizeof path, "/proc/%d/smaps", profiler_pid());
    FILE *file = fopen(path, "r");
    require(file != NULL, path);
    uint64_t kib = 0;
    for (int in_map = 0; fgets(line, sizeof line, file);) {
        in_map |= strstr(line, "anon_inode:bpf-map") != NULL;
        if (in_map && strncmp(line, "Rss:", strlen("Rss:")) == 0) {
            kib += member(line, "Rss:");
            in_map = 0;
        }
    }
    fclose(file);
    return kib;
}

static uint64_t timeval_ns(struct timeval time)
{
    return timespec_ns((struct timespec){time.tv_sec, time.tv_usec * 1000});
}

int main(int argc, char **argv)
{
    require(argc > 2, "usage: meter FILE COMMAND...");
    // The statistics slow every BPF program, so they are on only where they are the measure.
    if (getenv("BPF_STATISTICS"))
        require(bpf_enable_stats(BPF_STATS_RUN_TIME) >= 0, "bpf_enable_stats");
    struct profiler before = read_profiler();
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (child == 0)
        require(execvp(argv[2], argv + 2) == 0, argv[2]);
    int status;
    struct rusage usage;
    require(child > 0 && wait4(child, &status, 0, &usage) == child, "wait4");
    uint64_t wall_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
    struct profiler after = read_profiler();
    if (status != 0)
        return EXIT_FAILURE;

    FILE *out = fopen(argv[1], "w");
    require(out != NULL, argv[1]);
    fprintf(out, "wall_ms %.3f\ncpu_ms %.3f\nrss_kib %ld\n", (double)wall_ns / NS_PER_MS,
            (double)(timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime)) / NS_PER_MS, usage.ru_maxrss);
    fprintf(out, "maps_kib %" PRIu64 "\nmapped_kib %" PRIu64 "\n", after.map_bytes / 1024, mapped_kib());
    if (after.runs > before.runs)
        fprintf(out, "bpf_runs %" PRIu64 "\nbpf_ns %.1f\n", after.runs - before.runs,
                (double)(after.run_ns - before.run_ns) / (double)(after.runs - before.runs));
    return fclose(out) != 0;
}
