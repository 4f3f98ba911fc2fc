// Turns each system call of ktally's libraries into a signal, whose handler makes the call or fails it. The
// handler runs on the caller's stack, so it can tell who called.
//
// A command that ktally starts inherits the seccomp filter. It is spared because the filter looks at the
// caller's address, and only ktally is started with the old layout of memory, in which libraries lie lower.
#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "tests/faults/shim/shim.h"

#define TRAP_SIGNAL_BIT (UINT64_C(1) << (SIGSYS - 1))

#if defined(__x86_64__)
#define ARGUMENTS_OF(machine)                                                                                \
    {                                                                                                        \
        (machine).gregs[REG_RDI], (machine).gregs[REG_RSI], (machine).gregs[REG_RDX],                        \
            (machine).gregs[REG_R10], (machine).gregs[REG_R8], (machine).gregs[REG_R9]                       \
    }
#define RESULT_OF(machine) (machine).gregs[REG_RAX]
#else
#define ARGUMENTS_OF(machine)                                                                                \
    {                                                                                                        \
        (long)(machine).regs[0], (long)(machine).regs[1], (long)(machine).regs[2], (long)(machine).regs[3],  \
            (long)(machine).regs[4], (long)(machine).regs[5]                                                 \
    }
#define RESULT_OF(machine) (machine).regs[0]
#endif

// A trap whose signal is blocked kills the process, so the signal is taken out of every mask. The mask that
// holds after the handler is the one in its context.
static long set_mask(const long *arguments, ucontext_t *context)
{
    uint64_t mask = arguments[1] ? *(const uint64_t *)arguments[1] & ~TRAP_SIGNAL_BIT : 0;
    if (real_syscall(SYS_rt_sigprocmask, arguments[0], arguments[1] ? &mask : NULL, arguments[2],
                     sizeof mask))
        return -errno;
    return real_syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &context->uc_sigmask, sizeof mask);
}

static long set_action(const long *arguments)
{
    struct {
        uint64_t handler, flags, restorer, mask;
    } action = {0};
    if (arguments[1])
        memcpy(&action, (const void *)arguments[1], sizeof action);
    action.mask &= ~TRAP_SIGNAL_BIT;
    return real_syscall(SYS_rt_sigaction, arguments[0], arguments[1] ? &action : NULL, arguments[2],
                        sizeof action.mask)
               ? -errno
               : 0;
}

static void handle_trap(int signal __attribute__((unused)), siginfo_t *info, void *untyped)
{
    ucontext_t *context = untyped;
    int earlier_error = errno;
    const long arguments[CALL_ARGUMENTS] = ARGUMENTS_OF(context->uc_mcontext);
    long result = info->si_syscall == SYS_rt_sigprocmask ? set_mask(arguments, context)
                  : info->si_syscall == SYS_rt_sigaction ? set_action(arguments)
                                                         : make_call(info->si_syscall, arguments);
    RESULT_OF(context->uc_mcontext) = result;
    errno = earlier_error;
}

#define LOAD(member, offset)                                                                                 \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member) + (offset))
#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define ALLOW_CALL(name) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), ALLOW

void trap_system_calls(enum effort effort)
{
    enum {
        HIGH_HALF = 4,
        LARGE_READ = 1 << 16,
        LIBRARIES_SPAN = 8 // in units of 4 GiB
    };
    Dl_info place;
    const ElfW(Sym) *symbol = NULL;
    dladdr1(real_syscall, &place, (void **)&symbol, RTLD_DL_SYMENT);
    uintptr_t exempt = (uintptr_t)real_syscall;
    // clang-format off
    struct sock_filter rules[] = {
        LOAD(instruction_pointer, HIGH_HALF),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)(exempt >> 32) - 1),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, LIBRARIES_SPAN, 0, 1),
        ALLOW,
        LOAD(instruction_pointer, 0),
        BPF_STMT(BPF_ALU | BPF_SUB | BPF_K, (uint32_t)exempt),
        BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, (uint32_t)symbol->st_size, 1, 0),
        ALLOW,
        LOAD(nr, 0),
        // A handler cannot make these for its caller. fork() and pthread_create() are failed as functions.
        ALLOW_CALL(clone), ALLOW_CALL(clone3), ALLOW_CALL(execve), ALLOW_CALL(exit), ALLOW_CALL(exit_group),
        ALLOW_CALL(rt_sigreturn),
        // These cannot fail for want of anything, and change nothing outside the process.
        ALLOW_CALL(brk), ALLOW_CALL(munmap), ALLOW_CALL(close), ALLOW_CALL(getpid),
        ALLOW_CALL(gettid), ALLOW_CALL(rseq), ALLOW_CALL(set_robust_list), ALLOW_CALL(clock_gettime),
        // The kernel hands out its BTF a page at a time, which would make most of the calls.
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_read, 0, 3),
        LOAD(args[2], 0),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, effort == EACH_STEP ? UINT32_MAX : LARGE_READ, 0, 1),
        ALLOW,
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    // clang-format on
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    struct sigaction action = {.sa_sigaction = handle_trap, .sa_flags = SA_SIGINFO | SA_NODEFER};
    if (sigaction(SIGSYS, &action, NULL) != 0 ||
        real_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter) != 0)
        abort();
}
