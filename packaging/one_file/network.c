// Keeps libcurl and libmicrohttpd away from the libraries that are left out (packaging/leave-out), and tells
// libcurl where this machine keeps its certificate authorities.
#include <curl/curl.h>
#include <unistd.h>

#include "base/array.h"

// These two libraries are started and ended whether or not they are used. Zero means success.
int gnutls_global_init(void), libssh2_init(int flags);
void gnutls_global_deinit(void);

int gnutls_global_init(void)
{
    return 0;
}

void gnutls_global_deinit(void)
{
}

int libssh2_init(int flags)
{
    (void)flags;
    return 0;
}

// Debian's libcurl knows only the first. The others are Red Hat's, SUSE's and Alpine's.
static const char *find_authorities(void)
{
    static const char *const paths[] = {"/etc/ssl/certs/ca-certificates.crt",
                                        "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                        "/etc/ssl/cert.pem"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        if (access(paths[i], R_OK) == 0)
            return paths[i];
    return paths[0];
}

__typeof__(curl_easy_init) __real_curl_easy_init, __wrap_curl_easy_init;

CURL *__wrap_curl_easy_init(void)
{
    CURL *curl = __real_curl_easy_init();
    if (curl && curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) == CURLE_OK &&
        curl_easy_setopt(curl, CURLOPT_SOCKS5_AUTH, (long)CURLAUTH_BASIC) == CURLE_OK &&
        curl_easy_setopt(curl, CURLOPT_CAINFO, find_authorities()) == CURLE_OK)
        return curl;
    curl_easy_cleanup(curl);
    return NULL;
}
