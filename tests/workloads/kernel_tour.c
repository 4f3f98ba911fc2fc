// kernel_tour ROUNDS: spends time in the kernel itself, in the module wp512, and in a seccomp filter, which
// is generated code. With a second argument, `short`, it only hashes single bytes, so that the modules make
// many calls into the kernel.
#include <linux/filter.h>
#include <linux/if_alg.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel skips a filter that looks only at the call's number.
static int add_long_filter(void)
{
    static struct sock_filter steps[2000];
    size_t count = sizeof steps / sizeof *steps;
    for (size_t i = 0; i < count - 1; i++)
        steps[i] =
            (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args));
    steps[count - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){(unsigned short)count, steps});
}

int main(int argc, char **argv)
{
    static char block[4096];
    struct sockaddr_alg name = {.salg_family = AF_ALG, .salg_type = "hash", .salg_name = "wp512"};
    int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);
    if (argc < 2 || bind(algorithm, (struct sockaddr *)&name, sizeof name) != 0 || add_long_filter() != 0)
        return EXIT_FAILURE;
    int hash = accept(algorithm, NULL, NULL);
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        size_t size = argc == 2 ? sizeof block : 1;
        if (write(hash, block, size) != (ssize_t)size)
            return EXIT_FAILURE;
        for (int call = 0; argc == 2 && call < 100; call++)
            syscall(SYS_getppid);
    }
    return EXIT_SUCCESS;
}
