// jit MS [UID]: runs generated code for MS. Its map first calls the code "replaced", then "compiled code".
// The map is given to UID if there is one. It prints the map's name, and leaves the map behind.
// With THEN_EXEC set, it goes on to exec itself, and runs code at the same address without writing a map.
#include <string.h>
#include <sys/mman.h>

#include "tests/workloads/workload.h"

// Counts its argument down to zero.
#ifdef __x86_64__
static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#else
static const uint32_t code[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#endif

static void write_map(const char *memory, int argc, char **argv)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    require(map != NULL, path);
    fprintf(map, "%p 100 replaced\n%p %zx compiled code\n", memory, memory, sizeof code);
    require(argc < 3 || fchown(fileno(map), (uid_t)number_argument(argc, argv, 2, 0), (gid_t)-1) == 0,
            "fchown");
    require(fclose(map) == 0 && fprintf(stderr, "%s\n", path) >= 0, path);
}

int main(int argc, char **argv)
{
    void *const same_place = (void *)0x200000000000;
    char *memory =
        mmap(same_place, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    memcpy(memory, code, sizeof code);
    __builtin___clear_cache(memory, memory + sizeof code);
    if (!getenv("HAS_EXECED"))
        write_map(memory, argc, argv);

    uint64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + number_argument(argc, argv, 1, 100) * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
        ((void (*)(uint64_t))memory)(3000000);
    if (getenv("THEN_EXEC"))
        require(execve(argv[0], argv, (char *[]){"HAS_EXECED=1", NULL}) == 0, "execve");
    return 0;
}
