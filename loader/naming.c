#include "loader/naming.h"

#include "symbols/demangle.h"

// The state for naming the sites of one source.
struct namer {
    struct profile *profile;
    struct source *source;
    uint32_t module;
    bool names_addresses;
    struct symbol last_symbol; // sites come in order, so most are in the same function as the last
    uint32_t last_function;
};

static uint32_t add_module(struct profile *profile, const struct source *source)
{
    struct module module = {
        .path = profile_add_string(profile, source->path),
        .kind = source->identity.kind == SOURCE_JIT        ? MODULE_JIT
                : source->identity.kind == SOURCE_UNMAPPED ? MODULE_UNKNOWN
                                                           : MODULE_FILE,
    };
    if (source->symbols) {
        module.build_id = profile_add_string(profile, symbol_file_build_id(source->symbols));
        module.checksum = symbol_file_checksum(source->symbols);
    }
    return profile_add_module(profile, module);
}

static uint32_t add_function(struct namer *namer, struct symbol symbol)
{
    const struct symbol *last = &namer->last_symbol;
    if (last->size && symbol.name == last->name && symbol.start == last->start)
        return namer->last_function;
    struct function function = {.start = symbol.start, .module = namer->module};
    if (symbol.name) {
        SCOPED_MEMORY char *name = demangle(symbol.name);
        function.name = profile_add_string(namer->profile, name);
        function.system_name = profile_add_string(namer->profile, symbol.name);
    }
    namer->last_symbol = symbol;
    return namer->last_function = profile_add_function(namer->profile, function);
}

// Where a file could not be read, its offsets stand in for its addresses.
static uint32_t add_location(struct namer *namer, uint64_t position)
{
    if (!namer->names_addresses)
        return profile_add_location(namer->profile, namer->module, 0, NULL, 0);
    struct source *source = namer->source;
    uint64_t address = position;
    struct symbol symbol;
    bool found = source->symbols ? symbol_file_address(source->symbols, position, &address) &&
                                       symbol_file_find(source->symbols, address, &symbol)
                                 : source->jit_map && jit_map_find(source->jit_map, address, &symbol);
    struct line line = {.function = found ? add_function(namer, symbol) : NO_FUNCTION};
    return profile_add_location(namer->profile, namer->module, address, &line, found);
}

static const struct code_site *site_at(const struct snapshot *snapshot, uint32_t id)
{
    return interner_bytes(&snapshot->sites, id);
}

static void name_source(const struct snapshot *snapshot, const uint32_t *ids, size_t count,
                        uint32_t *locations)
{
    struct source *source = site_at(snapshot, ids[0])->source;
    pthread_mutex_lock(&source->lock);
    source_refresh_jit_map(source);
    struct namer namer = {
        .profile = snapshot->profile,
        .source = source,
        .module = add_module(snapshot->profile, source),
        .names_addresses = snapshot->plan->settings.code_detail != CODE_MODULE,
    };
    for (size_t i = 0; i < count; i++)
        locations[ids[i]] = add_location(&namer, site_at(snapshot, ids[i])->position);
    pthread_mutex_unlock(&source->lock);
}

static int compare_sites(const void *left, const void *right, void *snapshot)
{
    const struct code_site *a = site_at(snapshot, *(const uint32_t *)left);
    const struct code_site *b = site_at(snapshot, *(const uint32_t *)right);
    if (a->source != b->source)
        return (uintptr_t)a->source < (uintptr_t)b->source ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

uint32_t *name_sites(const struct snapshot *snapshot)
{
    uint32_t site_count = interner_count(&snapshot->sites);
    uint32_t *locations = allocate(site_count, sizeof *locations);
    SCOPED_MEMORY uint32_t *order = allocate(site_count, sizeof *order);
    size_t count = 0;
    for (uint32_t id = 0; id < site_count; id++) {
        if (site_at(snapshot, id)->source)
            order[count++] = id;
        else
            locations[id] = (uint32_t)site_at(snapshot, id)->position;
    }
    qsort_r(order, count, sizeof *order, compare_sites, (void *)snapshot);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               site_at(snapshot, order[end])->source == site_at(snapshot, order[first])->source)
            end++;
        name_source(snapshot, order + first, end - first, locations);
    }
    return locations;
}
