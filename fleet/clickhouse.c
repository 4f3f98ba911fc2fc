// Makes the requests with libcurl, and turns each failure into a message that never shows a password.
#include "fleet/clickhouse.h"

#include <inttypes.h>
#include <stdarg.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text_stream.h"
#include "fleet/endpoint.h"
#include "profile/file.h"

enum {
    CONNECT_SECONDS = 10,
    INSERT_SECONDS = 120,
    QUERY_SECONDS = 900,
    MOST_MESSAGE_BYTES = 64 << 10,
    MOST_QUOTED_BYTES = 300,
};

// ClickHouse's own error codes.
enum {
    UNKNOWN_TABLE = 60,
    UNKNOWN_DATABASE = 81,
    UNKNOWN_USER = 192,
    WRONG_PASSWORD = 193,
    REQUIRED_PASSWORD = 194,
    TOO_LARGE_TO_DROP = 359,
    AUTHENTICATION_FAILED = 516,
};

struct clickhouse {
    struct endpoint endpoint;
    char *database;
    CURL *curl;
    struct curl_slist *insert_headers;
    char detail[CURL_ERROR_SIZE];
    long error_code;        // of the last request
    bool has_async_inserts; // false until the server has said so
    uint64_t inserted_bytes;
    _Atomic uint64_t deadline_ns;
};

struct request {
    const char *parameters[4]; // NAME=VALUE, not yet encoded
    long seconds;
    byte_array *answer;
    size_t most_bytes;
};

#define SET(server, option, value) (libcurl.curl_easy_setopt((server)->curl, option, value) == CURLE_OK)

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct request *request = context;
    if (size * count > request->most_bytes - request->answer->count)
        return 0;
    put_bytes(request->answer, bytes, size * count);
    return size * count;
}

static int is_past_deadline(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                            curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct clickhouse *server = context;
    return clock_ns(CLOCK_MONOTONIC) >= server->deadline_ns;
}

// libcurl's defaults verify the certificate and its name, follow no redirect and read no .netrc.
static bool configure(struct clickhouse *server, const char *authority)
{
    const struct endpoint *endpoint = &server->endpoint;
    // A proxy from the environment is used only with TLS, where it gets a tunnel that it cannot read.
    bool may_use_proxy = endpoint->uses_tls && !endpoint->is_loopback;
    return SET(server, CURLOPT_PROTOCOLS_STR, "http,https") && SET(server, CURLOPT_NOSIGNAL, 1L) &&
           SET(server, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
           SET(server, CURLOPT_PROXY, may_use_proxy ? NULL : "") &&
           (!authority || (SET(server, CURLOPT_CAINFO, authority) && SET(server, CURLOPT_CAPATH, NULL))) &&
           SET(server, CURLOPT_USERNAME, endpoint->user) &&
           SET(server, CURLOPT_PASSWORD, endpoint->password) &&
           SET(server, CURLOPT_USERAGENT, "ktally/" KTALLY_VERSION) &&
           SET(server, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS) &&
           SET(server, CURLOPT_ERRORBUFFER, server->detail) && SET(server, CURLOPT_WRITEFUNCTION, receive) &&
           SET(server, CURLOPT_XFERINFOFUNCTION, is_past_deadline) &&
           SET(server, CURLOPT_XFERINFODATA, server) && SET(server, CURLOPT_NOPROGRESS, 0L);
}

struct clickhouse *clickhouse_new(const struct clickhouse_settings *settings)
{
    SCOPED_CLICKHOUSE struct clickhouse *server = allocate(1, sizeof *server);
    if (!endpoint_read(&server->endpoint, settings))
        return NULL;
    server->database = format_string("`%s`", clickhouse_database(settings));
    server->deadline_ns = UINT64_MAX;
    server->curl = libcurl.curl_easy_init();
    server->insert_headers = libcurl.curl_slist_append(NULL, "Content-Encoding: deflate");
    if (server->curl && server->insert_headers && configure(server, settings->authority_path))
        return TAKE(server);
    fail("this libcurl lacks an option that ktally needs; install version 7.85 or later, with TLS");
    return NULL;
}

void clickhouse_free(struct clickhouse *server)
{
    if (!server)
        return;
    if (server->curl)
        libcurl.curl_easy_cleanup(server->curl);
    if (server->insert_headers)
        libcurl.curl_slist_free_all(server->insert_headers);
    endpoint_free(&server->endpoint);
    free(server->database);
    free(server);
}

const char *clickhouse_quoted_database(const struct clickhouse *server)
{
    return server->database;
}

void clickhouse_give_up_at(struct clickhouse *server, uint64_t deadline_ns)
{
    server->deadline_ns = deadline_ns;
}

bool clickhouse_lacks_tables(const struct clickhouse *server)
{
    return server->error_code == UNKNOWN_TABLE || server->error_code == UNKNOWN_DATABASE;
}

bool clickhouse_is_unreachable(const struct clickhouse *server)
{
    long sent_bytes = 0;
    libcurl.curl_easy_getinfo(server->curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    return !sent_bytes;
}

uint64_t clickhouse_inserted_bytes(const struct clickhouse *server)
{
    return server->inserted_bytes;
}

// libcurl's detailed message can quote a proxy's URL with its password, so it is shown only for TLS errors.
static bool explain_transfer(const struct clickhouse *server, CURLcode code, const struct request *request)
{
    const char *origin = server->endpoint.origin;
    if (code == CURLE_WRITE_ERROR)
        return fail("the answer of %s passes the limit of %zu KiB; ask for less time, fewer hosts or fewer "
                    "keys",
                    origin, request->most_bytes >> 10);
    if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE)
        return fail("cannot verify %s: %s; check the host's name, or give its authority's certificate with "
                    "--clickhouse-ca",
                    origin, server->detail);
    return fail("no answer from %s: %s; check the URL, and that the server runs", origin,
                code == CURLE_ABORTED_BY_CALLBACK ? "time ran out" : libcurl.curl_easy_strerror(code));
}

static bool explain_refusal(struct clickhouse *server, long status, byte_array *answer)
{
    static const char prefix[] = "Code: ";
    const char *origin = server->endpoint.origin, *password = server->endpoint.password;
    array_extend(answer, 1);
    const char *text = (const char *)answer->items;
    long code = strncmp(text, prefix, strlen(prefix)) == 0 ? strtol(text + strlen(prefix), NULL, 10) : 0;
    server->error_code = code;
    if (status == 401 || code == AUTHENTICATION_FAILED || code == UNKNOWN_USER || code == WRONG_PASSWORD ||
        code == REQUIRED_PASSWORD)
        return fail("%s refused the user or password; give them with --clickhouse-credentials, or in "
                    "CLICKHOUSE_USER and CLICKHOUSE_PASSWORD",
                    origin);
    if (status / 100 == 3)
        return fail("%s answered with a redirect, which ktally does not follow; give the final URL", origin);
    if (clickhouse_lacks_tables(server))
        return fail("%s has no ktally tables in the database %s; run `ktally fleet --create`, or check "
                    "--clickhouse-database",
                    origin, server->database);
    if (code == TOO_LARGE_TO_DROP)
        return fail("%s will not drop a day so large, and before release 23.12 no query can make it; set "
                    "max_partition_size_to_drop to 0 in its configuration",
                    origin);
    if (!code || (password && *password && strstr(text, password)))
        return fail("%s answered with HTTP status %ld; check that this is ClickHouse's HTTP port, and see "
                    "its log",
                    origin, status);
    size_t length = strcspn(text, "\n");
    return fail("%s refused the request: %.*s; see the server's log", origin,
                length < MOST_QUOTED_BYTES ? (int)length : MOST_QUOTED_BYTES, text);
}

static CURLcode transfer(struct clickhouse *server, struct request *request)
{
    CURLU *url = libcurl.curl_url_dup(server->endpoint.url);
    bool ready = url != NULL;
    for (const char *const *parameter = request->parameters; ready && *parameter; parameter++)
        ready = libcurl.curl_url_set(url, CURLUPART_QUERY, *parameter, CURLU_APPENDQUERY | CURLU_URLENCODE) ==
                CURLUE_OK;
    if (!ready || !SET(server, CURLOPT_CURLU, url) || !SET(server, CURLOPT_WRITEDATA, request) ||
        !SET(server, CURLOPT_TIMEOUT, request->seconds))
        out_of_memory();
    CURLcode code = libcurl.curl_easy_perform(server->curl);
    libcurl.curl_url_cleanup(url);
    return code;
}

static bool perform(struct clickhouse *server, struct request request)
{
    server->error_code = 0;
    CURLcode code = transfer(server, &request);
    long status = 0;
    libcurl.curl_easy_getinfo(server->curl, CURLINFO_RESPONSE_CODE, &status);
    if (code != CURLE_OK)
        return explain_transfer(server, code, &request);
    return status == 200 || explain_refusal(server, status, request.answer);
}

static void set_body(struct clickhouse *server, const void *bytes, size_t size, struct curl_slist *headers)
{
    if (!SET(server, CURLOPT_HTTPHEADER, headers) ||
        !SET(server, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size) ||
        !SET(server, CURLOPT_POSTFIELDS, bytes))
        out_of_memory();
}

// ClickHouse answers such a request with an empty body. Any other body is a failure, so that some other web
// server's "200 OK" does not pass for stored data.
static bool perform_without_result(struct clickhouse *server, struct request request)
{
    SCOPED_ARRAY byte_array answer = {0};
    request.answer = &answer;
    request.most_bytes = MOST_MESSAGE_BYTES;
    return perform(server, request) && (!answer.count || explain_refusal(server, 200, &answer));
}

#define FORMAT_ARGUMENTS(format)                                                                             \
    ({                                                                                                       \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        char *formatted = format_string_va(format, arguments);                                               \
        va_end(arguments);                                                                                   \
        formatted;                                                                                           \
    })

bool clickhouse_execute(struct clickhouse *server, const char *format, ...)
{
    SCOPED_MEMORY char *sql = FORMAT_ARGUMENTS(format);
    set_body(server, sql, strlen(sql), NULL);
    return perform_without_result(server, (struct request){.seconds = QUERY_SECONDS});
}

static curl_mimepart *add_field(curl_mime *form, const char *name, const void *bytes, size_t size)
{
    curl_mimepart *part = form ? libcurl.curl_mime_addpart(form) : NULL;
    if (!part || libcurl.curl_mime_name(part, name) != CURLE_OK ||
        libcurl.curl_mime_data(part, bytes, size) != CURLE_OK)
        out_of_memory();
    return part;
}

bool clickhouse_select(struct clickhouse *server, struct rows *result, const byte_array *ids,
                       const char *format, ...)
{
    SCOPED_MEMORY char *select = FORMAT_ARGUMENTS(format);
    SCOPED_MEMORY char *sql = format_string("%s FORMAT RowBinary", select);
    curl_mime *form = libcurl.curl_mime_init(server->curl);
    add_field(form, "query", sql, strlen(sql));
    if (ids && libcurl.curl_mime_filename(add_field(form, "given", ids->items, ids->count), "given"))
        out_of_memory();
    if (!SET(server, CURLOPT_HTTPHEADER, NULL) || !SET(server, CURLOPT_MIMEPOST, form))
        out_of_memory();
    // Without wait_end_of_query, an error that comes late would follow "200 OK" and half of the rows.
    bool answered = perform(server, (struct request){{"wait_end_of_query=1", "given_structure=id UInt64",
                                                      "given_format=RowBinary"},
                                                     QUERY_SECONDS,
                                                     &result->bytes,
                                                     PROFILE_MOST_BYTES});
    libcurl.curl_easy_setopt(server->curl, CURLOPT_MIMEPOST, NULL);
    libcurl.curl_mime_free(form);
    return answered;
}

bool clickhouse_select_number(struct clickhouse *server, uint64_t *number, size_t size, const char *format,
                              ...)
{
    SCOPED_MEMORY char *sql = FORMAT_ARGUMENTS(format);
    SCOPED_ROWS struct rows rows = {0};
    if (!clickhouse_select(server, &rows, NULL, "%s", sql))
        return false;
    *number = rows_remain(&rows) ? take_number(&rows, size) : 0;
    return rows_check(&rows);
}

// Asks whether the server knows a setting, since it refuses a request that has an unknown one. Every user may
// read system.settings.
static bool has_setting(struct clickhouse *server, const char *name, bool *has)
{
    uint64_t count = 0;
    bool answered = clickhouse_select_number(server, &count, sizeof count,
                                             "SELECT count() FROM system.settings WHERE name = '%s'", name);
    *has = count;
    return answered;
}

bool clickhouse_drop_partition(struct clickhouse *server, const char *table, uint64_t id)
{
    bool can_lift_limit;
    if (!has_setting(server, "max_partition_size_to_drop", &can_lift_limit))
        return false;
    SCOPED_MEMORY char *sql =
        format_string("ALTER TABLE %s.%s DROP PARTITION ID '%" PRIu64 "'", server->database, table, id);
    set_body(server, sql, strlen(sql), NULL);
    return perform_without_result(
        server,
        (struct request){{can_lift_limit ? "max_partition_size_to_drop=0" : NULL}, .seconds = QUERY_SECONDS});
}

bool clickhouse_insert(struct clickhouse *server, const char *target, const byte_array *rows)
{
    if (!rows->count)
        return true;
    // A server without this setting is asked again each time, since it may have been upgraded.
    if (!server->has_async_inserts &&
        !has_setting(server, "wait_for_async_insert", &server->has_async_inserts))
        return false;
    uLong size = compressBound(rows->count);
    SCOPED_MEMORY uint8_t *packed = allocate(size, 1);
    if (compress2(packed, &size, rows->items, rows->count, Z_BEST_SPEED) != Z_OK)
        out_of_memory();
    SCOPED_MEMORY char *query =
        format_string("query=INSERT INTO %s.%s FORMAT RowBinary", server->database, target);
    set_body(server, packed, size, server->insert_headers);
    // Without these settings, the account's defaults could make the server confirm rows that it has not yet
    // stored.
    struct request request = {
        {query, "insert_distributed_sync=1", server->has_async_inserts ? "wait_for_async_insert=1" : NULL},
        .seconds = INSERT_SECONDS};
    if (!perform_without_result(server, request)) {
        server->has_async_inserts = false;
        return false;
    }
    server->inserted_bytes += size;
    return true;
}

char *sql_string(const char *text)
{
    struct text_stream stream;
    FILE *out = text_stream_open(&stream);
    putc('\'', out);
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        fprintf(out, *next < ' ' || *next > '~' || strchr("'\\", *next) ? "\\x%02x" : "%c", *next);
    putc('\'', out);
    return text_stream_close(&stream);
}

bool sql_is_plain_name(const char *name)
{
    return *name && !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-")];
}
