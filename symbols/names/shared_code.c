// Finds the code that several functions share. Symbols with the same extent are either aliases or folded
// functions. Their names decide which where they can, and the line table decides the rest.
#include "symbols/names/shared_code.h"

#include "base/shared_name.h"
#include "symbols/elf/debug_file.h"
#include "symbols/names/demangle.h"
#include "symbols/names/folded_lines.h"
#include "symbols/names/line_program.h"

enum {
    MOST_LISTED_BYTES = 16 << 10, // of one piece of code's names
    MOST_BYTES = 64 << 20,        // of all such lists
    RUST_HASH_LENGTH = 16
};

// The symbols that have the same start and size.
struct group {
    struct listed_symbol *first, *end;
};

struct search {
    struct symbol_list *list;
    const struct elf_file *program, *separate;
    int root_fd;
    struct folding_signs *signs;
    ARRAY(char) text; // the new names
};

static const char *name_of(const struct search *search, const struct listed_symbol *symbol)
{
    return name_text(&search->list->names, symbol->name);
}

// lld and mold leave their names in .comment. GNU ld does not, and it cannot fold functions.
static bool is_signed_by_linker(const struct elf_file *file)
{
    const struct elf_section *section = file ? elf_file_section(file, ".comment") : NULL;
    SCOPED_MEMORY char *text = section ? elf_file_read_section(file, section) : NULL;
    for (size_t at = 0; text && at < section->header.sh_size; at += strlen(text + at) + 1)
        if (strstr(text + at, "Linker: ") || strstr(text + at, "mold "))
            return true;
    return false;
}

// Whether a different name proves a different function. That holds for mangled names, except that allocators
// make all forms of operator new, and of operator delete, aliases of one function.
static bool identifies_function(const struct listed_symbol *symbol, const char *name)
{
    static const char *const operators[] = {"_Znw", "_Zna", "_Zdl", "_Zda"};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (strncmp(name, operators[i], strlen(operators[i])) == 0)
            return false;
    return is_mangled(name) && !symbol->is_resolver;
}

// Returns a text that is the same for all of a function's aliases, such as a constructor's C1 and C2, or f
// and f.localalias. It keeps the hash of a Rust name, which is all that tells some generic functions apart.
static char *identity_of(const char *mangled)
{
    SCOPED_MEMORY char *name = demangle(mangled);
    const char *clone = strstr(name, " [clone "), *hash = "";
    for (const char *at = mangled; (at = strstr(at, "17h")); at++)
        if (strspn(at + strlen("17h"), "0123456789abcdef") == RUST_HASH_LENGTH)
            hash = at + strlen("17h");
    return format_string("%.*s%.*s", (int)(clone ? (size_t)(clone - name) : strlen(name)), name,
                         RUST_HASH_LENGTH, hash);
}

// In C++ and Rust an alias is named after its function, so different names mean different functions. The
// exception is a destructor that adds nothing, which clang makes an alias of its base class's destructor.
static bool names_differ(const struct search *search, struct group group)
{
    const char *first = NULL;
    SCOPED_MEMORY char *first_identity = NULL;
    for (const struct listed_symbol *symbol = group.first; symbol < group.end; symbol++) {
        const char *name = name_of(search, symbol);
        if (!identifies_function(symbol, name))
            continue;
        first = first ?: name;
        if (strcmp(name, first) == 0)
            continue;
        first_identity = first_identity ?: identity_of(first);
        SCOPED_MEMORY char *identity = identity_of(name);
        if (strcmp(identity, first_identity) != 0 &&
            (search->signs->can_fold || !strstr(identity, "::~") || !strstr(first_identity, "::~")))
            return true;
    }
    return false;
}

// Different static names mean that gcc merged equal functions, since a programmer has no use for two static
// names of one function. A suffix such as .localalias does not make a name different.
static bool statics_differ(const struct search *search, struct group group)
{
    const char *first = name_of(search, group.first);
    size_t length = strcspn(first, ".");
    bool differ = false;
    for (const struct listed_symbol *symbol = group.first; symbol < group.end; symbol++) {
        const char *name = name_of(search, symbol);
        if (!symbol->is_static || symbol->is_resolver || is_mangled(name))
            return false;
        differ |= strcspn(name, ".") != length || strncmp(name, first, length) != 0;
    }
    return differ;
}

// Whether the names could be either aliases or folded functions, as with names in C, or with equal names of
// two files' static functions.
static bool names_leave_doubt(const struct search *search, struct group group)
{
    const char *first = name_of(search, group.first);
    for (const struct listed_symbol *symbol = group.first + 1; symbol < group.end; symbol++) {
        const char *name = name_of(search, symbol);
        if (strcmp(name, first) == 0
                ? symbol->is_local && group.first->is_local
                : !identifies_function(symbol, name) || !identifies_function(group.first, first))
            return true;
    }
    return false;
}

static const struct range *overlap_at(struct search *search, uint64_t address)
{
    if (!search->signs->has_read_lines) {
        const struct elf_file *holder =
            line_table_section(search->program) ? search->program : search->separate;
        // The file is opened anew, because libelf keeps the line table until it is closed.
        SCOPED_ELF_FILE struct elf_file *opened = holder ? elf_file_open(holder->fd, holder->path)
                                                         : debug_file_open(search->program, search->root_fd);
        if (opened)
            search->signs->overlaps = folded_lines_find(search->program, opened);
        search->signs->has_read_lines = true;
    }
    return range_map_find(&search->signs->overlaps, address);
}

// gold drops the symbol of a static function that it folds, so in its files even code with one name may be
// shared.
static bool is_shared(struct search *search, struct group group)
{
    if (!group.first->size || (group.end == group.first + 1 && !search->signs->is_gold))
        return false;
    // In a library from a linker that can fold, the symbols that a version script hides look static too.
    bool knows_statics = !search->signs->can_fold || search->program->header.e_type == ET_EXEC ||
                         elf_file_program_header(search->program, PT_INTERP);
    if (names_differ(search, group) || (knows_statics && statics_differ(search, group)))
        return true;
    bool is_doubtful = search->signs->can_fold && names_leave_doubt(search, group);
    const struct range *overlap =
        is_doubtful || search->signs->is_gold ? overlap_at(search, group.first->start) : NULL;
    return overlap && (is_doubtful || overlap->value == LINES_DIFFER);
}

static int best_known_first(const void *left, const void *right, void *list)
{
    return symbol_list_prefers(list, right, left) - symbol_list_prefers(list, left, right);
}

static void append(struct search *search, const char *text)
{
    memcpy(array_extend(&search->text, strlen(text)), text, strlen(text));
}

// Returns the new name's offset in the search's text.
static uint32_t add_shared_name(struct search *search, struct group group)
{
    size_t start = search->text.count;
    qsort_r(group.first, (size_t)(group.end - group.first), sizeof *group.first, best_known_first,
            search->list);
    append(search, SHARED_MARK);
    for (const struct listed_symbol *symbol = group.first; symbol < group.end; symbol++) {
        const char *name = name_of(search, symbol);
        if (symbol > group.first && strcmp(name, name_of(search, symbol - 1)) == 0)
            continue;
        bool fits = search->text.count - start + strlen(name) < MOST_LISTED_BYTES;
        append(search, symbol > group.first ? SHARED_SEPARATOR : "");
        append(search, fits ? name : SHARED_OMISSION);
        if (!fits)
            break;
    }
    array_push(&search->text, '\0');
    return (uint32_t)start;
}

static struct group group_at(struct symbol_list *list, struct listed_symbol *first)
{
    struct group group = {first, first};
    while (group.end < list->symbols.items + list->symbols.count && group.end->start == first->start &&
           group.end->size == first->size)
        group.end++;
    return group;
}

struct folding_signs folding_signs_read(const struct elf_file *program, const struct elf_file *separate)
{
    bool is_gold = elf_file_section(program, ".note.gnu.gold-version");
    return (struct folding_signs){.is_gold = is_gold,
                                  .can_fold = is_gold || is_signed_by_linker(program) ||
                                              is_signed_by_linker(separate)};
}

void folding_signs_free(struct folding_signs *signs)
{
    range_map_free(&signs->overlaps);
}

void shared_code_mark(struct symbol_list *list, struct folding_signs *signs, const struct elf_file *program,
                      const struct elf_file *separate, int root_fd)
{
    struct search search = {list, program, separate, root_fd, .signs = signs};
    // The first name, which lists no function, is used once the lists have reached MOST_BYTES.
    append(&search, SHARED_MARK SHARED_OMISSION);
    array_push(&search.text, '\0');
    uint32_t table = list->names.count << NAME_OFFSET_BITS;
    for (size_t index = 0; index < list->symbols.count;) {
        struct group group = group_at(list, &list->symbols.items[index]);
        index += (size_t)(group.end - group.first);
        if (!is_shared(&search, group))
            continue;
        uint32_t name = table + (search.text.count < MOST_BYTES ? add_shared_name(&search, group) : 0);
        for (struct listed_symbol *symbol = group.first; symbol < group.end; symbol++)
            symbol->name = name;
    }
    name_tables_add(&list->names, search.text.items, search.text.count - 1);
}
