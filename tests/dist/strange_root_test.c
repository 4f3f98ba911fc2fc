// Runs the one file in a root that has no library and no data files, or ones that it must not use.
#include <signal.h>

#include "tests/dist/one_file.h"
#include "tests/support/clickhouse.h"

static const char *new_root(void)
{
    const char *root = temp_folder();
    run_ok("mkdir", text("%s/etc", root), text("%s/lib", root));
    copy_program(one_file(this_machine()), text("%s/ktally", root));
    copy_program(static_split(this_machine()), text("%s/größe", root));
    return root;
}

#define run_in(root, ...) run("tests/dist/in-root", root, "/ktally", __VA_ARGS__)

// It serves here as a web server that is not ClickHouse.
static struct process *start_listening_agent(const char *root, const char *user, int port)
{
    struct process *agent = start("tests/dist/in-root", root, "/ktally", "agent", "--dir", "/agent", "--uid",
                                  user, "--comm", "größe", "--listen", text("%d", port));
    await_output(agent, "writing a window");
    await_output(agent, "listening at");
    return agent;
}

DEFINE_TEST(top_draws_without_terminfo_or_locales)
{
    const char *command =
        text("stty rows 24 cols 110; tests/dist/in-root %s /ktally top --by comm --interval 100ms "
             "-- /größe 600",
             new_root());
    const char *drawn =
        run_ok("env", "TERM=xterm-256color", "LC_ALL=de_DE.UTF-8", "sh", "-c",
               "mkfifo $2 && script -qec \"$1\" /dev/null <>$2", "sh", command, temp_path("keys"))
            ->out;
    const char *screen = strstr(drawn, "\033[?1049h"), *end = strstr(drawn, "\033[?1049l");
    check(screen && end);
    assert_contains(text("%.*s", (int)(end - screen), screen), "größe");
}

// A static glibc would by itself open a library for each of these name services.
DEFINE_TEST(names_come_from_files_and_no_library_is_sought)
{
    const char *root = new_root(), *trace = temp_path("trace");
    write_text(text("%s/etc/nsswitch.conf", root), "passwd: compat sss\nhosts: resolve myhostname\n");
    write_text(text("%s/etc/passwd", root), "chief:x:0:0::/:/bin/sh\n");
    write_text(text("%s/etc/hosts", root), "127.0.0.1 store.test xn--gre-6ka8i.test\n");
    int port = unused_port();
    struct process *agent = start_listening_agent(root, "chief", port);
    struct process *query = run("strace", "-f", "-e", "trace=%file", "-o", trace, "tests/dist/in-root", root,
                                "/ktally", "fleet", "--clickhouse", text("http://store.test:%d", port));
    assert_refused(query, 1, "store.test", "HTTP");
    const char *opened = strstr(read_file(trace, NULL), "execve(\"/ktally\"");
    assert_contains(opened, "/etc/hosts");
    assert_lacks(opened, ".so");
    assert_refused(run_in(root, "fleet", "--clickhouse", text("http://größe.test:%d", port)), 1, "libidn2",
                   "Debian package");
    expect_status(stop(agent, SIGTERM), 0);
    assert_refused(run_in(root, "--uid", "absent", "--", "/größe", "1"), 2, "no such user");
}

DEFINE_TEST(tls_is_verified_with_red_hat_s_list_of_authorities)
{
    const char *root = new_root(), *key = temp_path("key"), *certificate = temp_path("certificate");
    run_ok("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=localhost", "-keyout",
           key, "-out", certificate);
    int plain_port = unused_port(), port = unused_port();
    start_listening_agent(root, "0", plain_port);
    start("socat",
          text("OPENSSL-LISTEN:%d,bind=127.0.0.1,fork,verify=0,cert=%s,key=%s", port, certificate, key),
          text("TCP:127.0.0.1:%d", plain_port));
    await_port(port);
    const char *url = text("https://localhost:%d", port);
    assert_refused(run_in(root, "fleet", "--clickhouse", url), 1, "cannot verify", "--clickhouse-ca");
    run_ok("install", "-D", certificate, text("%s/etc/pki/tls/certs/ca-bundle.crt", root));
    assert_refused(run_in(root, "fleet", "--clickhouse", url), 1, "HTTP");
}

DEFINE_TEST(what_needs_an_absent_library_names_it)
{
    const char *root = new_root();
    expect_status(run_in(root, "record", "-o", "/run.pb.gz", "--", "/größe", "50"), 0);
    run_ok("rm", text("%s/größe", root));
    struct process *annotate = run("env", "DEBUGINFOD_URLS=file:///store", "tests/dist/in-root", root,
                                   "/ktally", "annotate", "/run.pb.gz", "heavy");
    assert_contains(annotate->err, "cannot load libdebuginfod.so.1; use the Debian package");
}

DEFINE_TEST(a_library_to_probe_is_found_in_red_hat_s_folder)
{
    const char *root = new_root();
    run_ok("mkdir", text("%s/lib64", root));
    copy_program(static_split(this_machine()), text("%s/lib64/libsplit.so.1", root));
    struct process *ktally =
        run_in(root, "-e", "libsplit:heavy", "--by", "func", "--", "/lib64/libsplit.so.1", "10");
    assert_contains(expect_status(ktally, 0)->out, "100.00% heavy<");
}

// setarch makes uname say 2.6, as a vendor's kernel has an old number and new features.
DEFINE_TEST(a_kernel_s_version_is_no_reason_to_refuse_it)
{
    struct process *ktally = run_ok("setarch", "--uname-2.6", one_file(this_machine()), "--by", "func", "--",
                                    static_split(this_machine()), "50");
    assert_contains(ktally->out, "heavy<");
}

DEFINE_TEST(the_notices_hold_each_library_s_terms)
{
    const char *notices = read_file(text("%s.notices.txt", one_file(this_machine())), NULL);
    for (const char *const *part = ARGS("package glibc (", "package openssl (", "package capstone (",
                                        "GNU LESSER GENERAL PUBLIC LICENSE", "Apache License");
         *part; part++)
        assert_contains(notices, *part);
}

RUN_TESTS(TEST(top_draws_without_terminfo_or_locales), TEST(names_come_from_files_and_no_library_is_sought),
          TEST(tls_is_verified_with_red_hat_s_list_of_authorities),
          TEST(what_needs_an_absent_library_names_it), TEST(a_library_to_probe_is_found_in_red_hat_s_folder),
          TEST(a_kernel_s_version_is_no_reason_to_refuse_it), TEST(the_notices_hold_each_library_s_terms))
