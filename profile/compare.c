#include "profile/compare.h"

#include <ctype.h>

#include "base/error.h"
#include "profile/copier.h"
#include "profile/sites.h"

struct joint_module {
    uint32_t id;
    bool on_side[2];
};

struct comparer {
    struct profile *joint;
    struct interner module_names;       // base names
    ARRAY(struct joint_module) modules; // by name
    struct interner stray_names;        // of the functions in modules that only one side has
    id_list stray_modules;              // by name: the module in which it was met first
};

// Compilers number their copies of a function, and Rust hashes its names; both change with a rebuild.
static size_t stable_length(const char *name)
{
    static const char *const marks[] = {".constprop.", ".isra.", ".part.", ".cold.", ".lto_priv.", ".llvm."};
    static const char cold[] = ".cold", hash[] = "::h0123456789abcdef";
    size_t length = strlen(name);
    if (length > strlen(cold) && strcmp(name + length - strlen(cold), cold) == 0)
        length -= strlen(cold);
    const char *tail = length > strlen(hash) ? name + length - strlen(hash) : "";
    if (strncmp(tail, "::h", 3) == 0 && strspn(tail + 3, "0123456789abcdef") == strlen(hash) - 3)
        length -= strlen(hash);
    const char *found = strstr(name, " [clone .");
    length = found ? (size_t)(found - name) : length;
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        found = strstr(name, marks[i]);
        if (found && found > name && found < name + length && isdigit((unsigned char)found[strlen(marks[i])]))
            length = (size_t)(found - name);
    }
    return length;
}

static struct joint_module *module_named_like(struct comparer *comparer, const struct profile *profile,
                                              const struct module *module)
{
    const char *path = profile_string(profile, module->path);
    uint32_t id = interner_add(&comparer->module_names, basename(path), strlen(basename(path)));
    if (id == comparer->modules.count) {
        struct module joint = {.path = profile_add_string(comparer->joint, path), .kind = module->kind};
        array_push(&comparer->modules,
                   (struct joint_module){.id = profile_add_module(comparer->joint, joint)});
    }
    return &comparer->modules.items[id];
}

// A program that was renamed is still matched, by the names of its functions alone.
static uint32_t module_of_stray(struct comparer *comparer, string_id name, uint32_t module)
{
    uint32_t key[] = {name, profile_module(comparer->joint, module)->kind == MODULE_KERNEL};
    uint32_t id = interner_add(&comparer->stray_names, key, sizeof key);
    if (id == comparer->stray_modules.count)
        array_push(&comparer->stray_modules, module);
    return comparer->stray_modules.items[id];
}

static uint32_t joint_location(struct comparer *comparer, struct copier *copier, const struct site *site)
{
    const struct profile *from = copier->from;
    const struct joint_module *named = module_named_like(comparer, from, profile_module(from, site->module));
    struct function function = {.start = UNKNOWN_START, .module = named->id};
    struct line line = {NO_FUNCTION, copy_profile_string(copier, site->file), site->line};
    const char *name = site->function == NO_FUNCTION
                           ? ""
                           : profile_string(from, profile_function(from, site->function)->name);
    if (*name) {
        SCOPED_MEMORY char *stable = format_string("%.*s", (int)stable_length(name), name);
        function.name = profile_add_string(comparer->joint, stable);
        if (!named->on_side[SIDE_NEW] || !named->on_side[SIDE_OLD])
            function.module = module_of_stray(comparer, function.name, named->id);
        line.function = profile_add_function(comparer->joint, function);
    }
    return profile_add_location(comparer->joint, function.module, 0, &line, 1);
}

// `locations` holds, by site, the joint location plus one.
static uint32_t joint_stack(struct comparer *comparer, struct copier *copier, struct sites *sites,
                            id_list *locations, uint32_t stack)
{
    const id_list *frames = sites_of_stack(sites, stack);
    array_extend(locations, interner_count(&sites->ids) - locations->count);
    copier->stack.count = 0;
    array_each (frame, frames) {
        const struct site *site = sites_get(sites, *frame);
        if (site->module == NO_MODULE)
            continue;
        if (!locations->items[*frame])
            locations->items[*frame] = 1 + joint_location(comparer, copier, site);
        array_push(&copier->stack, locations->items[*frame] - 1);
    }
    return profile_add_stack(comparer->joint, copier->stack.items, copier->stack.count);
}

static void add_side(struct comparer *comparer, const struct profile *profile, size_t event, enum side side)
{
    // Unless both sides have stacks, neither expands its inlined functions.
    struct profile alike = *profile;
    alike.has_stacks = comparer->joint->has_stacks;
    SCOPED_COPIER struct copier copier = copier_between(comparer->joint, profile);
    SCOPED(sites_free) struct sites sites;
    sites_init(&sites, &alike, KEY_BIT(KEY_FUNC) | KEY_BIT(KEY_LINE));
    SCOPED_ARRAY id_list locations = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        const struct sample *sample = profile_sample(profile, id);
        struct sample joint = {joint_stack(comparer, &copier, &sites, &locations, sample->stack),
                               copy_labels(&copier, sample->labels, (struct label){0}), sample->truncated};
        value_add(&profile_add_sample(comparer->joint, joint)[side], profile_values(profile, id)[event]);
    }
}

// Other programs name their events differently, so there the first ones are taken to correspond.
static bool find_old_event(const struct profile *old, const struct profile *new, size_t *event)
{
    const char *name = profile_string(new, new->events.items[0].name);
    for (*event = 0; *event < old->events.count; ++*event)
        if (strcasecmp(name, profile_string(old, old->events.items[*event].name)) == 0)
            return true;
    *event = 0;
    return old->foreign != new->foreign || strcmp(name, "samples") == 0 ||
           strcmp(profile_string(old, old->events.items[0].name), "samples") == 0 ||
           fail("the old profile is of %s and the new one of %s; record both with the same -e",
                profile_string(old, old->events.items[0].name), name);
}

struct profile *profile_compare(const struct profile *old, const struct profile *new)
{
    const struct profile *sides[] = {[SIDE_NEW] = new, [SIDE_OLD] = old};
    size_t events[] = {0, 0};
    if (!find_old_event(old, new, &events[SIDE_OLD]))
        return NULL;
    for (enum side side = 0; side < COUNT_OF(sides); side++) {
        if (!profile_total(sides[side], events[side]).weight) {
            fail("the %s profile has no samples to compare; `ktally report` says why",
                 side == SIDE_OLD ? "old" : "new");
            return NULL;
        }
    }
    struct comparer comparer = {.joint = profile_new()};
    comparer.joint->keys = old->keys & new->keys & ~(KEY_BIT(KEY_IP) | KEY_BIT(KEY_TIME));
    comparer.joint->has_stacks = old->has_stacks && new->has_stacks;
    for (enum side side = 0; side < COUNT_OF(sides); side++) {
        SCOPED_COPIER struct copier copier = copier_between(comparer.joint, sides[side]);
        copy_event(&copier, events[side]);
        array_each (module, &sides[side]->modules)
            module_named_like(&comparer, sides[side], module)->on_side[side] = true;
    }
    for (enum side side = 0; side < COUNT_OF(sides); side++)
        add_side(&comparer, sides[side], events[side], side);
    interner_free(&comparer.module_names);
    array_free(&comparer.modules);
    interner_free(&comparer.stray_names);
    array_free(&comparer.stray_modules);
    return comparer.joint;
}
