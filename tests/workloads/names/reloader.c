// reloader PATH FIRST SECOND: waits, copies the library FIRST to PATH and runs it there. Then it writes
// SECOND over it, loads that at the same address, says "reloaded", and waits again before it runs that.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "tests/workloads/workload.h"

static void copy_in_place(const char *from, const char *to)
{
    int source = open(from, O_RDONLY), target = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0700);
    require(source >= 0 && target >= 0 && sendfile(target, source, NULL, 1 << 30) > 0, to);
    require(futimens(target, (struct timespec[]){{1, 0}, {1, 0}}) == 0, to);
    close(source);
    close(target);
}

static void *load_as(const char *library, const char *path)
{
    copy_in_place(library, path);
    void *handle = dlopen(path, RTLD_NOW);
    require(handle != NULL, path);
    return handle;
}

int main(int argc, char **argv)
{
    require(argc == 4, "arguments");
    await_go();
    void *first = load_as(argv[2], argv[1]);
    ((void (*)(uint64_t))dlsym(first, "run_plugin"))(200);
    dlclose(first);
    void *second = load_as(argv[3], argv[1]);
    puts("reloaded");
    await_go();
    ((void (*)(uint64_t))dlsym(second, "run_plugin"))(200);
    return 0;
}
