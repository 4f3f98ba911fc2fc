// The intake holds the state of a run, and does the collector's work: it reads the notices, the spill ring
// and the tables of rows, and adds the rows to a snapshot. Once the collector's thread has started, no other
// thread uses it.
#pragma once

#include "base/mailbox.h"
#include "loader/collect/snapshot.h"

struct intake;
struct sampler_bpf;

struct intake_parts {
    struct plan *plan;
    struct sampler_bpf *bpf;
    struct mailbox *mailbox; // the collector's, to which other threads post their results
};

// The numbers of samples, summed over all events.
struct sample_totals {
    uint64_t seen, counted, lost;
};

// Opens the events, but does not enable them. `threads` is as for trigger_set_open.
struct intake *intake_new(const struct intake_parts *parts, const number_list *threads);

// After this, no slow call posts to the mailbox.
void intake_close(struct intake *intake);

void intake_free(struct intake *intake);

// With waits, this begins to follow the threads. Await its pass before starting.
void intake_prepare(struct intake *intake);

bool intake_start(struct intake *intake);
void intake_stop(struct intake *intake);

// Waits until the kernel has something, a drain is due or `wake_fd` is readable, and does what is needed.
void intake_take_turn(struct intake *intake, int wake_fd);

// Ends the present snapshot, returns it, and begins the next. Its late stacks that are still waiting are
// added to the returned snapshot afterwards.
struct snapshot *intake_cut_snapshot(struct intake *intake);

// Asks for a pass that counts the waits so far, if waits are measured.
void intake_request_pass(struct intake *intake);

// A *job* is the subject of a slow call (see base/slow_call.h). The first function returns one that the
// snapshot's late stacks wait for, or NULL if they are all counted. Without a snapshot, it does the same for
// the pass that has been asked for. The second ends the wait for a job that does not answer.
const void *intake_awaited_job(struct intake *intake, const struct snapshot *snapshot);
void intake_give_up_job(struct intake *intake, const void *job);

// Returns the totals of the present snapshot.
struct sample_totals intake_totals(const struct intake *intake);

void intake_scale_frequency(struct intake *intake, double factor);

// Returns the time that the BPF programs have spent on samples. It reads only memory that is shared with BPF,
// so unlike the other functions it may be called by any thread.
uint64_t intake_kernel_ns(const struct intake *intake);
