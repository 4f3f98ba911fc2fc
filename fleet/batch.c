// Gathers the rows of several windows, and inserts them. Frames are inserted first, then stacks, then
// windows, so a stored window never refers to missing code.
#include "fleet/batch.h"

#include "base/clock.h"
#include "base/error.h"
#include "fleet/schema.h"
#include "fleet/window_row.h"

enum {
    FULL_BYTES = 2 << 20,
    MOST_REMEMBERED = 100000, // frames and stacks: about 5 MB
};

void batch_add(struct batch *batch, const struct profile *window)
{
    if (!batch->remembered_since_ns)
        batch->remembered_since_ns = clock_ns(CLOCK_BOOTTIME);
    SCOPED_MEMORY uint64_t *stack_ids = code_rows_add(&batch->code, window, window_day(window));
    window_row_put(&batch->windows, window, stack_ids);
}

bool batch_is_full(const struct batch *batch)
{
    return batch->code.frames.count + batch->code.stacks.count + batch->windows.count >= FULL_BYTES;
}

static bool insert_all(const struct batch *batch, struct clickhouse *server)
{
    return clickhouse_insert(server, schema_insert_target(TABLE_FRAMES), &batch->code.frames) &&
           clickhouse_insert(server, schema_insert_target(TABLE_STACKS), &batch->code.stacks) &&
           clickhouse_insert(server, schema_insert_target(TABLE_WINDOWS), &batch->windows);
}

bool batch_send(struct batch *batch, struct clickhouse *server)
{
    bool sent = insert_all(batch, server);
    if (!sent && clickhouse_lacks_tables(server)) {
        if (!schema_create(server, NULL))
            fail("cannot make the tables, which `ktally fleet --create` does: %s", error_message());
        // New tables lack the code that was left out as already sent, so such a batch must be built again.
        else if (!batch->relies_on_server)
            sent = insert_all(batch, server);
    }
    array_free(&batch->code.frames);
    array_free(&batch->code.stacks);
    array_free(&batch->windows);
    batch->relies_on_server = true;
    // Forgetting now and then also repairs a server that has lost rows.
    if (!sent || interner_count(&batch->code.known) > MOST_REMEMBERED ||
        clock_ns(CLOCK_BOOTTIME) - batch->remembered_since_ns > NS_PER_HOUR)
        batch_free(batch);
    return sent;
}

void batch_free(struct batch *batch)
{
    code_rows_free(&batch->code);
    array_free(&batch->windows);
    *batch = (struct batch){0};
}
