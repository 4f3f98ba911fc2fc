// The file that record writes, and that report and annotate read, when none is named.
#pragma once

#include "base/output.h"

#define DEFAULT_FILE "ktally.pb.gz"
#define EARLIER_DEFAULT_FILE "ktally.old.pb.gz"

bool default_file_exists(void);
// A usage error if it is not there. If it is, this warns when standard input seems to be meant instead.
bool default_file_check_exists(void);

// Fails if something other than a file has its name.
bool default_file_check_replaceable(void);
// Commits an output to the file, moves any earlier recording to EARLIER_DEFAULT_FILE, and says so.
bool default_file_commit(struct output *output);
