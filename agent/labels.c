// Adds the host, the container and the unit to a window's samples. The container and the unit are worked out
// from the cgroup's path alone, without asking any daemon.
#include "agent/labels.h"

#include <ctype.h>

#include "base/error.h"

enum {
    MOST_LABELS = 32,
    LONGEST_LABEL = 512,
    CONTAINER_ID_DIGITS = 64
};

static char *trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return format_string("%.*s", (int)(end - start), start);
}

static bool is_name(const char *name)
{
    for (const char *next = name; *next; next++)
        if (!isalnum((unsigned char)*next) && !strchr("_.-", *next))
            return false;
    return *name;
}

static const char *find_value(const fixed_labels *labels, const char *name)
{
    array_each (label, labels)
        if (strcmp(label->name, name) == 0)
            return label->value;
    return NULL;
}

bool fixed_labels_add(fixed_labels *labels, const char *text)
{
    if (labels->count == MOST_LABELS || strlen(text) > LONGEST_LABEL)
        return fail_usage("--label: that is too much; give at most %d labels of at most %d bytes",
                          MOST_LABELS, LONGEST_LABEL);
    const char *equals = strchrnul(text, '=');
    SCOPED_MEMORY char *name = trimmed(text, equals);
    SCOPED_MEMORY char *value = trimmed(equals + (*equals == '='), text + strlen(text));
    enum key key;
    if (!is_name(name) || !*value)
        return fail_usage(
            "--label: '%s' is not valid; write it like env=prod, with letters, digits, '_', '.' "
            "or '-' in the name",
            text);
    if (key_find(name, &key) || strcmp(name, "container") == 0 || strcmp(name, "unit") == 0)
        return fail_usage("--label: %s is one of ktally's own keys; choose another name", name);
    if (find_value(labels, name))
        return fail_usage("--label: %s is given twice; give it one value", name);
    array_push(labels, (struct fixed_label){TAKE(name), TAKE(value)});
    return true;
}

void fixed_labels_free(fixed_labels *labels)
{
    array_each (label, labels) {
        free(label->name);
        free(label->value);
    }
    array_free(labels);
}

static char *find_innermost(const char *path, char *(*recognize)(const char *name))
{
    SCOPED_MEMORY char *rest = copy_string(path);
    for (char *slash; (slash = strrchr(rest, '/')); *slash = '\0') {
        char *found = recognize(slash + 1);
        if (found)
            return found;
    }
    return NULL;
}

// A container's cgroup is named ID, RUNTIME-ID.scope or SLICE:RUNTIME:ID. The cgroup of conmon has the ID in
// its name too, but conmon watches the container from outside it.
static char *recognize_container(const char *name)
{
    if (strstr(name, "conmon-"))
        return NULL;
    for (const char *word = name; *word; word += strspn(word, "-:")) {
        size_t digits = strspn(word, "0123456789abcdef");
        if (digits == CONTAINER_ID_DIGITS && (!word[digits] || strcmp(word + digits, ".scope") == 0))
            return format_string("%.*s", CONTAINER_ID_DIGITS, word);
        word += strcspn(word, "-:");
    }
    return NULL;
}

// systemd puts '_' before a name that could clash with a controller's files.
static char *recognize_unit(const char *name)
{
    static const char *const types[] = {".service", ".scope", ".socket", ".mount", ".swap"};
    const char *type = strrchr(name, '.');
    for (size_t i = 0; type && type != name && i < COUNT_OF(types); i++)
        if (strcmp(type, types[i]) == 0)
            return copy_string(name + (*name == '_'));
    return NULL;
}

char *cgroup_container(const char *path)
{
    return find_innermost(path, recognize_container);
}

char *cgroup_unit(const char *path)
{
    return find_innermost(path, recognize_unit);
}

typedef ARRAY(struct label) label_list;

static void append(struct profile *profile, label_list *list, const char *name, const char *value)
{
    if (value && *value)
        array_push(list,
                   (struct label){profile_add_string(profile, name), profile_add_string(profile, value), 0});
}

static uint32_t extend_set(struct profile *profile, uint32_t set, const fixed_labels *fixed, const char *host)
{
    SCOPED_ARRAY label_list list = {0};
    size_t count;
    const struct label *labels = profile_labels(profile, set, &count);
    for (const struct label *label = labels; label < labels + count; label++) {
        array_push(&list, *label);
        if (strcmp(profile_string(profile, label->name), key_name(KEY_CGROUP)) != 0)
            continue;
        SCOPED_MEMORY char *container = cgroup_container(profile_string(profile, label->text));
        SCOPED_MEMORY char *unit = cgroup_unit(profile_string(profile, label->text));
        append(profile, &list, "container", container);
        append(profile, &list, "unit", unit);
    }
    if (!find_value(fixed, "host"))
        append(profile, &list, "host", host);
    array_each (label, fixed)
        append(profile, &list, label->name, label->value);
    return profile_add_labels(profile, list.items, list.count);
}

void labels_apply(const fixed_labels *labels, struct profile *profile)
{
    SCOPED_MEMORY char *host =
        copy_string(find_value(labels, "host") ?: profile_string(profile, profile->host));
    profile->host = profile_add_string(profile, host);
    SCOPED_MEMORY uint32_t *sets =
        allocate(interner_count(&profile->label_sets), sizeof *sets); // id plus one
    // Distinct sets stay distinct, so each sample keeps its id, and with that its values.
    struct interner samples = {0};
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct sample sample = *profile_sample(profile, id);
        if (!sets[sample.labels])
            sets[sample.labels] = 1 + extend_set(profile, sample.labels, labels, host);
        sample.labels = sets[sample.labels] - 1;
        interner_add(&samples, &sample, sizeof sample);
    }
    interner_free(&profile->samples);
    profile->samples = samples;
}
