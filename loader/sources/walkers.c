// A walker is a BPF object of its own. It shares every map that has the name of one of the sampler's, and
// the sampler's tables of programs keep it alive.
#include "loader/sources/walkers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "loader/kernel/specialise.h"
#include "maps/script.h"

#define X(id, name, ...)                                                                                     \
    __asm__(".pushsection .rodata\n.balign 8\n" #name "_walker:\n.incbin \"bpf/runtimes/" #name              \
            ".linked.o\"\n" #name "_walker_end:\n.popsection");                                              \
    __attribute__((visibility("hidden"))) extern const char name##_walker[], name##_walker_end[];
LANGUAGES(X)
#undef X

static const struct {
    const char *start, *end;
} objects[LANGUAGE_COUNT] = {
#define X(id, name, ...) [LANGUAGE_##id] = {name##_walker, name##_walker_end},
    LANGUAGES(X)
#undef X
};

static const struct {
    const char *table, *program, *section;
} hooks[] = {
#define X(id, name, section) [HOOK_##id] = {#name "_walkers", "walk_for_" #name, section},
    WALKER_HOOKS(X)
#undef X
};

static bool is_hook_used(const struct bpf_object *sampler, const struct settings *settings,
                         enum walker_hook hook)
{
    if (hook == HOOK_PASS)
        return settings->waits.are_measured;
    if (hook == HOOK_LEAVING && !settings->waits.ends_in_switch)
        return false;
    struct bpf_program *program;
    bpf_object__for_each_program (program, sampler)
        if (bpf_program__autoload(program) &&
            strcmp(bpf_program__section_name(program), hooks[hook].section) == 0)
            return true;
    return false;
}

void walkers_choose_hooks(struct bpf_object *sampler, const struct settings *settings)
{
    for (enum walker_hook hook = 0; hook < COUNT_OF(hooks); hook++)
        bpf_map__set_autocreate(bpf_object__find_map_by_name(sampler, hooks[hook].table),
                                settings->collects.scripts && is_hook_used(sampler, settings, hook));
    bpf_program__set_autoload(bpf_object__find_program_by_name(sampler, "call_walker_of_pass"),
                              settings->collects.scripts && settings->waits.are_measured);
}

// Returns NULL if the hook is not used.
static const struct bpf_map *table_of(const struct bpf_object *sampler, enum walker_hook hook)
{
    const struct bpf_map *table = bpf_object__find_map_by_name(sampler, hooks[hook].table);
    return bpf_map__autocreate(table) ? table : NULL;
}

static bool install(const struct bpf_object *sampler, struct bpf_object *walker, __u32 language)
{
    struct bpf_map *map;
    bpf_object__for_each_map (map, walker) {
        const struct bpf_map *shared = bpf_object__find_map_by_name(sampler, bpf_map__name(map));
        // The sections that the compiler makes have the same names in any two objects.
        bool is_own = !shared || strncmp(bpf_map__name(map), ".rodata.str", strlen(".rodata.str")) == 0 ||
                      strncmp(bpf_map__name(map), ".rodata.cst", strlen(".rodata.cst")) == 0;
        if (!is_own && bpf_map__reuse_fd(map, bpf_map__fd(shared)) != 0)
            return false;
    }
    for (enum walker_hook hook = 0; hook < COUNT_OF(hooks); hook++)
        bpf_program__set_autoload(bpf_object__find_program_by_name(walker, hooks[hook].program),
                                  table_of(sampler, hook));
    if (!specialise_find_hooks(walker) || bpf_object__load(walker) != 0)
        return false;
    for (enum walker_hook hook = 0; hook < COUNT_OF(hooks); hook++) {
        const struct bpf_map *table = table_of(sampler, hook);
        int program = bpf_program__fd(bpf_object__find_program_by_name(walker, hooks[hook].program));
        if (table && bpf_map_update_elem(bpf_map__fd(table), &language, &program, BPF_ANY) != 0)
            return false;
    }
    return true;
}

static bool load(const struct bpf_object *sampler, enum language language, bool is_verbose)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = languages[language].name);
    struct bpf_object *walker = bpf_object__open_mem(
        objects[language].start, (size_t)(objects[language].end - objects[language].start), &options);
    bool is_loaded = walker && install(sampler, walker, language);
    if (!is_loaded)
        warning("cannot load the BPF program that reads %s's frames: %m; its stacks have only native frames, "
                "and -v shows the details",
                languages[language].title);
    else if (is_verbose)
        warning("reading %s's frames", languages[language].title);
    bpf_object__close(walker);
    return is_loaded;
}

bool walkers_load(struct walkers *walkers, enum language language)
{
    pthread_mutex_lock(&walkers->lock);
    if (walkers->sampler && !walkers->was_tried[language])
        walkers->is_loaded[language] = load(walkers->sampler, language, walkers->is_verbose);
    walkers->was_tried[language] = true;
    bool is_loaded = walkers->is_loaded[language];
    pthread_mutex_unlock(&walkers->lock);
    return is_loaded;
}

void walkers_close(struct walkers *walkers)
{
    pthread_mutex_lock(&walkers->lock);
    walkers->sampler = NULL;
    pthread_mutex_unlock(&walkers->lock);
}
