// Describes the common terminals to ncurses, which asks here when the machine's terminfo does not have one.
#define NCURSES_INTERNALS
#include <curses.h>
#include <term.h>

#include "packaging/one_file/embedded.h"

const TERMTYPE2 *_nc_fallback2(const char *name);

const TERMTYPE2 *_nc_fallback2(const char *name)
{
    static TERMTYPE2 terminal;
    struct embedded_file file = embedded_file(name);
    return file.bytes && _nc_read_termtype(&terminal, (char *)file.bytes, (int)file.size) == 1 ? &terminal
                                                                                               : NULL;
}
