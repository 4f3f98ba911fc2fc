// Parses the options that pick samples out of a saved profile.
#include "cli/filter_options.h"

#include <pwd.h>

#include "base/error.h"
#include "cli/arguments.h"
#include "profile/filter.h"

enum {
    OPTION_COMM = 0x2100,
    OPTION_UID,
    OPTION_CGROUP,
    OPTION_LABEL,
    LONGEST_COMM = 15, // that the kernel keeps
    HIGHEST_CPU = 8191,
};

static const struct argp_option option_table[] = {
    {.doc = "Which samples:", .group = 1},
    {"event", 'e', "EVENT,...", 0, "Only these events", 0},
    {"pid", 'p', "PID,...", 0, "Only these processes", 0},
    {"tid", 't', "TID,...", 0, "Only these threads", 0},
    {"cpu", 'C', "LIST", 0, "Only these CPUs, as in 0,2-3", 0},
    {"comm", OPTION_COMM, "NAME", 0, "Only threads with this name", 0},
    {"uid", OPTION_UID, "USER", 0, "Only this user", 0},
    {"cgroup", OPTION_CGROUP, "PATH", 0, "Only this cgroup and those below it", 0},
    {"user", 'u', NULL, 0, "Only user code", 0},
    {"kernel", 'k', NULL, 0, "Only kernel code", 0},
    {"label", OPTION_LABEL, "NAME=VALUE", 0, "Only samples with this label, such as host=web1", 0},
    {0},
};

static void allow_text(struct filter *filter, const char *name, const char *text, size_t longest)
{
    struct label_condition *condition = filter_condition(filter, name);
    array_push(&condition->texts, format_string("%.*s", (int)strnlen(text, longest), text));
}

static bool allow_numbers(struct filter *filter, enum key key, const char *what, const char *text)
{
    return parse_number_list(what, text, 0, key == KEY_CPU ? HIGHEST_CPU : UINT32_MAX, key == KEY_CPU,
                             &filter_condition(filter, key_name(key))->numbers);
}

static bool allow_user(struct filter *filter, const char *text)
{
    const struct passwd *user = getpwnam(text);
    if (!user)
        return allow_numbers(filter, KEY_UID, "--uid", text) ||
               fail_usage("--uid: this machine has no user '%s'; give the number", text);
    struct label_condition *condition = filter_condition(filter, key_name(KEY_UID));
    array_push(&condition->numbers, user->pw_uid);
    return true;
}

// The text is a cgroup as /proc/PID/cgroup names it, or its folder. The root is stored as "", so that a
// cgroup's descendants always start with its name and a slash.
static void allow_cgroup(struct filter *filter, const char *text)
{
    static const char mount_point[] = "/sys/fs/cgroup";
    if (strncmp(text, mount_point, strlen(mount_point)) == 0)
        text += strlen(mount_point);
    SCOPED_MEMORY char *path = format_string("/%s", text + strspn(text, "/"));
    size_t length = strlen(path);
    while (length && path[length - 1] == '/')
        length--;
    allow_text(filter, key_name(KEY_CGROUP), path, length);
}

static bool allow_label(struct filter *filter, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return fail_usage("--label: '%s' is not valid; write it like host=web1", text);
    SCOPED_MEMORY char *name = format_string("%.*s", (int)(equals - text), text);
    enum key key = KEY_OTHER_LABEL;
    if (key_find(name, &key) && key_is_code(key))
        return fail_usage("--label: %s is code, not a label; use --focus", name);
    struct label_condition *condition =
        filter_condition(filter, key == KEY_OTHER_LABEL ? name : key_name(key));
    array_push(&condition->texts, copy_string(equals + 1));
    return true;
}

// A PMU's event has commas of its own, between its slashes.
static void allow_events(struct filter *filter, const char *text)
{
    bool in_terms = false;
    for (const char *start = text, *next = text;; next++) {
        in_terms ^= *next == '/';
        if (*next && (*next != ',' || in_terms))
            continue;
        start += strspn(start, " ");
        array_push(&filter->events, format_string("%.*s", (int)(next - start), start));
        if (!*next)
            return;
        start = next + 1;
    }
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
    struct filter *filter = state->input;
    switch (key) {
    case 'e':
        allow_events(filter, text);
        return 0;
    case 'p':
        return require(allow_numbers(filter, KEY_PID, "-p", text));
    case 't':
        return require(allow_numbers(filter, KEY_TID, "-t", text));
    case 'C':
        return require(allow_numbers(filter, KEY_CPU, "-C", text));
    case OPTION_COMM:
        allow_text(filter, key_name(KEY_COMM), text, LONGEST_COMM);
        allow_text(filter, key_name(KEY_COMM), text, INT32_MAX);
        return 0;
    case OPTION_UID:
        return require(allow_user(filter, text));
    case OPTION_CGROUP:
        allow_cgroup(filter, text);
        return 0;
    case 'u':
    case 'k':
        allow_text(filter, key_name(KEY_LEVEL), key == 'u' ? "user" : "kernel", INT32_MAX);
        return 0;
    case OPTION_LABEL:
        return require(allow_label(filter, text));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp filter_options_parser = {.options = option_table, .parser = parse_option};
