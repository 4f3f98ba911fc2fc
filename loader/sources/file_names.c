// Chooses how each file's names are read, and limits the memory and the descriptors that the files take.
#include "loader/sources/file_names.h"

#include <sched.h>

#include "base/clock.h"
#include "base/safe_open.h"
#include "base/slow_call.h"
#include "base/text.h"
#include "symbols/names/name_reader.h"

enum {
    MOST_WHOLE_BYTES = 256 << 20,    // of all whole files' names; further files are read on demand
    MOST_SAFEGUARD_BYTES = 48 << 20, // the part of that which large files may take
    MOST_NEW_POSITIONS = 1 << 18,    // any more wait until their snapshot is named
    DRAINS_AFTER_CHANGE = 2,         // by then, every sample from before the change has arrived
    MOST_FAILED_READINGS = 3,
    RECENT_SECONDS = 3600
};
#define SAFEGUARD_NS (60 * NS_PER_SECOND)
#define LATE_STACKS_NS NS_PER_SECOND // by then, the stacks that waited for a piece have been finished

struct names_job {
    struct source *source;
    position_list positions;
    bool is_last;
};

static void replace_symbols(struct file_names *names, struct symbol_file *symbols, enum names_state state)
{
    pthread_mutex_lock(&names->lock);
    struct symbol_file *old = names->symbols;
    names->symbols = symbols;
    names->state = state;
    pthread_mutex_unlock(&names->lock);
    symbol_file_free(old);
}

static bool is_large(const struct elf_file *program)
{
    uint64_t bytes = 0;
    array_each (segment, &program->code)
        bytes += segment->size;
    return bytes >= LARGE_CODE_BYTES;
}

static bool is_recent(struct timespec time)
{
    return time.tv_sec > (time_t)(clock_ns(CLOCK_REALTIME) / NS_PER_SECOND) - RECENT_SECONDS;
}

// A file that was just built or copied may be overwritten as soon as its process exits, before the last
// samples have arrived. Package managers keep the old modification time of what they put under /usr, and
// never write over it. /usr/local is not theirs.
static bool is_likely_to_be_overwritten(const struct source *source)
{
    bool is_packaged = starts_with(source->path, "/usr/") && !starts_with(source->path, "/usr/local/");
    return is_recent(source->opened_as.st_mtim) || (!is_packaged && is_recent(source->opened_as.st_ctim));
}

static int open_unchanged(const struct source *source)
{
    SCOPED_FD int fd = file_handle_open(source->handle);
    return source_is_unchanged(source, fd) ? take_fd(&fd) : -1;
}

static bool has_room_for_whole(void)
{
    return symbol_files_footprint() < MOST_WHOLE_BYTES;
}

static enum names_state choose_state(const struct source *source, const struct elf_file *program)
{
    if (descriptors_are_short(source->handle))
        return NAMES_FINAL;
    if (!has_room_for_whole())
        return NAMES_ON_DEMAND;
    if (!is_large(program))
        return NAMES_FINAL;
    bool has_room = safeguard_bytes < MOST_SAFEGUARD_BYTES;
    return has_room && is_likely_to_be_overwritten(source) ? NAMES_SAFEGUARD : NAMES_ON_DEMAND;
}

static struct symbol_file *read_first(struct source *source, enum names_state *state)
{
    SCOPED_FD int fd = open_unchanged(source);
    SCOPED_ELF_FILE struct elf_file *program = elf_file_open(fd, source->path);
    if (!program || !program->code.count)
        return NULL;
    *state = choose_state(source, program);
    struct symbol_file *symbols = *state != NAMES_ON_DEMAND && has_room_for_whole()
                                      ? symbol_file_load(fd, source->path, source->root_fd)
                                      : symbol_file_new_partial(program);
    if (!source_is_unchanged(source, fd))
        symbol_file_free(TAKE(symbols));
    return symbols;
}

static void run_first_reading(void *argument)
{
    struct source *source = argument;
    struct file_names *names = &source->names;
    enum names_state state = NAMES_FINAL;
    struct symbol_file *symbols = read_first(source, &state);
    if (!symbols)
        state = NAMES_FINAL;
    if (state == NAMES_SAFEGUARD) {
        names->safeguard.since_ns = clock_ns(CLOCK_MONOTONIC);
        safeguard_bytes += names->safeguard.bytes = symbol_file_footprint(symbols);
    }
    if (state == NAMES_FINAL && !source->keeps_file)
        source_close_file(source);
    names->cost_ns = slow_call_cpu_ns();
    replace_symbols(names, symbols, state);
    source_release(source);
}

// It has a thread of its own, because unwinding waits for the end of the opening.
void file_names_start(struct source *source)
{
    if (!slow_call_start(
            (struct slow_call){source->path, &source->names, run_first_reading, source_hold(source)}))
        run_first_reading(source);
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

// Returns them in ascending order.
static position_list addresses_of(const struct symbol_file *symbols, const position_list *positions,
                                  bool only_unknown)
{
    position_list addresses = {0};
    uint64_t address;
    array_each (position, positions)
        if (symbol_file_address(symbols, *position, &address) &&
            !(only_unknown && symbol_file_knows(symbols, address)))
            array_push(&addresses, address);
    if (addresses.count)
        qsort(addresses.items, addresses.count, sizeof *addresses.items, compare_numbers);
    return addresses;
}

static void append_positions(position_list *list, const position_list *added)
{
    array_each (position, added)
        array_push(list, *position);
}

static struct symbol_file *excerpt_of(const struct symbol_file *symbols, const position_list *positions)
{
    SCOPED_ARRAY position_list addresses = addresses_of(symbols, positions, false);
    return symbol_file_excerpt(symbols, addresses.items, addresses.count);
}

// The whole names are cut to the sampled ones once the file has changed, or has stayed for so long that the
// last half second of its samples hardly matters.
static void review_safeguard(const struct names_job *job)
{
    struct source *source = job->source;
    struct file_names *names = &source->names;
    struct safeguard *safeguard = &names->safeguard;
    append_positions(&safeguard->positions, &job->positions);
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (source_was_touched(source) && !safeguard->drains_since_change++)
        safeguard->changed_ns = now_ns;
    bool has_all_samples = safeguard->drains_since_change > DRAINS_AFTER_CHANGE &&
                           now_ns - safeguard->changed_ns >= LATE_STACKS_NS;
    if (!job->is_last && !has_all_samples && now_ns - safeguard->since_ns < SAFEGUARD_NS)
        return;
    replace_symbols(names, excerpt_of(names->symbols, &safeguard->positions), NAMES_ON_DEMAND);
    file_names_end_safeguard(names);
}

// This is the last resort, for a file that an index does not suit.
static void read_whole(struct source *source, int fd)
{
    struct symbol_file *whole =
        has_room_for_whole() ? symbol_file_load(fd, source->path, source->root_fd) : NULL;
    if (whole && source_is_unchanged(source, fd))
        replace_symbols(&source->names, TAKE(whole), NAMES_FINAL);
    symbol_file_free(whole);
    source->names.state = NAMES_FINAL;
}

static bool read_with_index(struct source *source, int fd, const position_list *addresses)
{
    struct file_names *names = &source->names;
    SCOPED(found_names_free) struct found_names found = {0};
    if (!name_reader_read(names->reader, fd, source->root_fd, addresses->items, addresses->count, &found) ||
        !source_is_unchanged(source, fd))
        return false;
    pthread_mutex_lock(&names->lock);
    symbol_file_learn(names->symbols, &found);
    pthread_mutex_unlock(&names->lock);
    return true;
}

static void read_on_demand(const struct names_job *job)
{
    struct source *source = job->source;
    struct file_names *names = &source->names;
    SCOPED_ARRAY position_list addresses = addresses_of(names->symbols, &job->positions, true);
    if (!addresses.count)
        return;
    SCOPED_FD int fd = open_unchanged(source);
    if (fd >= 0 && !names->reader) {
        names->reader = name_reader_open(fd, source->path, source->root_fd);
        names->cost_ns += slow_call_cpu_ns();
    }
    bool has_index = names->reader;
    if (fd >= 0 && has_index && read_with_index(source, fd, &addresses))
        return;
    // A new reader looks for the debug file anew, which helps if that was the one to change.
    name_reader_free(TAKE(names->reader));
    if (fd >= 0 && (!has_index || ++names->failed_readings == MOST_FAILED_READINGS))
        read_whole(source, fd);
}

static void run_job(void *argument)
{
    const struct names_job *job = argument;
    struct file_names *names = &job->source->names;
    if (names->state == NAMES_SAFEGUARD)
        review_safeguard(job);
    else if (names->state == NAMES_ON_DEMAND)
        read_on_demand(job);
    if (job->is_last) {
        name_reader_free(TAKE(names->reader));
        names->state = NAMES_FINAL;
    }
    if (names->state == NAMES_FINAL && !job->source->keeps_file)
        source_close_file(job->source);
}

// The caller has set `is_being_read`, and the job takes over the positions.
static struct names_job *job_new(struct source *source, position_list *positions)
{
    struct names_job *job = allocate(1, sizeof *job);
    *job = (struct names_job){.source = source_hold(source), .positions = *positions};
    *positions = (position_list){0};
    return job;
}

static void job_free(void *argument)
{
    SCOPED_MEMORY struct names_job *job = argument;
    job->source->names.is_being_read = false;
    source_release(job->source);
    array_free(&job->positions);
}

static void run_and_free_job(void *job)
{
    run_job(job);
    job_free(job);
}

void file_names_note(struct source *source, uint64_t position)
{
    struct file_names *names = &source->names;
    if (source->identity.kind == SOURCE_FILE && names->state != NAMES_FINAL &&
        names->new_positions.count < MOST_NEW_POSITIONS)
        array_push(&names->new_positions, position);
}

// The caller holds the lock.
static bool knows_all(const struct file_names *names, const position_list *positions)
{
    uint64_t address;
    array_each (position, positions)
        if (symbol_file_address(names->symbols, *position, &address) &&
            !symbol_file_knows(names->symbols, address))
            return false;
    return true;
}

// Each snapshot notes its positions anew, so in the long run nearly all of them are known.
static bool has_nothing_to_read(struct source *source)
{
    struct file_names *names = &source->names;
    if (names->state == NAMES_UNREAD)
        return source->opening == OPENING_NOT_YET || source->opening == OPENING_FAILED;
    if (names->state != NAMES_ON_DEMAND)
        return names->state == NAMES_FINAL;
    if (!names->new_positions.count)
        return true;
    if (pthread_mutex_trylock(&names->lock) != 0)
        return false;
    bool is_known = knows_all(names, &names->new_positions);
    pthread_mutex_unlock(&names->lock);
    return is_known;
}

static void start_job(struct source *source, bool is_last)
{
    struct file_names *names = &source->names;
    if (atomic_exchange(&names->is_being_read, true))
        return;
    struct names_job *job = job_new(source, &names->new_positions);
    job->is_last = is_last;
    if (!slow_call_start((struct slow_call){source->path, names, run_and_free_job, job}))
        job_free(job);
}

void file_names_read_noted(struct source *source)
{
    if (has_nothing_to_read(source))
        array_free(&source->names.new_positions);
    else if (source->names.state != NAMES_UNREAD)
        start_job(source, false);
}

bool file_names_hold_file(const struct source *source)
{
    enum names_state state = source->names.state;
    return (state == NAMES_ON_DEMAND || state == NAMES_SAFEGUARD) && !source->keeps_file;
}

void file_names_finish(struct source *source)
{
    start_job(source, true);
}

static bool lacks_names(struct file_names *names, const position_list *positions)
{
    pthread_mutex_lock(&names->lock);
    bool lacks = names->state == NAMES_ON_DEMAND && !knows_all(names, positions);
    pthread_mutex_unlock(&names->lock);
    return lacks;
}

bool file_names_complete(struct source *source, const position_list *positions)
{
    struct file_names *names = &source->names;
    for (;; sched_yield()) {
        if (!slow_call_await(source) || !slow_call_await(names) || names->state == NAMES_UNREAD)
            return false;
        if (!lacks_names(names, positions))
            return true;
        if (!atomic_exchange(&names->is_being_read, true))
            break;
    }
    position_list copy = {0};
    append_positions(&copy, positions);
    struct names_job *job = job_new(source, &copy);
    if (!slow_call_run((struct slow_call){source->path, names, run_job, job}, job_free))
        return false;
    job_free(job);
    return true;
}

struct symbol_file *file_names_excerpt(struct source *source, const position_list *positions)
{
    struct file_names *names = &source->names;
    pthread_mutex_lock(&names->lock);
    struct symbol_file *excerpt = names->symbols ? excerpt_of(names->symbols, positions) : NULL;
    pthread_mutex_unlock(&names->lock);
    return excerpt;
}
