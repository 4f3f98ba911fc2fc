// Parses --sort. perf's --sort groups samples, as --by does here. Only its keys with the same meaning are
// taken.
#include "cli/sort_option.h"

#include "base/error.h"
#include "base/spelling.h"
#include "cli/choice.h"

static const struct {
    const char *name;
    enum row_order order;
} orders[] = {{"self", ORDER_BY_SELF},
              {"inclusive", ORDER_BY_INCLUSIVE},
              {"overhead", ORDER_BY_SELF},
              {"overhead_children", ORDER_BY_INCLUSIVE}};

static const struct {
    const char *name;
    enum key key;
} perf_keys[] = {{"dso", KEY_MODULE}, {"sym", KEY_FUNC},     {"symbol", KEY_FUNC},
                 {"symoff", KEY_IP},  {"srcline", KEY_LINE}, {"tgid", KEY_PID}};

static bool fail_unknown(const char *word)
{
    SCOPED_ARRAY ARRAY(const char *) names = {0};
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        array_push(&names, orders[i].name);
    for (size_t i = 0; i < COUNT_OF(perf_keys); i++)
        array_push(&names, perf_keys[i].name);
    for (enum key key = 0; key < KEY_COUNT; key++)
        array_push(&names, key_name(key));
    SCOPED_MEMORY char *advice = spelling_advice(word, names.items, names.count);
    return fail_usage("--sort: unknown order '%s'; %s", word, advice);
}

static bool find_key(const char *word, enum key *key)
{
    for (size_t i = 0; i < COUNT_OF(perf_keys); i++) {
        *key = perf_keys[i].key;
        if (strcasecmp(word, perf_keys[i].name) == 0)
            return true;
    }
    return key_find(word, key);
}

static bool parse_word(struct view *view, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        if (*word && strncasecmp(word, orders[i].name, strlen(word)) == 0) {
            view->order = orders[i].order;
            return true;
        }
    }
    enum key key;
    if (!find_key(word, &key))
        return fail_unknown(word);
    array_push(&view->keys, copy_string(key_name(key)));
    return true;
}

bool parse_sort_option(struct view *view, const char *text)
{
    SCOPED_STRINGS string_list words = {0};
    if (!parse_word_list("--sort", text, &words))
        return false;
    array_each (word, &words)
        if (!parse_word(view, *word))
            return false;
    return true;
}
