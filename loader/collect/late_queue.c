// Keeps late stacks waiting until their pieces of unwind tables are built. Each file that stacks wait for has
// a line of its own, so no file holds up another's stacks.
#include "loader/collect/late_queue.h"

enum {
    MOST_WAITING_BYTES = 24 << 20
};

struct waiting_stack {
    struct late_stack *stack;
    struct snapshot *snapshot;
};

struct line_for_file {
    struct source *source;
    struct piece_job *job; // NULL until it starts
    bool is_given_up;
    size_t bytes;
    ARRAY(struct waiting_stack) stacks;
};

struct late_queue {
    struct late_queue_parts parts;
    struct unwind_store *store;
    ARRAY(struct line_for_file) lines;
    size_t waiting_bytes;
    bool is_closed;
};

struct late_queue *late_queue_new(const struct late_queue_parts *parts)
{
    struct late_queue *queue = allocate(1, sizeof *queue);
    queue->parts = *parts;
    queue->store = unwind_store_new(parts->unwind_tables, parts->registry, parts->drain);
    return queue;
}

void late_queue_free(struct late_queue *queue)
{
    if (!queue)
        return;
    unwind_store_free(queue->store);
    array_free(&queue->lines);
    free(queue);
}

static void give_up(struct waiting_stack waiting)
{
    late_stack_give_up(waiting.stack);
    late_stack_count(waiting.stack, waiting.snapshot);
}

static void give_up_line(struct late_queue *queue, struct line_for_file *line)
{
    array_each (waiting, &line->stacks)
        give_up(*waiting);
    array_free(&line->stacks);
    queue->waiting_bytes -= line->bytes;
    line->bytes = 0;
    line->is_given_up = true;
}

static struct line_for_file *line_for(struct late_queue *queue, struct source *source)
{
    array_each (line, &queue->lines)
        if (line->source == source)
            return line;
    array_push(&queue->lines, (struct line_for_file){.source = source});
    return &queue->lines.items[queue->lines.count - 1];
}

static struct line_for_file take_line(struct late_queue *queue, struct line_for_file *line)
{
    struct line_for_file taken = *line;
    *line = queue->lines.items[--queue->lines.count];
    return taken;
}

// Walks the stack as far as it goes now, and then counts it or puts it in a line.
static void advance(struct late_queue *queue, struct waiting_stack waiting)
{
    if (late_stack_unwind(waiting.stack, queue->store)) {
        late_stack_count(waiting.stack, waiting.snapshot);
        return;
    }
    struct line_for_file *line = line_for(queue, late_stack_awaited_frame(waiting.stack).source);
    size_t bytes = late_stack_size(waiting.stack);
    // A line takes no more than it leaves free for the others.
    if (line->is_given_up || queue->waiting_bytes + line->bytes + bytes > MOST_WAITING_BYTES) {
        give_up(waiting);
        return;
    }
    line->bytes += bytes;
    queue->waiting_bytes += bytes;
    array_push(&line->stacks, waiting);
}

void late_queue_add(struct late_queue *queue, const struct stack_copy *copy, const struct snapshot_row *row,
                    struct snapshot *snapshot)
{
    advance(queue, (struct waiting_stack){late_stack_new(copy, row, queue->parts.registry), snapshot});
}

static void finish_job(void *argument)
{
    struct piece_job *job = argument;
    struct late_queue *queue = job->context;
    if (!queue->is_closed) {
        unwind_store_add(queue->store, job);
        struct line_for_file line = take_line(queue, line_for(queue, job->source));
        if (job->outcome == PIECES_NOT_YET)
            give_up_line(queue, &line);
        queue->waiting_bytes -= line.bytes;
        array_each (waiting, &line.stacks)
            advance(queue, *waiting);
        array_free(&line.stacks);
        late_queue_start_jobs(queue);
    }
    piece_job_free(job);
}

// A stack that misses one piece often misses those of its callers too, so one job builds them all.
static offset_list missing_offsets(const struct late_queue *queue, const struct line_for_file *line)
{
    offset_list offsets = {0};
    array_each (waiting, &line->stacks)
        array_push(&offsets, late_stack_awaited_frame(waiting->stack).position);
    array_each (waiting, &line->stacks) {
        SCOPED_ARRAY offset_list callers = {0};
        late_stack_list_callers(waiting->stack, line->source, &callers);
        const uint32_t *piece;
        array_each (offset, &callers)
            if (!unwind_store_find(queue->store, line->source, *offset, &piece))
                array_push(&offsets, *offset);
    }
    return offsets;
}

static bool start_job(struct late_queue *queue, struct line_for_file *line)
{
    size_t most_bytes = unwind_store_job_bytes(queue->store);
    if (line->stacks.count && most_bytes)
        line->job = piece_job_start((struct piece_job){.source = source_hold(line->source),
                                                       .offsets = missing_offsets(queue, line),
                                                       .most_bytes = most_bytes,
                                                       .mailbox = queue->parts.mailbox,
                                                       .finish = finish_job,
                                                       .context = queue});
    return line->job;
}

void late_queue_start_jobs(struct late_queue *queue)
{
    for (size_t index = queue->lines.count; index-- > 0;) {
        struct line_for_file *line = &queue->lines.items[index];
        if (line->job || start_job(queue, line))
            continue;
        give_up_line(queue, line);
        take_line(queue, line);
    }
}

const void *late_queue_awaited_job(const struct late_queue *queue, const struct snapshot *snapshot)
{
    array_each (line, &queue->lines)
        array_each (waiting, &line->stacks)
            if (waiting->snapshot == snapshot)
                return line->job;
    return NULL;
}

void late_queue_give_up_job(struct late_queue *queue, const void *job)
{
    array_each (line, &queue->lines)
        if (line->job == job)
            give_up_line(queue, line);
}

void late_queue_close(struct late_queue *queue)
{
    array_each (line, &queue->lines) {
        give_up_line(queue, line);
        piece_job_abandon(line->job);
    }
    queue->lines.count = 0;
    queue->is_closed = true;
}

void late_queue_prune_tables(struct late_queue *queue)
{
    unwind_store_prune(queue->store);
}
