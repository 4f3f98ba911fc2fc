// Gives a system call's number its name. The build takes the names from the kernel's headers.
#include "loader/kernel/system_calls.h"

#include <asm/unistd.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/spelling.h"
#include "loader/kernel/system_call_names.h"
#include "maps/waits.h"

static const char *const native_names[] = {NATIVE_SYSTEM_CALLS};
static const char *const compat_names[] = {NULL, COMPAT_SYSTEM_CALLS};

// These came after Linux 6.1, and have the same numbers on every architecture.
enum {
    FIRST_NEW_CALL = 451,
    MOST_CALLS = 1024
};
static const char *const new_names[] = {
    "cachestat",        "fchmodat2",      "map_shadow_stack", "futex_wake",        "futex_wait",
    "futex_requeue",    "statmount",      "listmount",        "lsm_get_self_attr", "lsm_set_self_attr",
    "lsm_list_modules", "mseal",          "setxattrat",       "getxattrat",        "listxattrat",
    "removexattrat",    "open_tree_attr", "file_getattr",     "file_setattr"};

#define NAME_IN(names, index) ((index) < COUNT_OF(names) ? (names)[index] : NULL)

static uint64_t number_of(uint64_t key)
{
    return (key & ~(uint64_t)SYSCALL_IS_COMPAT) - 1;
}

static const char *known_name(uint64_t key)
{
    uint64_t number = number_of(key);
    const char *name =
        key & SYSCALL_IS_COMPAT ? NAME_IN(compat_names, number + 1) : NAME_IN(native_names, number);
    return name ?: NAME_IN(new_names, number - FIRST_NEW_CALL);
}

bool system_call_find(const char *name, number_list *keys)
{
    struct spelling spelling = {.typed = name};
    for (uint32_t native = 1; native <= MOST_CALLS; native++) {
        for (uint32_t key = native; key <= (native | SYSCALL_IS_COMPAT); key += SYSCALL_IS_COMPAT) {
            SCOPED_MEMORY char *candidate = system_call_name(key);
            if (strcasecmp(candidate, name) == 0)
                array_push(keys, key);
            if (known_name(key))
                spelling_offer(&spelling, known_name(key));
        }
    }
    if (keys->count)
        return true;
    if (spelling.nearest)
        return fail_usage("no system call is named '%.40s'; did you mean '%s'?", name, spelling.nearest);
    return fail_usage("no system call is named '%.40s'; --by syscall shows the names", name);
}

char *system_call_name(uint64_t key)
{
    const char *name = known_name(key);
    return name ? copy_string(name) : format_string("syscall_%" PRIu64, number_of(key));
}
