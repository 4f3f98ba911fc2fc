// Loads and saves profile files. Loading inflates a file, recognises its format, and hands it to a reader.
#include "profile/file.h"

#include <fcntl.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/error.h"
#include "profile/conceal.h"
#include "profile/perf_text.h"
#include "profile/pprof_write.h"
#include "profile/readers.h"

#define PERF_DATA_ADVICE                                                                                     \
    "it is perf's own format; give its text instead, as in `perf script -i perf.data | ktally report -`"

enum {
    CHUNK_SIZE = 1 << 16
};

typedef ARRAY(uint8_t) byte_list;

static bool has_magic(const uint8_t *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

// A pprof file is full of bytes below the tab character, which text never has.
static bool is_text(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size && i < CHUNK_SIZE; i++)
        if (bytes[i] < '\t')
            return false;
    return true;
}

static bool check_start(const uint8_t *bytes, size_t size)
{
    static const struct {
        const char *magic, *cause;
    } others[] = {
        {"PERFILE2", PERF_DATA_ADVICE},
        {"2ELIFREP", PERF_DATA_ADVICE},
        {"\177ELF", "it is a program, not a profile; make one with `ktally record`"},
        {"\xff\xfe", "it is UTF-16 text; save it as UTF-8"},
        {"\xfe\xff", "it is UTF-16 text; save it as UTF-8"},
    };
    if (!size)
        return fail("it is empty; record it again");
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (has_magic(bytes, size, others[i].magic))
            return fail("%s", others[i].cause);
    // A first byte below 8 would start protobuf's field 0, which does not exist.
    return bytes[0] >= 8 || fail("it is neither pprof nor folded text; give a file from `ktally record`");
}

static bool starts_like_perf_text(const uint8_t *bytes, size_t size)
{
    return is_text(bytes, size) && is_perf_text((const char *)bytes, MIN(size, CHUNK_SIZE));
}

static bool read_by_format(struct profile *profile, const void *bytes, size_t size)
{
    if (!starts_like_perf_text(bytes, size))
        return is_text(bytes, size) ? folded_read(profile, bytes, size) : pprof_read(profile, bytes, size);
    SCOPED_PERF_TEXT struct perf_text *reader = perf_text_new(profile);
    return perf_text_read(reader, bytes, size) && perf_text_finish(reader);
}

struct profile *profile_parse(const void *bytes, size_t size)
{
    SCOPED_PROFILE struct profile *profile = profile_new();
    bool parsed = check_start(bytes, size) && read_by_format(profile, bytes, size);
    return parsed ? profile_conceal_kernel(TAKE(profile)) : NULL;
}

static bool check_stream(gzFile file)
{
    int error;
    gzerror(file, &error);
    if (error == Z_ERRNO)
        return fail("%m; give a file from `ktally record`");
    if (error == Z_BUF_ERROR)
        return fail("it is truncated; copy or record it again");
    return error == Z_OK || fail("its compressed data is damaged; copy or record it again");
}

// Appends a chunk. One that is not full is the last.
static bool read_chunk(gzFile file, byte_list *content, bool *has_more)
{
    int got = gzread(file, array_extend(content, CHUNK_SIZE), CHUNK_SIZE);
    if (!check_stream(file))
        return false;
    content->count -= (size_t)(CHUNK_SIZE - got);
    *has_more = got == CHUNK_SIZE;
    return true;
}

// Reads the chunk and all that follow it, holding one at a time.
static struct profile *stream_perf_text(gzFile file, byte_list *chunk)
{
    SCOPED_PROFILE struct profile *profile = profile_new();
    SCOPED_PERF_TEXT struct perf_text *reader = perf_text_new(profile);
    for (bool has_more; chunk->count;) {
        if (!perf_text_read(reader, (const char *)chunk->items, chunk->count))
            return NULL;
        chunk->count = 0;
        if (!read_chunk(file, chunk, &has_more))
            return NULL;
    }
    return perf_text_finish(reader) ? profile_conceal_kernel(TAKE(profile)) : NULL;
}

static struct profile *read_stream(gzFile file)
{
    SCOPED_ARRAY byte_list content = {0};
    bool has_more;
    if (!read_chunk(file, &content, &has_more) || !check_start(content.items, content.count))
        return NULL;
    if (has_more && starts_like_perf_text(content.items, content.count))
        return stream_perf_text(file, &content);
    while (has_more) {
        if (!read_chunk(file, &content, &has_more))
            return NULL;
        if (content.count > PROFILE_MOST_BYTES) {
            fail("it inflates past the limit of %d MiB; record for less time or with fewer keys",
                 PROFILE_MOST_BYTES >> 20);
            return NULL;
        }
    }
    return profile_parse(content.items, content.count);
}

struct profile *profile_read(int fd)
{
    gzFile file = gzdopen(fd, "r");
    if (!file)
        out_of_memory();
    struct profile *profile = read_stream(file);
    gzclose(file);
    return profile;
}

struct profile *profile_load(const char *path)
{
    int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                    : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        fail("%m; check its name and permissions");
    struct profile *profile = fd < 0 ? NULL : profile_read(fd);
    if (!profile)
        fail("cannot read '%s': %s", path, error_message());
    return profile;
}

void profile_save(const struct profile *profile, FILE *out)
{
    if (pprof_write(profile, PPROF_FOR_FILES, out) > PROFILE_MOST_BYTES)
        warning("the profile is larger than the %d MiB that ktally reads; narrow it with `go tool pprof`, or "
                "record fewer keys",
                PROFILE_MOST_BYTES >> 20);
}
