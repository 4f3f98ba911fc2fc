// Gets the names and lines of a source's sampled positions. Names are kept from the time of the samples.
// Lines are read only now, if the file is still unchanged.
#include "loader/sources/lookup.h"

#include "base/safe_open.h"
#include "base/slow_call.h"
#include "loader/sources/file_names.h"

struct lines_job {
    struct source *source;
    struct source_lookup lookup;
    position_list addresses;
};

void source_lookup_free(struct source_lookup *lookup)
{
    line_info_close(TAKE(lookup->lines));
    symbol_file_free(TAKE(lookup->symbols));
}

static void lines_job_free(void *argument)
{
    SCOPED_MEMORY struct lines_job *job = argument;
    source_lookup_free(&job->lookup);
    array_free(&job->addresses);
    source_release(job->source);
}

static void read_lines(void *argument)
{
    struct lines_job *job = argument;
    struct source *source = job->source;
    struct wanted_lines wanted = {job->lookup.symbols, job->addresses.items, job->addresses.count};
    SCOPED_FD int fd = file_handle_open(source->handle);
    if (source_is_unchanged(source, fd))
        job->lookup.lines = line_info_open_for(&wanted, fd, source->path, source->root_fd);
    if (!source_is_unchanged(source, fd))
        line_info_close(TAKE(job->lookup.lines));
}

struct source_lookup source_look_up(struct source *source, const position_list *positions, bool wants_lines)
{
    bool answers = file_names_complete(source, positions);
    struct source_lookup lookup = {.symbols = file_names_excerpt(source, positions)};
    if (!answers || !wants_lines || !lookup.symbols || !source->keeps_file)
        return lookup;
    struct lines_job *job = allocate(1, sizeof *job);
    *job = (struct lines_job){.source = source_hold(source), .lookup = lookup};
    uint64_t address;
    array_each (position, positions)
        if (symbol_file_address(lookup.symbols, *position, &address))
            array_push(&job->addresses, address);
    // A call that is stuck keeps the symbols that it was given.
    if (!slow_call_run((struct slow_call){source->path, &source->names, read_lines, job}, lines_job_free))
        return (struct source_lookup){.symbols = file_names_excerpt(source, positions)};
    lookup = job->lookup;
    job->lookup = (struct source_lookup){0};
    lines_job_free(job);
    return lookup;
}
