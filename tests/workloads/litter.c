// Closes sockets and sleeps, so that the kernel frees them in a softirq while the CPU has no task.
#include <sys/socket.h>

#include "tests/workloads/workload.h"

int main(void)
{
    for (int round = 0; round < 80; round++) {
        for (int i = 0; i < 100; i++)
            require(close(socket(AF_UNIX, SOCK_DGRAM, 0)) == 0, "socket");
        usleep(20000);
    }
    return 0;
}
