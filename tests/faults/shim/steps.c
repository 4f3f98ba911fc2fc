// Joins the ledger, and names the site of each step by its call stack.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/personality.h>
#include <unistd.h>
#include <unwind.h>

#include "tests/faults/shim/shim.h"

enum {
    LIBRARY_FRAMES = 5,
    FURTHER_CALLERS = 1
};

struct ledger *ledger;
struct run_record *record;
PER_THREAD bool is_busy;
long (*real_syscall)(long number, ...);

static pthread_mutex_t choosing = PTHREAD_MUTEX_INITIALIZER;
static const struct link_map *own_object;

void leave_the_child_alone(void)
{
    ledger = NULL;
    record = NULL;
}

__attribute__((constructor)) static void begin(void)
{
    int fd = open(getenv(LEDGER_VARIABLE) ?: "", O_RDWR | O_CLOEXEC);
    struct ledger *mapped = mmap(NULL, sizeof *ledger, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    struct dl_find_object object;
    if (mapped == MAP_FAILED || _dl_find_object(&choosing, &object) != 0)
        abort();
    close(fd);
    own_object = object.dlfo_link_map;
    real_syscall = dlsym(RTLD_NEXT, "syscall");
    unsetenv("LD_PRELOAD");
    personality(PER_LINUX);
    trap_system_calls(mapped->effort);
    record = &mapped->runs[strtoul(getenv(RECORD_VARIABLE) ?: "", NULL, 10)];
    ledger = mapped;
}

bool may_fail(void)
{
    return ledger && !is_busy && record->mode != RUN_UNDISTURBED && !record->has_failed;
}

struct walk {
    struct site *site;
    unsigned depth, library_frames;
    bool is_whole;
};

static _Unwind_Reason_Code take_frame(struct _Unwind_Context *context, void *argument)
{
    struct walk *walk = argument;
    struct site *site = walk->site;
    uintptr_t address = _Unwind_GetIP(context) - 1;
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0 || object.dlfo_link_map == own_object)
        return _URC_NO_REASON;
    uintptr_t offset = address - object.dlfo_link_map->l_addr;
    bool is_ktally = !*object.dlfo_link_map->l_name;
    bool is_near = site->frame_count + FURTHER_CALLERS < walk->depth;
    if (walk->is_whole || (is_near && (is_ktally || walk->library_frames++ < LIBRARY_FRAMES)))
        site->by_library = mix(site->by_library, offset);
    if (!is_ktally)
        return _URC_NO_REASON;
    site->by_callers = mix(site->by_callers, offset);
    site->frames[site->frame_count++] = offset;
    return site->frame_count < walk->depth ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void walk_stack(struct site *site, uint64_t kind, unsigned depth, bool is_whole)
{
    site->by_library = mix(1, kind);
    site->by_callers = mix(2, kind);
    site->frame_count = 0;
    _Unwind_Backtrace(take_frame, &(struct walk){site, depth, .is_whole = is_whole});
}

void site_find(struct site *site, uint64_t kind, unsigned nearest)
{
    static atomic_uint counts[1 << 12];
    bool is_whole = ledger->effort != EACH_SITE;
    walk_stack(site, kind, is_whole ? MOST_FRAMES : nearest + FURTHER_CALLERS, is_whole);
    if (ledger->effort == EACH_STEP)
        site->by_callers =
            mix(site->by_library, ++counts[site->by_library % (sizeof counts / sizeof *counts)]);
}

bool site_is_new(const struct site *site, bool records)
{
    bool is_new_in_library = ledger_is_new(ledger, site->by_library, records);
    return ledger_is_new(ledger, site->by_callers, records) || is_new_in_library;
}

bool choice_begin(void)
{
    pthread_mutex_lock(&choosing);
    if (!record->has_failed)
        return true;
    pthread_mutex_unlock(&choosing);
    return false;
}

bool choice_end(bool fails, const char *step, int error)
{
    fails &= record->mode == RUN_WITH_FAULT;
    if (fails) {
        struct site whole;
        walk_stack(&whole, 0, MOST_FRAMES, true);
        record->frame_count = whole.frame_count;
        memcpy(record->frames, whole.frames, sizeof whole.frames);
        snprintf(record->fault, sizeof record->fault, "%s with %s", step, strerrorname_np(error));
        record->has_failed = true;
    }
    pthread_mutex_unlock(&choosing);
    return fails;
}
