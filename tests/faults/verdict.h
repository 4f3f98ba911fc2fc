// Judges how a run ended, and what it left behind.
#pragma once

#include "tests/faults/inject.h"

// Returns the number of files in the working folder, without the output.
size_t count_other_files(const struct scenario *scenario);

// Returns what is wrong, or NULL. An undisturbed run keeps its output in `expected_path`, for the others.
const char *judge_run(struct trial *trial, size_t files_before, const char *expected_path);
