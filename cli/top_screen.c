// Draws `ktally top` and reads its keys with ncurses, and restores the terminal afterwards.
#include "cli/top_screen.h"

#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <termios.h>

// The wide-character interface of ncurses declares a key_name, which clashes with ours. The narrow one takes
// UTF-8 too.
#define NCURSES_WIDECHAR 0
#define NCURSES_NOMACROS
#include <curses.h>

#include "base/error.h"
#include "base/last_steps.h"
#include "base/shared_library.h"

#define CURSES_FUNCTIONS(each)                                                                               \
    each(newterm) each(endwin) each(delscreen) each(stdscr) each(cbreak) each(noecho) each(keypad)           \
        each(nodelay) each(curs_set) each(set_escdelay) each(start_color) each(use_default_colors)           \
            each(init_pair) each(wgetch) each(resizeterm) each(getmaxy) each(wmove) each(wclrtoeol)          \
                each(waddnstr) each(wchgat) each(wrefresh) each(clearok) each(tigetstr) each(getmaxx)
DEFINE_SHARED_LIBRARY(curses, "libncursesw.so.6", "libncursesw6", CURSES_FUNCTIONS)

enum {
    STREAMS = 3,
    ESCAPE_DELAY_MS = 50,
    LONGEST_CHARACTER = 4,
    CONTROL_L = 'L' & 0x1f
};

enum pair {
    PLAIN,
    HOT,
    WARM,
    COMMENT
};

static const double hot_share = 5, warm_share = 0.5;

// Global, because a fatal signal and a failed allocation must find it.
static struct {
    volatile sig_atomic_t is_open;
    SCREEN *screen;
    WINDOW *window;
    FILE *in, *out;
    int streams[STREAMS]; // the terminal, for each standard stream that it was; else -1
    int messages_fd, resize_fd, wake_fd;
    struct termios settings;
    char reset[256];
} terminal;

bool screen_check(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail_usage("top needs a terminal; for a pipe or a file, use `ktally -d 10 --by func`");
    return curses_load();
}

// This function and the next two are safe to call in a signal handler.
static void restore_streams(void)
{
    for (int fd = 0; fd < STREAMS; fd++)
        if (terminal.streams[fd] >= 0)
            dup2(terminal.streams[fd], fd);
    char text[1024];
    lseek(terminal.messages_fd, 0, SEEK_SET);
    for (ssize_t size; (size = read(terminal.messages_fd, text, sizeof text)) > 0;)
        if (write(STDERR_FILENO, text, (size_t)size) != size)
            return;
}

static void restore_at_once(void)
{
    int fd = terminal.streams[STDOUT_FILENO];
    if (terminal.is_open && tcsetattr(fd, TCSAFLUSH, &terminal.settings) == 0 &&
        write(fd, terminal.reset, strlen(terminal.reset)) >= 0)
        restore_streams();
}

static void restore_and_die(int number)
{
    restore_at_once();
    raise(number);
}

// SIGINT, SIGTERM and SIGHUP end the run in good order, and ncurses sees to SIGTSTP.
static void catch_fatal_signals(void)
{
    static const int others[] = {SIGINT,  SIGTERM, SIGHUP,  SIGCHLD,  SIGCONT,
                                 SIGTSTP, SIGTTIN, SIGTTOU, SIGWINCH, SIGURG};
    sigset_t fatal;
    sigfillset(&fatal);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        sigdelset(&fatal, others[i]);
    struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = (int)SA_RESETHAND}, before;
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&fatal, number) == 1 && sigaction(number, NULL, &before) == 0 &&
            before.sa_handler == SIG_DFL)
            sigaction(number, &action, NULL);
}

// Prepares the codes that turn text attributes off, show the cursor, reset the keypad and return to the
// normal screen.
static void prepare_reset(void)
{
    snprintf(terminal.reset, sizeof terminal.reset, "%s%s%s%s", curses.tigetstr("sgr0") ?: "",
             curses.tigetstr("cnorm") ?: "", curses.tigetstr("rmkx") ?: "", curses.tigetstr("rmcup") ?: "");
}

static void set_modes(void)
{
    terminal.window = *curses.stdscr;
    curses.cbreak();
    curses.noecho();
    curses.keypad(terminal.window, true);
    curses.nodelay(terminal.window, true);
    curses.set_escdelay(ESCAPE_DELAY_MS);
    curses.curs_set(0);
    if (*(getenv("NO_COLOR") ?: "") || curses.start_color() == ERR || curses.use_default_colors() == ERR)
        return;
    curses.init_pair(HOT, COLOR_RED, -1);
    curses.init_pair(WARM, COLOR_GREEN, -1);
    curses.init_pair(COMMENT, COLOR_CYAN, -1);
}

static bool wake_for(int fd)
{
    return epoll_ctl(terminal.wake_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

static bool open_descriptors(void)
{
    sigset_t resize;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, NULL);
    if ((terminal.resize_fd = signalfd(-1, &resize, SFD_CLOEXEC | SFD_NONBLOCK)) < 0 ||
        (terminal.wake_fd = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
        (terminal.messages_fd = memfd_create("messages", MFD_CLOEXEC)) < 0)
        return false;
    for (int fd = 0; fd < STREAMS; fd++) {
        terminal.streams[fd] = -1;
        if (isatty(fd) && (terminal.streams[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STREAMS)) < 0)
            return false;
    }
    terminal.in = fdopen(terminal.streams[STDIN_FILENO], "r");
    terminal.out = fdopen(terminal.streams[STDOUT_FILENO], "w");
    return terminal.in && terminal.out && wake_for(terminal.resize_fd) && wake_for(fileno(terminal.in)) &&
           tcgetattr(fileno(terminal.out), &terminal.settings) == 0;
}

bool screen_open(void)
{
    HOLD_OFF_LAST_STEPS;
    SCOPED_FD int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (nowhere < 0 || !open_descriptors())
        return fail("cannot set up the terminal: %m");
    setlocale(LC_CTYPE, "");
    // newterm() changes the terminal's settings, and allocates after that.
    terminal.is_open = true;
    last_steps_add(restore_at_once);
    terminal.screen = curses.newterm(NULL, terminal.out, terminal.in);
    terminal.is_open = terminal.screen != NULL;
    if (!terminal.screen || !curses.tigetstr("cup")) {
        screen_close();
        return fail("cannot draw on a terminal of type '%s'; set TERM, for instance to xterm",
                    getenv("TERM") ?: "");
    }
    prepare_reset();
    catch_fatal_signals();
    set_modes();
    for (int fd = 0; fd < STREAMS; fd++)
        if (terminal.streams[fd] >= 0)
            dup2(nowhere, fd);
    return true;
}

void screen_hold_messages(void)
{
    HOLD_OFF_LAST_STEPS;
    if (terminal.streams[STDERR_FILENO] >= 0)
        dup2(terminal.messages_fd, STDERR_FILENO);
}

void screen_close(void)
{
    HOLD_OFF_LAST_STEPS;
    if (!terminal.is_open)
        return;
    curses.endwin();
    terminal.is_open = false;
    restore_streams();
    curses.delscreen(terminal.screen);
}

int screen_wake_fd(void)
{
    return terminal.wake_fd;
}

static bool follow_resize(void)
{
    struct signalfd_siginfo info;
    struct winsize size;
    if (read(terminal.resize_fd, &info, sizeof info) != sizeof info ||
        ioctl(fileno(terminal.out), TIOCGWINSZ, &size) != 0)
        return false;
    curses.resizeterm(size.ws_row, size.ws_col);
    curses.clearok(terminal.window, true);
    return true;
}

int screen_read_key(void)
{
    HOLD_OFF_LAST_STEPS;
    static const int meanings[][2] = {{ERR, PRESSED_NOTHING},
                                      {KEY_UP, PRESSED_UP},
                                      {KEY_DOWN, PRESSED_DOWN},
                                      {KEY_LEFT, PRESSED_LEFT},
                                      {KEY_RIGHT, PRESSED_RIGHT},
                                      {KEY_PPAGE, PRESSED_PAGE_UP},
                                      {KEY_NPAGE, PRESSED_PAGE_DOWN},
                                      {KEY_HOME, PRESSED_HOME},
                                      {KEY_END, PRESSED_END},
                                      {KEY_BTAB, PRESSED_BACK_TAB},
                                      {KEY_BACKSPACE, PRESSED_ERASE},
                                      {'\b', PRESSED_ERASE},
                                      {0x7f, PRESSED_ERASE},
                                      {KEY_ENTER, PRESSED_ENTER},
                                      {'\n', PRESSED_ENTER},
                                      {'\r', PRESSED_ENTER},
                                      {'\t', PRESSED_TAB},
                                      {'\033', PRESSED_ESCAPE}};
    struct pollfd input = {.fd = fileno(terminal.in)};
    if (poll(&input, 1, 0) > 0)
        return PRESSED_HANGUP;
    if (follow_resize())
        return PRESSED_OTHER;
    int key = curses.wgetch(terminal.window);
    if (key == CONTROL_L)
        curses.clearok(terminal.window, true);
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (meanings[i][0] == key)
            return meanings[i][1];
    return key < ' ' || key >= KEY_CODE_YES ? PRESSED_OTHER : key;
}

size_t screen_height(void)
{
    return (size_t)curses.getmaxy(terminal.window) - 1;
}

// Text that runs over into the next row is erased when that row is drawn.
static void draw_row(int row, const char *text, attr_t attributes, enum pair pair)
{
    if (curses.wmove(terminal.window, row, 0) == ERR)
        return;
    curses.wclrtoeol(terminal.window);
    curses.waddnstr(terminal.window, text, curses.getmaxx(terminal.window) * LONGEST_CHARACTER);
    curses.wmove(terminal.window, row, 0);
    curses.wchgat(terminal.window, -1, attributes, (short)pair, NULL);
}

static enum pair pair_of(const struct live_line *line)
{
    if (line->is_selected || line->is_comment)
        return line->is_selected ? PLAIN : COMMENT;
    return line->share >= hot_share ? HOT : line->share >= warm_share ? WARM : PLAIN;
}

void screen_draw(const struct live_page *page, const char *status)
{
    int row = 0, last = (int)screen_height();
    array_each (text, &page->heading) {
        row++;
        draw_row(row - 1, *text, (size_t)row == page->heading.count ? A_BOLD | A_UNDERLINE : A_NORMAL, PLAIN);
    }
    array_each (line, &page->lines)
        draw_row(row++, line->text, line->is_selected ? A_REVERSE : A_NORMAL, pair_of(line));
    while (row < last)
        draw_row(row++, "", A_NORMAL, PLAIN);
    draw_row(last, status, A_REVERSE, PLAIN);
    HOLD_OFF_LAST_STEPS;
    curses.wrefresh(terminal.window);
}
