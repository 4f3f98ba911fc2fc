// Stops itself, then runs through every awkward kind of frame, for a tracer that unwinds at each instruction.
#include <signal.h>

#include "tests/workloads/workload.h"

static volatile int sink;

DISTINCT static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

DISTINCT static void touch(volatile char *byte)
{
    *byte = 1;
}

DISTINCT static void large_frame(void)
{
    char bytes[200000];
    touch(bytes);
}

DISTINCT static void realigned_frame(size_t size)
{
    _Alignas(128) char aligned[8];
    touch(aligned);
    touch(__builtin_alloca(size));
}

DISTINCT static void handler(int signal)
{
    char byte;
    touch(&byte);
    sink = signal;
}

DISTINCT static void finished(void)
{
    _exit(0);
}

// The call is this function's last instruction, so it returns to some other function's first.
DISTINCT _Noreturn static void ends_in_call(void)
{
    sink = *(volatile unsigned char *)__builtin_return_address(0); // makes even clang save it
    finished();
    __builtin_unreachable();
}

int main(void)
{
    static char other_stack[1 << 16];
    require(sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL) == 0,
            "sigaltstack");
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    action.sa_flags |= SA_ONSTACK;
    sigaction(SIGUSR2, &action, NULL);
    raise(SIGSTOP);

    int numbers[] = {3, 1, 2, 5, 4};
#ifdef __i386__
    sink = compare(numbers, numbers + 1); // qsort calls memcpy, which glibc describes wrongly there
#else
    qsort(numbers, sizeof numbers / sizeof *numbers, sizeof *numbers, compare);
#endif
    large_frame();
    realigned_frame(100);
    raise(SIGUSR1);
    raise(SIGUSR2);
    if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
        _exit(0);
    ends_in_call();
}
