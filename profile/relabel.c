// Edits the labels of a profile's samples. Each set of labels is edited once, however many samples have it.
#include "profile/relabel.h"

uint32_t *relabel_sets(struct profile *to, const struct profile *from, label_editor *edit,
                       const void *context)
{
    uint32_t *edited = allocate(interner_count(&from->label_sets), sizeof *edited);
    SCOPED_ARRAY label_list list = {0};
    for (uint32_t set = 0; set < interner_count(&from->label_sets); set++) {
        size_t count;
        const struct label *labels = profile_labels(from, set, &count);
        list.count = 0;
        for (size_t i = 0; i < count; i++)
            array_push(&list, labels[i]);
        edit(from, &list, context);
        edited[set] = profile_add_labels(to, list.items, list.count);
    }
    return edited;
}

struct profile profile_relabelled(const struct profile *profile, label_editor *edit, const void *context)
{
    struct profile result = *profile;
    result.label_sets = result.samples = (struct interner){0};
    memset(&result.values, 0, sizeof result.values);
    SCOPED_MEMORY uint32_t *edited = relabel_sets(&result, profile, edit, context);
    for (uint32_t id = 0; id < profile_sample_count(profile); id++) {
        struct sample sample = *profile_sample(profile, id);
        sample.labels = edited[sample.labels];
        profile_add_values(&result, sample, profile_values(profile, id));
    }
    return result;
}

void profile_free_samples(struct profile *profile)
{
    interner_free(&profile->label_sets);
    interner_free(&profile->samples);
    array_free(&profile->values);
}

void profile_relabel(struct profile *profile, label_editor *edit, const void *context)
{
    struct profile result = profile_relabelled(profile, edit, context);
    profile_free_samples(profile);
    *profile = result;
}

struct label *label_list_find(const struct profile *profile, label_list *labels, enum key key)
{
    array_each (label, labels)
        if (strcmp(profile_string(profile, label->name), key_name(key)) == 0)
            return label;
    return NULL;
}

void label_list_remove(const struct profile *profile, label_list *labels, enum key key)
{
    struct label *label = label_list_find(profile, labels, key);
    if (label)
        *label = labels->items[--labels->count];
}
