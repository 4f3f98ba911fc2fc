#include "cli/arguments.h"

#include <errno.h>
#include <stdlib.h>

#include "base/error.h"

const char *argp_program_version = "ktally " KTALLY_VERSION;

void parse_arguments(const struct argp *parser, int argc, char **argv, void *input)
{
    argp_err_exit_status = EXIT_USAGE;
    errno = argp_parse(parser, argc, argv, ARGP_IN_ORDER, NULL, input);
    if (errno)
        require(fail("cannot read the arguments: %m"));
}

error_t require(bool ok)
{
    if (!ok)
        exit(error_report());
    return 0;
}
