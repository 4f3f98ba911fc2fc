// Fails one of ktally's system calls, through seccomp.
#pragma once

#include <sys/types.h>

#include "tests/faults/ledger.h"

// In the child. From here on its calls wait for an answer.
void system_calls_hand_over(struct ledger *ledger);

// Answers them until the process has exited, or patience runs out.
void system_calls_answer(struct ledger *ledger, pid_t pid, int pidfd, int patience_ms);
