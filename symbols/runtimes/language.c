// Gathers the languages' readers in one table.
#include "symbols/runtimes/language.h"

const struct language_reader *const language_readers[LANGUAGE_COUNT] = {
#define X(id, name, ...) [LANGUAGE_##id] = &name##_reader,
    LANGUAGES(X)
#undef X
};
