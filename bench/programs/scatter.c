// scatter MS: calls in turn into many functions of several libraries, with more data than a cache holds.
#include <dlfcn.h>
#include <regex.h>
#include <string.h>

#include "tests/workloads/workload.h"

enum {
    DATA_BYTES = 64 << 20,
    PIECE_BYTES = 2048
};

static void *find(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW), *function = handle ? dlsym(handle, name) : NULL;
    require(function != NULL, library);
    return function;
}

int main(int argc, char **argv)
{
    double (*gamma_of)(double) = find("libm.so.6", "tgamma");
    uint64_t (*crc64)(const void *, size_t, uint64_t) = find("liblzma.so.5", "lzma_crc64");
    int (*deflate)(void *, unsigned long *, const void *, unsigned long) = find("libz.so.1", "compress");
    int (*open_database)(const char *, void **) = find("libsqlite3.so.0", "sqlite3_open");
    int (*execute)(void *, const char *, void *, void *, void *) = find("libsqlite3.so.0", "sqlite3_exec");
    static char data[DATA_BYTES];
    void *database;
    require(open_database(":memory:", &database) == 0, "sqlite3_open");
    uint64_t end_ns = number_argument(argc, argv, 1, 1000) * NS_PER_MS;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
        char *piece = data + random() % (DATA_BYTES / PIECE_BYTES) * PIECE_BYTES, packed[2 * PIECE_BYTES];
        for (int i = 0; i < PIECE_BYTES; i += 32)
            snprintf(piece + i, 32, "%g", gamma_of((double)(random() % 1000) / 17));
        crc64(piece, PIECE_BYTES, 0);
        deflate(packed, &(unsigned long){sizeof packed}, piece, PIECE_BYTES);
        regex_t pattern;
        require(regcomp(&pattern, "([0-9]+\\.)+[0-9]*e[+-][0-9]+", REG_EXTENDED) == 0, "regcomp");
        require(regexec(&pattern, piece, 0, NULL, 0) != REG_ESPACE, "regexec");
        regfree(&pattern);
        execute(database, "create table t(a, b); insert into t values (1, 2); select * from t; drop table t",
                NULL, NULL, NULL);
    }
    return 0;
}
