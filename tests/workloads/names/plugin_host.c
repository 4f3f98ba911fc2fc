// plugin_host ROUNDS LIBRARY MS LIBRARY MS...: loads, runs and unloads each in turn, all at one address.
#include <dlfcn.h>

#include "tests/workloads/workload.h"

int main(int argc, char **argv)
{
    void (*first)(uint64_t) = NULL;
    for (uint64_t rounds = number_argument(argc, argv, 1, 1); rounds > 0; rounds--) {
        for (int index = 2; index + 1 < argc; index += 2) {
            void *library = dlopen(argv[index], RTLD_NOW);
            require(library != NULL, argv[index]);
            void (*run)(uint64_t) = (void (*)(uint64_t))dlsym(library, "run_plugin");
            first = first ?: run;
            require(run && run == first, "loaded at another address");
            run(number_argument(argc, argv, index + 1, 0));
            dlclose(library);
        }
    }
    return 0;
}
