#include "profile/keys.h"

#include <strings.h>

static const char *const names[KEY_COUNT] = {
#define X(id, name) name,
    KEYS(X)
#undef X
};

const char *key_name(enum key key)
{
    return names[key];
}

bool key_find(const char *name, enum key *key)
{
    for (enum key candidate = 0; candidate < KEY_COUNT; candidate++) {
        if (strcasecmp(name, names[candidate]) == 0) {
            *key = candidate;
            return true;
        }
    }
    return false;
}

key_set keys_implied(key_set keys)
{
    if (keys & KEY_BIT(KEY_IP))
        keys |= KEY_BIT(KEY_FUNC);
    if (keys & KEY_BIT(KEY_FUNC))
        keys |= KEY_BIT(KEY_MODULE);
    return keys;
}
