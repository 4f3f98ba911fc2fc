// The labels that the agent adds to every sample: host, container, unit and those of --label.
#pragma once

#include "profile/profile.h"

struct fixed_label {
    char *name, *value;
};

typedef ARRAY(struct fixed_label) fixed_labels;

// NAME=VALUE. The name host replaces the machine's own.
bool fixed_labels_add(fixed_labels *labels, const char *text);
void fixed_labels_free(fixed_labels *labels);

// The innermost that the path names, for the caller to free; NULL if there is none.
char *cgroup_container(const char *path);
char *cgroup_unit(const char *path);

// A new profile.
struct profile *labels_apply(const fixed_labels *labels, const struct profile *profile);
