// Gives glibc the character classes of UTF-8 from within the file. The machine may have no locales, or have
// them in the format of another version, so none of its own is read. glibc has no public way to do this.
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "packaging/one_file/embedded.h"

typedef struct __locale_data *locale_finder(const char *path, size_t path_length, int category,
                                            const char **name);
locale_finder __real__nl_find_locale, __wrap__nl_find_locale;
struct __locale_data *_nl_intern_locale_data(int category, const void *bytes, size_t size);

static struct __locale_data *utf8;

static void read_utf8(void)
{
    struct embedded_file file = embedded_file("LC_CTYPE");
    utf8 = _nl_intern_locale_data(LC_CTYPE, file.bytes, file.size);
}

// An empty name stands for the user's choice.
static const char *resolve(const char *name)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG", NULL};
    for (const char *const *variable = variables; !*name && *variable; variable++)
        name = getenv(*variable) ?: "";
    return name;
}

struct __locale_data *__wrap__nl_find_locale(const char *path, size_t path_length, int category,
                                             const char **name)
{
    const char *wanted = category == LC_CTYPE ? resolve(*name) : "";
    if (strcasestr(wanted, "UTF-8") || strcasestr(wanted, "utf8")) {
        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, read_utf8);
        *name = "C.UTF-8";
        return utf8;
    }
    *name = "C";
    return __real__nl_find_locale(path, path_length, category, name);
}
