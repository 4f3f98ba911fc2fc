// act STEP...: performs the steps in order.
//   touch N      takes N page faults, all at one instruction of touch()
//   audit N      does the same, and prints how many faults the kernel counted meanwhile
//   fill N       makes the kernel take N page faults
//   trickle N    takes N page faults in trickle(), 0.1 ms of CPU time apart
//   spin MS      spends CPU time in spin()
//   copy MS      spends CPU time in the kernel
//   loop N       runs 2 N instructions in count_down()
//   name TEXT, user UID, cpu N, cgroup FOLDER    changes the calling task
//   say LABEL    prints "LABEL=TID;" on standard error, which leaves standard output to the report
//   wait         says "ready", then waits for a byte of standard input
//   exit STATUS
//   fork [ STEP... ], thread [ STEP... ]    starts a task; `join` waits for those that this task started
//   pid N        chooses the id of the next fork
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/workloads/instructions.h"
#include "tests/workloads/pages.h"

ASSEMBLY_FUNCTION(touch, TOUCH_BODY);
ASSEMBLY_FUNCTION(count_down, COUNT_DOWN_BODY);

static _Thread_local pthread_t threads[16];
static _Thread_local size_t thread_count;
static _Thread_local pid_t next_pid;

static void *perform(void *steps);

static uint64_t number(const char *text)
{
    return strtoull(text, NULL, 0);
}

static void touch_pages(const char *count)
{
    char *pages = fresh_pages(number(count));
    preload_code(touch, 1);
    for (size_t i = 0, end = number(count) * page_size(), step = page_size(); i < end; i += step)
        touch(pages + i);
}

static long faults_so_far(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt + usage.ru_majflt;
}

// The kernel may move the code or the stack of a long loop, which adds a fault.
static void audit(const char *count)
{
    // What touch_pages does before its loop is done once in advance, so that it adds no fault.
    preload_code(touch, 1);
    fresh_pages(number("1"));
    long before = faults_so_far();
    touch_pages(count);
    printf("%ld\n", faults_so_far() - before);
}

static void read_zeros(char *buffer, size_t size)
{
    int fd = open("/dev/zero", O_RDONLY);
    require(read(fd, buffer, size) == (ssize_t)size, "/dev/zero");
    close(fd);
}

static void fill(const char *count)
{
    read_zeros(fresh_pages(number(count)), number(count) * page_size());
}

static DISTINCT void trickle(const char *count)
{
    volatile char *pages = fresh_pages(number(count));
    for (size_t i = 0; i < number(count); i++) {
        spin_ns(NS_PER_MS / 10);
        (void)pages[i * page_size()];
    }
}

static DISTINCT void spin(const char *ms)
{
    spin_ms(number(ms));
}

static void copy(const char *ms)
{
    static char buffer[1 << 20];
    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + number(ms) * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        read_zeros(buffer, sizeof buffer);
}

static void loop(const char *rounds)
{
    count_down(number(rounds));
}

static void set_name(const char *name)
{
    require(prctl(PR_SET_NAME, name) == 0, "name");
}

static void set_user(const char *uid)
{
    require(setuid((uid_t)number(uid)) == 0, "user");
}

static void set_cpu(const char *cpu)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(number(cpu), &cpus);
    require(sched_setaffinity(0, sizeof cpus, &cpus) == 0, "cpu");
}

static void set_cgroup(const char *folder)
{
    int fd = chdir(folder) == 0 ? open("cgroup.procs", O_WRONLY) : -1;
    require(write(fd, "0", 1) == 1, folder);
    close(fd);
}

static void say(const char *label)
{
    dprintf(STDERR_FILENO, "%s=%d;\n", label, gettid());
}

static void wait_for_byte(void)
{
    char byte;
    say("ready");
    require(read(STDIN_FILENO, &byte, 1) >= 0, "wait");
}

static void exit_with(const char *status)
{
    exit((int)number(status));
}

static void choose_pid(const char *pid)
{
    next_pid = (pid_t)number(pid);
}

static void start_process(char **steps)
{
    struct clone_args chosen = {.exit_signal = SIGCHLD, .set_tid = (uintptr_t)&next_pid, .set_tid_size = 1};
    long child = next_pid ? syscall(SYS_clone3, &chosen, sizeof chosen) : fork();
    require(child >= 0, "fork");
    next_pid = 0;
    if (child == 0) {
        thread_count = 0;
        perform(steps);
        _exit(EXIT_SUCCESS);
    }
}

static void join(void)
{
    while (thread_count)
        pthread_join(threads[--thread_count], NULL);
    for (int status; waitpid(-1, &status, __WNOTHREAD) > 0;)
        require(status == 0, "a child failed");
}

static void perform_with_argument(const char *name, const char *argument)
{
    static const struct {
        const char *name;
        void (*perform)(const char *);
    } steps[] = {{"touch", touch_pages}, {"audit", audit},   {"fill", fill},         {"trickle", trickle},
                 {"spin", spin},         {"copy", copy},     {"loop", loop},         {"name", set_name},
                 {"user", set_user},     {"cpu", set_cpu},   {"cgroup", set_cgroup}, {"say", say},
                 {"exit", exit_with},    {"pid", choose_pid}};
    size_t i = 0;
    while (strcmp(steps[i].name, name) != 0)
        require(++i < sizeof steps / sizeof *steps, name);
    require(argument != NULL, name);
    steps[i].perform(argument);
}

static char **closing_bracket(char **step)
{
    for (int depth = 0;; step++) {
        require(*step != NULL, "no closing bracket");
        depth += (strcmp(*step, "[") == 0) - (strcmp(*step, "]") == 0);
        if (!depth)
            return step;
    }
}

static void *perform(void *steps)
{
    for (char **step = steps; *step && strcmp(*step, "]") != 0; step++) {
        if (strcmp(*step, "wait") == 0) {
            wait_for_byte();
        } else if (strcmp(*step, "join") == 0) {
            join();
        } else if (strcmp(*step, "fork") == 0) {
            start_process(step + 2);
            step = closing_bracket(step + 1);
        } else if (strcmp(*step, "thread") == 0) {
            require(pthread_create(&threads[thread_count++], NULL, perform, step + 2) == 0, "thread");
            step = closing_bracket(step + 1);
        } else {
            perform_with_argument(step[0], step[1]);
            step++;
        }
    }
    return NULL;
}

int main(int argc __attribute__((unused)), char **argv)
{
    perform(argv + 1);
    return 0;
}
