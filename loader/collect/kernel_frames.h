// Turns a row's kernel frames into locations of the profile, and judges whether the kernel's unwinder found
// them all.
#pragma once

#include "loader/collect/snapshot_contents.h"
#include "loader/kernel/names.h"
#include "maps/decode.h"

// Returns the id of the address's location in the snapshot's profile.
uint32_t kernel_frames_locate(struct snapshot *snapshot, struct kernel_names *names, uint64_t address);

// Reads the kernel frames that come next, and appends them to `row`. If they do not reach the point where
// user code entered the kernel, this marks the row as truncated and returns false: the other frames must be
// left out.
bool kernel_frames_translate(struct snapshot *snapshot, struct kernel_names *names,
                             struct frame_reader *frames, bool is_wait, struct snapshot_row *row);
