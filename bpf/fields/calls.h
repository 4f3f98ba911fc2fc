// Pairs the entry of a call with its return. An *open* call has had the one and not yet the other.
//
// A call is seen once, when it is closed: by its return, or by a new call in its place, which shows that it
// was left in some other way. loader/collect/open_calls.h accounts for those that stay open.
#pragma once

#include "bpf/fields/read.h"
#include "bpf/filter/filter.h"

// A thread makes one system call at a time, and its storage ends with it.
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct field_values);
} system_calls SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(struct call_key));
    __uint(value_size, sizeof(struct field_values));
} function_calls SEC(".maps");

// It is set from the start of sampling to its end. Unlike a lane's mode it holds for CPUs that -C leaves out,
// where a call may begin or end too.
__u32 follows_calls;

// At a shared exit, a return without an entry looks like that of any other function. So an event that has
// such exits counts an entry that it cannot keep at once, and from then on no longer counts such returns.
__u32 has_lost_entries[MAX_EVENTS];

static __always_inline void copy_fields(struct field_values *to, const struct field_values *from)
{
    const __u64 first_number = __builtin_offsetof(struct field_values, numbers) / sizeof(__u64);
#pragma nounroll
    for (__u64 word = 0; word < first_number + settings.fields.count; word++)
        ((volatile __u64 *)to)[word] = ((const __u64 *)from)[word];
    if (settings.fields.string_count)
        bpf_probe_read_kernel(to->strings, settings.fields.string_count * sizeof *to->strings, from->strings);
}

static __always_inline void count_lost_call(struct lane *lane, __u64 event, enum drop_reason reason)
{
    event %= MAX_EVENTS;
    __u64 period = settings.events[event].probe_period;
    if (period > 1 && ++lane->lost_calls[event] % period)
        return;
    struct event_counters *counters = lane_counters(lane, lane->mode & MODE_TABLE, event);
    counters->seen++;
    counters->dropped[reason]++;
}

// Returns the low half of the call's return address, or 0 if a return probe may have replaced it.
static __always_inline __u32 read_caller(const struct lane *lane)
{
    const __u64 link_register = 30;
    if (lane->hit.cookie & PROBE_HAS_RETURNED)
        return (__u32)lane->hit.ip;
    struct task_struct *task = bpf_get_current_task_btf();
    if (bpf_core_field_exists(task->utask) && task->utask->return_instances)
        return 0;
    if (RUNS_ON_ARM64)
        return (__u32)read_register(lane, link_register);
    __u32 caller = 0;
    struct user_reader reader = reader_of_lane(lane);
    read_user(&reader, &caller, sizeof caller, lane->hit.sp);
    return caller;
}

static __always_inline struct call_key key_of_call(const struct lane *lane, __u64 event)
{
    return (struct call_key){lane->hit.call_sp, ((struct task_struct *)bpf_get_current_task_btf())->tgid,
                             event};
}

static __always_inline void open_system_call(struct lane *lane, __u64 event)
{
    if (is_exit_call(lane->fields.system_call)) {
        count_lost_call(lane, event, DROP_NO_RETURN);
        return;
    }
    struct field_values *call =
        bpf_task_storage_get(&system_calls, bpf_get_current_task_btf(), NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
    if (!call)
        return;
    if (call->began_ns && !call->ended_ns) {
        lane->open_calls[call->event % MAX_EVENTS]--;
        count_lost_call(lane, call->event, DROP_NO_RETURN);
    }
    copy_fields(call, &lane->fields);
    lane->open_calls[event]++;
    call->began_ns = bpf_ktime_get_ns();
}

static __always_inline void open_function_call(struct lane *lane, __u64 event)
{
    const int exists = -17;
    struct call_key key = key_of_call(lane, event);
    lane->fields.pid = task_pid(bpf_get_current_task_btf());
    if (settings.events[event].shares_exits)
        lane->fields.caller = read_caller(lane);
    lane->fields.began_ns = bpf_ktime_get_ns();
    // Before Linux 6.4, only the low half of the result is right.
    int result = (int)bpf_map_update_elem(&function_calls, &key, &lane->fields, BPF_NOEXIST);
    if (result == 0) {
        lane->open_calls[event]++;
    } else if (result == exists && !(int)bpf_map_update_elem(&function_calls, &key, &lane->fields, BPF_ANY)) {
        count_lost_call(lane, event, DROP_NO_RETURN);
    } else if (settings.events[event].shares_exits) {
        has_lost_entries[event] = true;
        count_lost_call(lane, event, DROP_NO_ENTRY);
    }
}

// If there is no room to keep the call, its return will find no entry. This looks its lane up afresh, because
// Linux 6.1 takes no map's value from memory that a global function was given.
__noinline int open_call(__u32 lane_index, __u64 event)
{
    struct lane *lane = array_item(&lanes, lane_index);
    event %= MAX_EVENTS;
    if (!lane || !settings.fields.of_return || filter_task(bpf_get_current_task_btf()) != DROP_NONE)
        return 0;
    read_entry_fields(lane, &settings.events[event]);
    lane->fields.ended_ns = 0;
    lane->fields.is_jumping = false;
    lane->fields.ip = lane->hit.ip;
    lane->fields.event = event;
    if (settings.events[event].is_system_call)
        open_system_call(lane, event);
    else if (settings.pairs_functions)
        open_function_call(lane, event);
    return 0;
}

// Puts what the entry kept in lane->fields, or else marks those as not begun. Returns false if this is no
// return of the event's.
__noinline int close_call(struct lane *lane, __u64 event)
{
    event %= MAX_EVENTS;
    if (!lane || !settings.fields.of_return)
        return false;
    struct task_struct *task = bpf_get_current_task_btf();
    bool is_system_call = settings.events[event].is_system_call;
    struct call_key key = key_of_call(lane, event);
    struct field_values *call = is_system_call ? bpf_task_storage_get(&system_calls, task, NULL, 0)
                                               : bpf_map_lookup_elem(&function_calls, &key);
    if (!call || call->ended_ns || call->event != event) {
        // Both the parent and the child return from a fork, but only the parent called it.
        bool is_newborn = is_system_call && is_in_fork_call(task) && !task_result(task);
        lane->fields.began_ns = 0;
        return !is_newborn && !(lane->hit.cookie & PROBE_IS_SHARED) && !has_lost_entries[event];
    }
    call->ended_ns = bpf_ktime_get_ns();
    copy_fields(&lane->fields, call);
    if (!is_system_call)
        bpf_map_delete_elem(&function_calls, &key);
    lane->open_calls[event]--;
    // The call may have been left long ago, and another function called in its place.
    __u32 caller = lane->hit.cookie & PROBE_IS_SHARED && lane->fields.caller ? read_caller(lane) : 0;
    if (!caller || caller == lane->fields.caller)
        return true;
    count_lost_call(lane, event, DROP_NO_RETURN);
    return false;
}

// Follows an open call through a tail call, or closes it if a new call has taken its place.
__noinline int pass_call(struct lane *lane, __u64 event)
{
    event %= MAX_EVENTS;
    if (!lane || !settings.pairs_functions)
        return 0;
    struct call_key key = key_of_call(lane, event);
    struct field_values *call = bpf_map_lookup_elem(&function_calls, &key);
    if (!call)
        return 0;
    if (!(lane->hit.cookie & PROBE_LANDS) || call->is_jumping) {
        call->is_jumping = (lane->hit.cookie & PROBE_JUMPS) != 0;
    } else if (!(int)bpf_map_delete_elem(&function_calls, &key)) {
        lane->open_calls[event]--;
        count_lost_call(lane, event, DROP_NO_RETURN);
    }
    return 0;
}

// Opens or closes the call of a paired event. Returns true if the hit is a sample.
static __always_inline bool follow_call(struct lane *lane, __u32 lane_index, __u64 event)
{
    if (!*(volatile __u32 *)&follows_calls)
        return false;
    if (lane->hit.cookie & PROBE_ENDS_CALL)
        return close_call(lane, event);
    if (lane->hit.cookie & PROBE_IS_PASSAGE)
        pass_call(lane, event);
    else
        open_call(lane_index, event);
    return false;
}

// Reads the fields of a sample that are still to be read, and makes lane->hit.ip the sample's address.
// Returns an enum drop_reason.
static __always_inline int complete_fields(struct lane *lane, __u64 event)
{
    if (!settings.events[event].is_paired) {
        read_entry_fields(lane, &settings.events[event]);
    } else if (!lane->fields.began_ns) {
        return DROP_NO_ENTRY;
    } else {
        read_fields(lane, settings.fields.of_return);
        // A system call returns to where it was made, unless it was an exec, and then that code is gone.
        if (!settings.events[event].is_system_call)
            lane->hit.ip = lane->fields.ip;
    }
    return lane->fields.nulls & settings.fields.are_tested ? DROP_NULL : DROP_NONE;
}
