// Keeps what must be undone if ktally runs out of memory. It then ends without exit(), because the failed
// allocation may be within a library that holds a lock which its own exit handler would wait for.
#pragma once

#include <stdbool.h>

#include "base/cleanup.h"

// A step may run on any thread, and so must neither allocate nor take a lock. Adding one again does nothing.
void last_steps_add(void (*step)(void));

// Until the end of its scope, this keeps another thread from ending ktally in the middle of a brief change,
// such as while a file has a temporary name. Once the steps have begun, it waits for the end.
#define HOLD_OFF_LAST_STEPS                                                                                  \
    SCOPED(last_steps_release) __attribute__((unused)) bool is_held_ = last_steps_hold()
bool last_steps_hold(void);
void last_steps_release(const bool *is_held);

// Takes the steps, the latest first. Only the first thread to call this returns.
void last_steps_take(void);
