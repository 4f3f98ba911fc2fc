// Runs the thread that prints a trace. The thread holds each batch back until the next one arrives, so that
// it can print both in time order.
#include "report/trace/writer.h"

#include <stdatomic.h>
#include <stdio_ext.h>

#include "base/worker.h"

// This holds about one second's samples at 100,000 samples a second.
#define LONGEST_BACKLOG_BYTES ((size_t)32 << 20)

struct trace_writer {
    struct trace_view view;
    FILE *out;
    struct worker *worker;
    struct profile *totals;
    atomic_size_t backlog_bytes;
    atomic_int error;
    struct job *held;   // the worker's latest, which it prints when the next comes
    bool holds_samples; // the latest job that was submitted has some
};

struct job {
    struct trace_writer *writer;
    struct profile *batch;
    struct trace_queue *queue;
    size_t bytes;
    bool is_first;
};

static void job_free(struct job *job)
{
    if (!job)
        return;
    job->writer->backlog_bytes -= job->bytes;
    trace_queue_free(job->queue);
    profile_free(job->batch);
    free(job);
}

struct trace_writer *trace_writer_new(struct trace_view view, FILE *out)
{
    SCOPED_TRACE_WRITER struct trace_writer *writer = allocate(1, sizeof *writer);
    writer->view = view;
    writer->out = out;
    writer->totals = profile_new();
    writer->worker = worker_start();
    // Only the worker prints until the end.
    __fsetlocking(out, FSETLOCKING_BYCALLER);
    return writer->worker ? TAKE(writer) : NULL;
}

void trace_writer_free(struct trace_writer *writer)
{
    worker_free(writer->worker);
    job_free(writer->held);
    profile_free(writer->totals);
    free(writer);
}

// Prints the batch before this one, which was held back in case this one has samples that belong among its
// own.
static void print_batch(void *argument)
{
    struct job *job = argument;
    struct trace_writer *writer = job->writer;
    if (!writer->error) {
        if (job->is_first)
            trace_print_heading(&writer->view, job->batch, writer->out);
        job->queue = trace_queue_new(&writer->view, job->batch);
        if (writer->held)
            trace_queue_print(writer->held->queue, job->queue, writer->out);
        if (fflush(writer->out) != 0 || ferror(writer->out))
            writer->error = errno ?: EIO;
    }
    job_free(writer->held);
    writer->held = job;
}

static void submit(struct trace_writer *writer, struct profile *batch, size_t bytes, bool is_first)
{
    struct job *job = allocate(1, sizeof *job);
    *job = (struct job){.writer = writer, .batch = batch, .bytes = bytes, .is_first = is_first};
    writer->backlog_bytes += bytes;
    writer->holds_samples = profile_sample_count(batch) > 0;
    worker_submit(writer->worker, print_batch, job);
}

// Makes the worker print the batch that it holds back, by giving it an empty one.
static void release_held(struct trace_writer *writer)
{
    if (writer->holds_samples)
        submit(writer, profile_new(), 0, false);
}

static void describe_totals(struct profile *totals, const struct profile *batch)
{
    totals->target = profile_add_string(totals, profile_string(batch, batch->target));
    totals->has_stacks = batch->has_stacks;
    array_each (event, &batch->events) {
        struct profile_event *total =
            profile_add_event(totals, profile_string(batch, event->name), profile_string(batch, event->unit));
        total->frequency = event->frequency;
        total->period = event->period;
        total->levels = event->levels;
    }
}

static void add_to_totals(struct profile *totals, const struct profile *batch, bool is_dropped)
{
    totals->duration_ns += batch->duration_ns;
    for (size_t index = 0; index < batch->events.count; index++) {
        const struct profile_event *event = &batch->events.items[index];
        struct profile_event *total = &totals->events.items[index];
        total->seen += event->seen;
        total->enabled_ns += event->enabled_ns;
        total->running_ns += event->running_ns;
        if (is_dropped) {
            profile_add_tally(totals, index, TALLY_LOST, "slow output", event->counted);
        } else if (event->counted) {
            total->counted += event->counted;
            // The summary counts complete stacks from a profile's samples, so one sample stands in for them
            // all.
            struct sample all = {profile_add_stack(totals, &(uint32_t){0}, 0),
                                 profile_add_labels(totals, &(struct label){0}, 0), false};
            profile_add_sample(totals, all)[index].count += profile_complete_stacks(batch, index);
        }
        for (enum tally_kind kind = 0; kind < TALLY_KINDS; kind++)
            array_each (tally, &event->tallies[kind])
                if (!is_dropped || kind == TALLY_FILTERED || kind == TALLY_LOST || kind == TALLY_MISSED)
                    profile_add_tally(totals, index, kind, profile_string(batch, tally->reason),
                                      tally->count);
    }
}

// Estimates the batch's memory, including the interners' unused capacity.
static size_t batch_bytes(const struct profile *batch)
{
    const size_t per_batch = 4096, per_entry = 64;
    size_t words =
        batch->strings.words.capacity + batch->stacks.words.capacity + batch->label_sets.words.capacity;
    size_t entries = profile_sample_count(batch) + interner_count(&batch->locations);
    return per_batch + words * sizeof(uint64_t) + entries * per_entry +
           batch->values.capacity * sizeof(struct value);
}

void trace_writer_put(struct trace_writer *writer, struct profile *batch)
{
    bool is_first = !writer->totals->events.count;
    if (is_first) {
        writer->view.start_ns = batch->start_ns;
        describe_totals(writer->totals, batch);
    }
    bool is_dropped = writer->backlog_bytes > LONGEST_BACKLOG_BYTES;
    add_to_totals(writer->totals, batch, is_dropped);
    if (!is_dropped && (is_first || profile_sample_count(batch))) {
        submit(writer, batch, batch_bytes(batch), is_first);
        return;
    }
    profile_free(batch);
    release_held(writer);
}

int trace_writer_error(struct trace_writer *writer)
{
    return writer->error;
}

struct profile *trace_writer_finish(struct trace_writer *writer)
{
    release_held(writer);
    worker_catch_up(writer->worker);
    return writer->totals;
}
