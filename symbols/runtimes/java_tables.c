// Reads HotSpot's tables from a process's memory. An entry points to its names, which lie close together, so
// the pages that hold them are kept.
#include "symbols/runtimes/java_tables.h"

#include <string.h>
#include <unistd.h>

#include "base/cleanup.h"

const char *const java_export_names[JAVA_EXPORTS] = {"gHotSpotVMStructs", "gHotSpotVMStructEntryArrayStride",
                                                     "gHotSpotVMTypes", "gHotSpotVMTypeEntryArrayStride"};

enum {
    MOST_ENTRIES = 4096,
    PAGE_BYTES = 4096,
    LONGEST_NAME = 128,
    KEPT_PAGES = 64
};

struct field_entry {
    uint64_t owner, name, type, is_static, offset, address;
};

struct type_entry {
    uint64_t name, parent, flags[2], size;
};

struct memory {
    int fd;
    struct page {
        uint64_t address;
        char bytes[PAGE_BYTES + LONGEST_NAME];
    } pages[KEPT_PAGES];
};

// The result has LONGEST_NAME bytes, which are zeros where they cannot be read. It lasts until the next call.
static const char *bytes_at(struct memory *memory, uint64_t address)
{
    struct page *page = &memory->pages[address / PAGE_BYTES % KEPT_PAGES];
    uint64_t start = address - address % PAGE_BYTES;
    if (page->address != start) {
        *page = (struct page){.address = start};
        if (pread(memory->fd, page->bytes, sizeof page->bytes, (off_t)start) < 0)
            page->bytes[0] = '\0';
    }
    return page->bytes + address % PAGE_BYTES;
}

static uint64_t word_at(struct memory *memory, uint64_t address)
{
    uint64_t word;
    memcpy(&word, bytes_at(memory, address), sizeof word);
    return word;
}

static char *name_at(struct memory *memory, uint64_t address)
{
    return format_string("%.*s", LONGEST_NAME, bytes_at(memory, address));
}

// Any type that is not listed is a pointer, or as wide.
static uint16_t bits_of(const char *type)
{
    static const struct {
        const char *name;
        uint16_t bits;
    } types[] = {{"bool", 8}, {"u2", 16}, {"unsigned short", 16}, {"int16_t", 16},      {"uint16_t", 16},
                 {"int", 32}, {"u4", 32}, {"uint32_t", 32},       {"unsigned int", 32}, {"uint", 32}};
    for (size_t index = 0; index < COUNT_OF(types); index++)
        if (strcmp(type, types[index].name) == 0)
            return types[index].bits;
    return 64;
}

static void add_entry(struct java_tables *tables, const char *name, struct java_entry entry)
{
    if (interner_add(&tables->names, name, strlen(name)) == tables->entries.count)
        array_push(&tables->entries, entry);
}

static void read_fields(struct java_tables *tables, struct memory *memory, uint64_t address)
{
    struct field_entry entry;
    for (size_t index = 0; index < MOST_ENTRIES; index++) {
        memcpy(&entry, bytes_at(memory, address + index * sizeof entry), sizeof entry);
        if (!entry.owner)
            break;
        SCOPED_MEMORY char *owner = name_at(memory, entry.owner);
        SCOPED_MEMORY char *type = name_at(memory, entry.type);
        SCOPED_MEMORY char *name =
            format_string("%s::%.*s", owner, LONGEST_NAME, bytes_at(memory, entry.name));
        add_entry(
            tables, name,
            (struct java_entry){(uint32_t)entry.is_static ? entry.address : entry.offset, bits_of(type)});
    }
}

static void read_types(struct java_tables *tables, struct memory *memory, uint64_t address)
{
    struct type_entry entry;
    for (size_t index = 0; index < MOST_ENTRIES; index++) {
        memcpy(&entry, bytes_at(memory, address + index * sizeof entry), sizeof entry);
        if (!entry.name)
            break;
        SCOPED_MEMORY char *name = name_at(memory, entry.name);
        add_entry(tables, name, (struct java_entry){.value = entry.size});
    }
}

struct java_tables java_tables_read(int memory_fd, const uint64_t exports[JAVA_EXPORTS])
{
    struct java_tables tables = {0};
    SCOPED_MEMORY struct memory *memory = allocate(1, sizeof *memory);
    memory->fd = memory_fd;
    if (word_at(memory, exports[JAVA_FIELD_STRIDE]) == sizeof(struct field_entry) &&
        word_at(memory, exports[JAVA_TYPE_STRIDE]) == sizeof(struct type_entry)) {
        read_fields(&tables, memory, word_at(memory, exports[JAVA_FIELDS]));
        read_types(&tables, memory, word_at(memory, exports[JAVA_TYPES]));
    }
    return tables;
}

void java_tables_free(struct java_tables *tables)
{
    interner_free(&tables->names);
    array_free(&tables->entries);
}

const struct java_entry *java_tables_find(const struct java_tables *tables, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] == ' ')) {
        uint32_t id;
        if (interner_find(&tables->names, names, length, &id))
            return &tables->entries.items[id];
    }
    return NULL;
}
