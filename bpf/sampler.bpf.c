// The programs that take samples. Each claims a lane, counts the sample as seen, filters it, builds its row,
// commits the row, and releases the lane.
//
// The verifier limits how deep calls may nest and how much stack they use together. So a program calls these
// steps one after the other, and the walk of a stack starts from the program itself. docs/architecture.md has
// the figures.
#include "bpf/code/queries.h"
#include "bpf/count/batch.h"
#include "bpf/count/claim.h"
#include "bpf/fields/calls.h"
#include "bpf/filter/filter.h"
#include "bpf/row/build.h"
#include "bpf/row/plain_sample.h"
#include "bpf/stack/send_stack.h"
#include "bpf/waits/pass.h"

// The kernel offers the tracing helpers only to programs under a GPL-compatible licence.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

// What the steps of one sample hand to each other. The members are whole words, as in the draft.
struct progress {
    struct draft draft;
    __u64 table_index; // as for commit_row
};

static __always_inline bool is_due(struct lane *lane, const struct sample *sample)
{
    __u64 period = settings.events[sample->event].probe_period;
    return period <= 1 || ++lane->probe_hits[sample->event] % period == 0;
}

// Ends a sample before it has a row.
static __always_inline bool drop_sample(const struct progress *progress, __u64 event, __u64 reason)
{
    struct lane *lane = progress->draft.lane;
    if (settings.waits.counts_cpu_time &&
        (reason == DROP_COMM || reason == DROP_UID || reason == DROP_CGROUP))
        stop_counting_cpu_time();
    count_outcome(lane_counters(lane, progress->table_index % 2, event), reason, 1);
    release_lane(lane);
    return false;
}

// Counts the sample as seen, and filters it. Like the next step, it returns false if the sample is over, and
// has then released the lane.
static __always_inline bool admit_sample(struct lane *lane, __u32 lane_index, struct sample *sample,
                                         struct progress *progress, const bool has_fields)
{
    const volatile struct event_settings *event = &settings.events[sample->event];
    __u32 mode = read_mode(lane);
    if ((has_fields && event->is_paired && !follow_call(lane, lane_index, sample->event)) ||
        !(mode & MODE_RUNNING) || !is_due(lane, sample)) {
        release_lane(lane);
        return false;
    }
    progress->draft.lane = lane;
    progress->table_index = enter_lane(lane, lane_index, mode);
    OPAQUE(progress->table_index); // Otherwise the compiler keeps its parts on the stack as well.
    struct event_counters *counters = lane_counters(lane, mode & MODE_TABLE, sample->event);
    counters->seen++;
    counters->periods += sample->period;
    __u64 reason = filter_by_task(sample, &lane->known_target);
    if (reason == DROP_NONE && has_fields) {
        reason = complete_fields(lane, sample->event);
        sample->ip = lane->hit.ip;
    }
    if (reason == DROP_NONE)
        reason = filter_by_details(sample, event->takes_user, event->takes_kernel);
    return reason == DROP_NONE || drop_sample(progress, sample->event, reason);
}

// Takes the first step of building the row.
static __always_inline bool begin_sample(void *context, const struct sample *sample,
                                         struct progress *progress)
{
    return begin_row(context, &progress->draft, progress->table_index / 2, sample) ||
           drop_sample(progress, sample->event, progress->draft.lane->no_source_reason);
}

// Finishes the row, and returns the outcome so far. If the stack stopped at a file whose unwind table is not
// loaded yet, the row goes to user space with a copy of the stack, which must be made while the task is
// current.
static __always_inline __u64 continue_sample(void *context, const enum walker_hook hook,
                                             struct progress *progress, __u64 event)
{
    struct draft *draft = &progress->draft;
    if (settings.waits.counts_cpu_time && event == settings.waits.event)
        weigh_cpu_sample(draft->lane);
    if (!finish_row(context, hook, draft, event))
        return draft->lane->no_source_reason;
    if (!settings.collects.stacks || draft->unwinder->truncation != TRUNCATED_NOT_READY)
        return DROP_NONE;
    head_of(&draft->lane->row)->side = progress->table_index % 2;
    return send_stack(draft->lane, draft->unwinder) ? SENT_WITH_STACK : DROP_NONE;
}

// Commits the row, unless it has been lost or sent already, and releases the lane.
static __always_inline void end_sample(const struct progress *progress, __u64 event, __u64 outcome)
{
    struct lane *lane = progress->draft.lane;
    if (outcome == DROP_NONE && settings.batch_rows)
        add_to_batch(lane, progress->table_index);
    else if (outcome == DROP_NONE)
        outcome = commit_row(lane, progress->table_index, &lane->row, event, progress->draft.words);
    if (outcome != DROP_NONE)
        count_outcome(lane_counters(lane, progress->table_index % 2, event), outcome, 1);
    release_lane(lane);
}

static __always_inline bool begin_overflow(struct overflow_context *context, __u64 event,
                                           struct progress *progress)
{
    struct sample sample = {
        .task = bpf_get_current_task_btf(),
        .ip = context->registers.ip,
        .sp = context->registers.sp,
        .period = context->period,
        .event = event,
        .in_kernel = !registers_in_user_mode(&context->registers),
    };
    OPAQUE(sample.in_kernel); // Otherwise the compiler keeps it on the stack in several forms.
    if (is_in_guest(&sample))
        sample.ip = FRAME_GUEST;
    struct overflow_pointers *pointers = (void *)context;
    if (settings.reads_sample_data && !(settings.waits.are_measured && event == settings.waits.event))
        sample.memory = read_memory_access(BPF_PROBE_READ(pointers, data));
    __u32 lane_index;
    struct lane *lane = claim_lane(event, &lane_index);
    return lane && admit_sample(lane, lane_index, &sample, progress, false) &&
           begin_sample(context, &sample, progress);
}

static __always_inline struct sample sample_of_hit(const struct lane *lane, __u64 event)
{
    return (struct sample){
        .task = bpf_get_current_task_btf(),
        .ip = lane->hit.ip,
        .sp = lane->hit.sp,
        .probe_registers = lane->hit.registers,
        .period = settings.events[event].probe_period,
        .event = event,
        .in_kernel = frame_in_kernel(lane->hit.ip),
        .fields = settings.fields.count ? &lane->fields : NULL,
        .is_system_call = settings.events[event].is_system_call,
    };
}

// A uprobe's context is the registers. A tracepoint's context starts with a pointer to them.
static __always_inline void describe_hit(struct probe_hit *hit, void *context, __u64 event,
                                         bool is_tracepoint)
{
    hit->context = (__u64)context;
    hit->is_in_user_code = settings.events[event].is_in_user_code;
    // The registers that a system call's tracepoint supplies point into the kernel's tracing code, which is
    // the same for every call. Those that the task saved on entering the kernel show who made the call.
    if (settings.events[event].is_system_call) {
        const struct registers *saved = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
        hit->registers = (__u64)saved;
        hit->ip = saved->ip;
        hit->sp = saved->sp;
        return;
    }
    if (!is_tracepoint) {
        const volatile struct registers *own = context;
        hit->registers = (__u64)own;
        hit->ip = own->ip;
        hit->sp = own->sp;
        if (settings.pairs_functions)
            hit->call_sp = hit->sp - (hit->cookie & PROBE_HAS_RETURNED ? bytes_of_return(context) : 0);
        return;
    }
    struct registers *registers;
    bpf_probe_read_kernel(&registers, sizeof(void *), context);
    hit->registers = (__u64)registers;
    hit->ip = BPF_PROBE_READ(registers, ip);
    hit->sp = BPF_PROBE_READ(registers, sp);
}

static __noinline bool admit_probe(void *context, __u64 event, bool is_tracepoint, struct progress *progress)
{
    __u64 cookie = settings.events[event].cookies_differ ? bpf_get_attach_cookie(context)
                                                         : settings.events[event].first_cookie;
    // An entry that is turned away is accounted for at its return, if that can be recognised.
    bool is_entry = settings.events[event].is_paired && !(cookie & (PROBE_ENDS_CALL | PROBE_IS_PASSAGE));
    bool is_seen_later = cookie & PROBE_IS_PASSAGE || (is_entry && !settings.events[event].shares_exits);
    __u32 lane_index;
    struct lane *lane = claim_lane(is_seen_later ? NO_EVENT : event, &lane_index);
    if (!lane) {
        if (is_entry && settings.events[event].shares_exits)
            has_lost_entries[event] = true;
        return false;
    }
    lane->hit.cookie = cookie;
    describe_hit(&lane->hit, context, event, is_tracepoint);
    if (settings.fields.count)
        copy_near_words(lane, context, event);
    struct sample sample = sample_of_hit(lane, event);
    return admit_sample(lane, lane_index, &sample, progress, settings.fields.count);
}

static __noinline bool begin_probe(void *context, __u64 event, struct progress *progress)
{
    struct sample sample = sample_of_hit(progress->draft.lane, event);
    return begin_sample(context, &sample, progress);
}

// The programs share one copy of the two long steps, which keeps the object small.
static __noinline bool call_begin_overflow(struct overflow_context *context, __u64 event,
                                           struct progress *progress)
{
    return begin_overflow(context, event, progress);
}

static __noinline void call_end_sample(const struct progress *progress, __u64 event, __u64 outcome)
{
    end_sample(progress, event, outcome);
}

// The first event is usually the only one, so its program has copies of its own and is spared the calls.
static __always_inline int on_overflow(struct overflow_context *context, const __u64 event)
{
    if (!event && count_plain_sample(context))
        return 0;
    struct progress progress = {0};
    if (!(event ? call_begin_overflow(context, event, &progress) : begin_overflow(context, 0, &progress)))
        return 0;
    __u64 outcome = continue_sample(context, HOOK_OVERFLOW, &progress, event);
    if (event)
        call_end_sample(&progress, event, outcome);
    else
        end_sample(&progress, 0, outcome);
    return 0;
}

static __always_inline int on_probe(void *context, __u64 event, bool is_tracepoint)
{
    struct progress progress = {0};
    if (admit_probe(context, event, is_tracepoint, &progress) && begin_probe(context, event, &progress))
        call_end_sample(
            &progress, event,
            continue_sample(context, is_tracepoint ? HOOK_TRACEPOINT : HOOK_UPROBE, &progress, event));
    // Returning 0 hides the hit from the event's other users, such as perf. Only a tracepoint has any.
    return is_tracepoint;
}

// Each event has programs of its own, which know its number. An attach cookie cannot carry that number,
// because an event that is inherited at a fork loses its cookie. Only the programs in use are loaded.
#define EVENT_PROGRAMS(event)                                                                                \
    SEC("?perf_event") int overflow_##event(struct overflow_context *context)                                \
    {                                                                                                        \
        return on_overflow(context, event);                                                                  \
    }                                                                                                        \
    SEC("?tracepoint") int tracepoint_##event(void *context)                                                 \
    {                                                                                                        \
        return on_probe(context, event, true);                                                               \
    }                                                                                                        \
    SEC("?uprobe") int uprobe_##event(void *context)                                                         \
    {                                                                                                        \
        return on_probe(context, event, false);                                                              \
    }

EVENT_PROGRAMS(0)
EVENT_PROGRAMS(1)
EVENT_PROGRAMS(2)
EVENT_PROGRAMS(3)
EVENT_PROGRAMS(4)
EVENT_PROGRAMS(5)
EVENT_PROGRAMS(6)
EVENT_PROGRAMS(7)
