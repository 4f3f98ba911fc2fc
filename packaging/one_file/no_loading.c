// Keeps the one file from loading any library. Each would bring the machine's C library with it, which need
// not be the version that is linked in, and two different ones crash.
#include <dlfcn.h>
#include <nss.h>

#include "base/error.h"
#include "base/shared_library.h"

// OpenSSL calls the first for its modules. glibc calls the second for name services and character sets.
__typeof__(dlopen) __wrap_dlopen, __wrap___libc_dlopen_mode;

void *__wrap_dlopen(const char *file, int mode)
{
    (void)file, (void)mode;
    return NULL;
}

void *__wrap___libc_dlopen_mode(const char *file, int mode)
{
    return __wrap_dlopen(file, mode);
}

// These two services are built into glibc. /etc/nsswitch.conf may name only others, as in "passwd: compat".
__attribute__((constructor)) static void choose_name_services(void)
{
    __nss_configure_lookup("passwd", "files");
    __nss_configure_lookup("hosts", "files dns");
}

// This replaces base/shared_library.c.
bool shared_library_load(const char *file, const char *package, const struct shared_symbol *symbols,
                         size_t count, void **handle)
{
    (void)package, (void)symbols, (void)count, (void)handle;
    return fail("the one-file build of ktally cannot load %s; use the Debian package, or build from source",
                file);
}
