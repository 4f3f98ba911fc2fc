// Shortens long names as far as they stay distinct. A name is read as a sequence of pieces: the name itself,
// its arguments from the outermost in, and last its return type. A piece's outline is its text without the
// lists that it holds. The sequences of outlines form a trie, and a name shows just those pieces at which its
// path through the trie forks.
#include "report/short_names.h"

#include "profile/name_syntax.h"

enum {
    LONGEST_WHOLE_NAME = 40, // Up to here, folding hides more than it saves.
    LONGEST_WHOLE_LIST = 8   // likewise, as in <double>
};

struct piece {
    uint32_t start, end; // An argument starts after a bracket or a comma.
    uint32_t holder;     // the piece in whose list it is, or itself
};

typedef ARRAY(struct piece) piece_list;
typedef ARRAY(char) byte_list;

struct name_trie {
    struct interner nodes;        // each is its parent's number and an outline; its own is its id plus one
    ARRAY(uint32_t) child_counts; // by number; 0 is the root
    byte_list key;
};

static void append(byte_list *bytes, const void *added, size_t size)
{
    memcpy(array_extend(bytes, size), added, size);
}

// Appends the outline of a piece to `outline`, and the arguments of its lists to `pieces`.
static void read_piece(const struct name_syntax *name, piece_list *pieces, uint32_t index, byte_list *outline)
{
    struct piece piece = pieces->items[index];
    uint32_t copied = piece.start;
    for (uint32_t place = piece.start; place < piece.end; place++) {
        if (!name->argument_ends[place])
            continue;
        append(outline, name->text + copied, place + 1 - copied);
        array_push(outline, '\0');
        for (; name->argument_ends[place]; place = name->argument_ends[place])
            array_push(pieces, (struct piece){place + 1, name->argument_ends[place], index});
        copied = place;
    }
    // The byte after an argument says whether it is the last.
    append(outline, name->text + copied, piece.end - copied + (piece.holder != index));
}

// Adds the name to the trie if it is new. Returns its pieces, and marks the starts of those at a fork.
static piece_list follow_path(struct name_trie *trie, const struct name_syntax *name, bool *is_shown)
{
    piece_list pieces = {0};
    array_push(&pieces, (struct piece){name->start, name->length, 0});
    bool has_read_type = false;
    for (uint32_t index = 0, node = 0; index < pieces.count; index++) {
        trie->key.count = 0;
        append(&trie->key, &node, sizeof node);
        read_piece(name, &pieces, index, &trie->key);
        uint32_t child = 1 + interner_add(&trie->nodes, trie->key.items, trie->key.count);
        if (child == trie->child_counts.count) {
            array_push(&trie->child_counts, 0);
            trie->child_counts.items[node]++;
        }
        if (is_shown && trie->child_counts.items[node] > 1)
            is_shown[pieces.items[index].start] = true;
        node = child;
        if (index + 1 == pieces.count && !has_read_type) {
            array_push(&pieces, (struct piece){0, name->start, index + 1});
            has_read_type = true;
        }
    }
    return pieces;
}

// Writes the folded arguments that follow the bracket or comma at `place`. Returns where they end.
static uint32_t write_folds(const struct name_syntax *name, const bool *is_shown, uint32_t place,
                            byte_list *text)
{
    uint32_t end = place;
    while (name->argument_ends[end] && !is_shown[end + 1])
        end = name->argument_ends[end];
    do {
        append(text, name->text + place, name->text[place + 1] == ' ' ? 2 : 1);
        append(text, FOLD_MARK, strlen(FOLD_MARK));
        place = name->argument_ends[place];
    } while (place != end && name->argument_ends[end]);
    return end;
}

static char *write_name(const struct name_syntax *name, const bool *is_shown)
{
    byte_list text = {0};
    for (uint32_t place = is_shown[0] ? 0 : name->start; place <= name->length;) {
        bool opens_list = name->argument_ends[place] && name->text[place] != ',';
        uint32_t end = opens_list ? name_list_end(name, place) : place;
        if (name->argument_ends[place] && !is_shown[place + 1] &&
            (!opens_list || end - place - 1 > LONGEST_WHOLE_LIST)) {
            place = write_folds(name, is_shown, place, &text);
            continue;
        }
        size_t size = opens_list && end - place - 1 <= LONGEST_WHOLE_LIST ? end - place : 1;
        append(&text, name->text + place, size);
        place += (uint32_t)size;
    }
    return text.items;
}

static char *shorten(struct name_trie *trie, const char *whole)
{
    SCOPED_NAME_SYNTAX struct name_syntax name = name_syntax_of(whole);
    SCOPED_MEMORY bool *is_shown = allocate((size_t)name.length + 1, sizeof *is_shown);
    SCOPED_ARRAY piece_list pieces = follow_path(trie, &name, is_shown);
    for (size_t index = pieces.count; index--;)
        is_shown[pieces.items[pieces.items[index].holder].start] |= is_shown[pieces.items[index].start];
    return write_name(&name, is_shown);
}

void short_names_add(struct short_names *names, const char *name)
{
    if (interner_add(&names->whole, name, strlen(name) + 1) < names->shortened.count)
        return;
    array_push(&names->shortened, NULL);
    if (!names->trie) {
        names->trie = allocate(1, sizeof *names->trie);
        array_push(&names->trie->child_counts, 0);
    }
    SCOPED_NAME_SYNTAX struct name_syntax syntax = name_syntax_of(name);
    free(follow_path(names->trie, &syntax, NULL).items);
}

struct short_names short_function_names(const struct profile *profile)
{
    struct short_names result = {0};
    for (uint32_t id = 0; id < interner_count(&profile->functions); id++)
        short_names_add(&result, profile_string(profile, profile_function(profile, id)->name));
    return result;
}

void short_names_free(struct short_names *names)
{
    array_each (name, &names->shortened)
        free(*name);
    array_free(&names->shortened);
    interner_free(&names->whole);
    if (names->trie) {
        interner_free(&names->trie->nodes);
        array_free(&names->trie->child_counts);
        array_free(&names->trie->key);
    }
    free(names->trie);
    *names = (struct short_names){0};
}

const char *short_name(const struct short_names *names, const char *name)
{
    uint32_t id;
    if (!names || strlen(name) <= LONGEST_WHOLE_NAME ||
        !interner_find(&names->whole, name, strlen(name) + 1, &id))
        return name;
    if (!names->shortened.items[id])
        names->shortened.items[id] = shorten(names->trie, name);
    return names->shortened.items[id];
}
