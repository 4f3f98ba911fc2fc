// Fills in the layout that HotSpot's walker needs. Versions differ in which fields they have, so the fields
// decide, and not the version's number.
#include "symbols/runtimes/java_layout.h"

struct maker {
    const struct java_tables *tables;
    uint64_t base;
    bool has_failed;
};

static bool has(const struct maker *maker, const char *names)
{
    return java_tables_find(maker->tables, names);
}

static struct java_field field(struct maker *maker, const char *names)
{
    const uint64_t room_for_block = 32;
    const struct java_entry *entry = java_tables_find(maker->tables, names);
    if (entry && entry->value <= JAVA_RECORD_BYTES - room_for_block)
        return (struct java_field){(uint16_t)entry->value, entry->bits};
    maker->has_failed = true;
    return (struct java_field){0};
}

static struct java_field optional_field(struct maker *maker, const char *names)
{
    return has(maker, names) ? field(maker, names) : (struct java_field){0};
}

static struct java_field inner_field(struct maker *maker, const char *outer, const char *inner)
{
    struct java_field found = field(maker, inner);
    found.offset += field(maker, outer).offset;
    return found;
}

static uint16_t size_of(struct maker *maker, const char *type)
{
    uint16_t size = field(maker, type).offset;
    maker->has_failed |= !size;
    return size;
}

static int64_t variable(struct maker *maker, const char *name)
{
    const struct java_entry *entry = java_tables_find(maker->tables, name);
    maker->has_failed |= !entry;
    return entry ? (int64_t)(entry->value - maker->base) : 0;
}

// For an address that older versions store whole, and newer ones as a distance from the blob.
static struct java_place place(struct maker *maker, const char *pointer, const char *offset)
{
    return has(maker, pointer) ? (struct java_place){.pointer = field(maker, pointer)}
                               : (struct java_place){.offset = field(maker, offset)};
}

static void describe_code_cache(struct maker *maker, struct java_layout *layout)
{
    layout->heaps = variable(maker, "CodeCache::_heaps");
    layout->lowest_code = variable(maker, "CodeCache::_low_bound");
    layout->highest_code = variable(maker, "CodeCache::_high_bound");
    layout->interpreter = variable(maker, "AbstractInterpreter::_code");
    layout->call_stub_return = variable(maker, "StubRoutines::_call_stub_return_address");
    layout->array_length = field(maker, "GrowableArrayBase::_len GenericGrowableArray::_len");
    layout->array_items = field(maker, "GrowableArray<int>::_data");
    layout->queue_start = field(maker, "StubQueue::_stub_buffer");
    layout->queue_size = field(maker, "StubQueue::_buffer_limit");
    layout->heap_bytes = size_of(maker, "CodeHeap");
    layout->heap_start = inner_field(maker, "CodeHeap::_memory", "VirtualSpace::_low");
    layout->heap_end = inner_field(maker, "CodeHeap::_memory", "VirtualSpace::_high");
    layout->heap_segments = inner_field(maker, "CodeHeap::_segmap", "VirtualSpace::_low");
    layout->heap_segment_bits = field(maker, "CodeHeap::_log2_segment_size");
    layout->block_bytes = size_of(maker, "HeapBlock");
    layout->block_length = field(maker, "HeapBlock::Header::_length");
    layout->block_is_used = field(maker, "HeapBlock::Header::_used");
}

// Later versions have moved the records and scopes out of the blob, and then the metadata too.
static void describe_debug_data(struct maker *maker, struct java_layout *layout)
{
    struct java_field apart = optional_field(maker, "nmethod::_immutable_data");
    layout->records =
        (struct java_place){.pointer = apart, .offset = field(maker, "nmethod::_scopes_pcs_offset")};
    layout->scopes = place(maker, "CompiledMethod::_scopes_data_begin", "nmethod::_scopes_data_offset");
    if (apart.bits) {
        layout->scopes.pointer = apart;
        layout->records_end = layout->scopes;
    } else {
        layout->records_end.offset = field(maker, "nmethod::_dependencies_offset");
    }
    if (has(maker, "CodeBlob::_mutable_data")) {
        layout->metadata.pointer = field(maker, "CodeBlob::_mutable_data");
        layout->metadata.offset = field(maker, "CodeBlob::_relocation_size");
    } else {
        layout->metadata.offset = field(maker, "nmethod::_metadata_offset");
        if (apart.bits)
            layout->metadata.further_offset = field(maker, "CodeBlob::_data_offset");
    }
    layout->record_bytes = size_of(maker, "PcDesc");
    layout->record_offset = field(maker, "PcDesc::_pc_offset");
    layout->record_scope = field(maker, "PcDesc::_scope_decode_offset");
}

static void describe_blobs(struct maker *maker, struct java_layout *layout)
{
    layout->blob_name = field(maker, "CodeBlob::_name");
    layout->blob_size = field(maker, "CodeBlob::_size");
    layout->blob_header_size = field(maker, "CodeBlob::_header_size");
    layout->blob_frame_words = field(maker, "CodeBlob::_frame_size");
    layout->blob_frame_complete = field(maker, "CodeBlob::_frame_complete_offset");
    layout->nmethod_bytes = size_of(maker, "nmethod");
    layout->nmethod_method = field(maker, "nmethod::_method CompiledMethod::_method");
    layout->nmethod_serial = field(maker, "nmethod::_compile_id");
    layout->nmethod_saved_pc = field(maker, "nmethod::_orig_pc_offset");
    layout->code = place(maker, "CodeBlob::_code_begin", "CodeBlob::_code_offset");
    layout->stubs.offset = field(maker, "nmethod::_stub_offset");
    layout->deoptimizer =
        place(maker, "CompiledMethod::_deopt_handler_begin", "nmethod::_deopt_handler_offset");
    layout->other_deoptimizer =
        place(maker, "CompiledMethod::_deopt_mh_handler_begin", "nmethod::_deopt_mh_handler_offset");
}

static void describe_methods(struct maker *maker, struct java_layout *layout)
{
    layout->method_constant = field(maker, "Method::_constMethod");
    layout->method_bytes = size_of(maker, "ConstMethod");
    layout->method_pool = field(maker, "ConstMethod::_constants");
    layout->method_words = field(maker, "ConstMethod::_constMethod_size");
    layout->method_flags = field(maker, "ConstMethod::_flags._flags ConstMethod::_flags");
    layout->method_code_size = field(maker, "ConstMethod::_code_size");
    layout->method_name = field(maker, "ConstMethod::_name_index");
    layout->method_signature = field(maker, "ConstMethod::_signature_index");
    layout->pool_bytes = size_of(maker, "ConstantPool");
    layout->pool_class = field(maker, "ConstantPool::_pool_holder");
    layout->pool_source = optional_field(maker, "ConstantPool::_source_file_name_index");
    if (!layout->pool_source.bits)
        layout->class_source = field(maker, "InstanceKlass::_source_file_name_index");
    layout->class_pool = field(maker, "InstanceKlass::_constants");
    layout->class_name = field(maker, "Klass::_name");
    layout->symbol_length = field(maker, "Symbol::_length");
    layout->symbol_text = field(maker, "Symbol::_body");
    if (has(maker, "MetaspaceObj::_shared_metaspace_base")) {
        layout->archive_start = variable(maker, "MetaspaceObj::_shared_metaspace_base");
        layout->archive_end = variable(maker, "MetaspaceObj::_shared_metaspace_top");
    }
}

static void describe_threads(struct maker *maker, struct java_layout *layout)
{
    const struct java_entry *anchor = java_tables_find(maker->tables, "JavaThread::_anchor");
    maker->has_failed |= !anchor || __builtin_add_overflow(anchor->value, 0, &layout->thread_anchor);
    layout->anchor_pc = field(maker, "JavaFrameAnchor::_last_Java_pc");
    layout->anchor_sp = field(maker, "JavaFrameAnchor::_last_Java_sp");
    layout->anchor_fp = field(maker, "JavaFrameAnchor::_last_Java_fp");
}

bool java_layout_make(const struct java_tables *tables, unsigned version, uint64_t base,
                      struct java_layout *layout)
{
    struct maker maker = {.tables = tables, .base = base};
    layout->skipped_bytes = version >= JAVA_FIRST_WITH_SKIPPED_BYTE;
    describe_code_cache(&maker, layout);
    describe_blobs(&maker, layout);
    describe_debug_data(&maker, layout);
    describe_methods(&maker, layout);
    describe_threads(&maker, layout);
    return !maker.has_failed;
}
