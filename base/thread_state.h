// The states of a thread that the key `state` tells apart. BPF includes this file too.
#pragma once

// In the order of the names in that key's line in base/keys.h.
enum thread_state {
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_SLEEPING,
    STATE_BLOCKED,
    STATE_STOPPED,
    THREAD_STATES
};
