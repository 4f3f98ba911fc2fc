// The scenario of `ktally top`, on a terminal of the test's own.
#include <fcntl.h>
#include <pty.h>
#include <utmp.h>

#include "base/clock.h"
#include "tests/faults/known_stacks.h"
#include "tests/faults/scenarios/scenarios.h"

#define TO_OTHER_SCREEN "\033[?1049h"
#define TO_NORMAL_SCREEN "\033[?1049l"

static int master, terminal;
static struct termios settings_before;
static char shown[1 << 20];

static const char *const *watch_touches(void)
{
    check(openpty(&master, &terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 110}) == 0);
    check(fcntl(master, F_SETFL, O_NONBLOCK) == 0 && tcgetattr(terminal, &settings_before) == 0);
    // A command that ignores the hangup of its terminal is still there afterwards, unless top ends it.
    return ARGUMENTS("top", "--interval", "100ms", "--window", "10s", EVERY_FAULT, "-o", RECORDING, "--",
                     "sh", "-c", "trap '' HUP; \"$@\"; exec sleep 1000", "sh", TOUCHING);
}

static void enter_terminal(void)
{
    close(master);
    setenv("TERM", "xterm", true);
    setenv("LC_ALL", "C.UTF-8", true);
    check(login_tty(terminal) == 0);
}

static const char *read_screen(void)
{
    for (size_t size; (size = strlen(shown), read(master, shown + size, sizeof shown - size - 1) > 0);)
        continue;
    return shown;
}

// After a fault the screen may never show what is awaited, and so it gets only a few updates to do so.
static void press(struct trial *trial, const char *keys, const char *awaited)
{
    static uint64_t impatient_from_ns;
    size_t before = *keys ? strlen(read_screen()) : 0;
    check(write(master, keys, strlen(keys)) >= 0);
    while (!strstr(read_screen() + before, awaited) && goes_on(trial)) {
        if (trial->record->has_failed && *shown && !impatient_from_ns)
            impatient_from_ns = clock_ns(CLOCK_MONOTONIC) + 300 * NS_PER_MS;
        if (impatient_from_ns && clock_ns(CLOCK_MONOTONIC) > impatient_from_ns)
            return;
    }
}

static void browse_and_save(struct trial *trial)
{
    press(trial, "", "touch<act>");
    press(trial, "/touch\r", "matching");
    press(trial, "\r", "instruction");
    press(trial, "s", "saved");
    check(ioctl(master, TIOCSWINSZ, &(struct winsize){.ws_row = 30, .ws_col = 100}) == 0);
    press(trial, "?", "pause or resume");
    check(write(master, "qq", 2) == 2);
    WHILE_RUNNING_AWAIT(trial, !read_screen());
}

// Returns the messages that stay on the normal screen, without the codes and the echoed keys around them.
static char *last_lines(void)
{
    const char *rest = shown;
    for (const char *found; (found = strstr(rest, TO_NORMAL_SCREEN));)
        rest = found + strlen(TO_NORMAL_SCREEN);
    char *lines = text("%s", "");
    for (; (rest = strstr(rest, "ktally: ")); rest += strcspn(rest, "\r"))
        lines = text("%s%.*s\n", lines, (int)strcspn(rest, "\r"), rest);
    return lines;
}

static const char *judge_terminal(struct trial *trial)
{
    const char *screen = read_screen();
    trial->ktally->err = last_lines();
    struct termios settings;
    check(tcgetattr(master, &settings) == 0);
    if (settings.c_lflag != settings_before.c_lflag || settings.c_iflag != settings_before.c_iflag ||
        settings.c_oflag != settings_before.c_oflag)
        return "it left the terminal raw";
    for (const char *found; (found = strstr(screen, TO_OTHER_SCREEN));)
        if (!(screen = strstr(found, TO_NORMAL_SCREEN)))
            return "it left the terminal on its own screen";
    return NULL;
}

// A failure to save is shown on the screen. What is saved may be from before the last of the faults.
static const char *judge_saved(const struct trial *trial)
{
    if (strcmp(read_file(RECORDING, NULL), EARLIER_CONTENT) == 0)
        return trial->record->has_failed && !strstr(shown, "saved " RECORDING) ? NULL : "it saved nothing";
    struct known_stacks some = touches;
    some.least = !trial->record->has_failed;
    return judge_recording(trial, some);
}

const struct scenario top_scenario = {RECORDING,
                                      STREAMS_FILE,
                                      .arguments = watch_touches,
                                      .enter = enter_terminal,
                                      .attend = browse_and_save,
                                      .judge_ending = judge_terminal,
                                      .judge = judge_saved};
