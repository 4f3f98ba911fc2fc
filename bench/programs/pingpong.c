// pingpong echo FOLDER, and pingpong time FOLDER: pass a byte to and fro through two FIFOs. The second
// writes the nanoseconds of a round trip to FOLDER/trip: the first decile of many batches.
#include <fcntl.h>
#include <string.h>

#include "tests/workloads/workload.h"

// A batch spans several samples at the default rate.
#define BATCH_NS (5 * NS_PER_MS)

enum {
    BATCHES = 61,
    TRIPS_PER_CLOCK_READING = 50
};

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double time_batch(int ping, int pong)
{
    uint64_t began_ns = clock_ns(CLOCK_MONOTONIC), spent_ns = 0, trips = 0;
    for (char byte = 0; spent_ns < BATCH_NS; spent_ns = clock_ns(CLOCK_MONOTONIC) - began_ns)
        for (int i = 0; i < TRIPS_PER_CLOCK_READING; i++, trips++)
            require(write(ping, &byte, 1) == 1 && read(pong, &byte, 1) == 1, "trip");
    return (double)spent_ns / (double)trips;
}

int main(int argc, char **argv)
{
    require(argc == 3 && chdir(argv[2]) == 0, "usage: pingpong echo|time FOLDER");
    int echoes = strcmp(argv[1], "echo") == 0;
    int ping = open("ping", echoes ? O_RDONLY : O_WRONLY), pong = open("pong", echoes ? O_WRONLY : O_RDONLY);
    require(ping >= 0 && pong >= 0, "open");
    if (echoes) {
        for (char byte; read(ping, &byte, 1) == 1;)
            require(write(pong, &byte, 1) == 1, "write");
        return 0;
    }
    double trip_ns[BATCHES];
    for (int batch = 0; batch < BATCHES; batch++)
        trip_ns[batch] = time_batch(ping, pong);
    qsort(trip_ns, BATCHES, sizeof *trip_ns, ascending);
    FILE *out = fopen("trip", "w");
    require(out && fprintf(out, "%.0f\n", trip_ns[BATCHES / 10]) > 0 && fclose(out) == 0, "trip");
    return 0;
}
