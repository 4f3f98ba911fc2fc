// Reads a tracepoint's fields from its format. A format has a line for each member of the record: "field:int
// dfd; offset:16; size:8; signed:0;".
#include "loader/events/tracepoint_fields.h"

#include <fnmatch.h>

#include "loader/events/kernel_types.h"
#include "loader/events/tracepoint.h"

struct member {
    char type[256], name[64];
    unsigned offset, size, is_signed;
    bool is_array;
};

typedef ARRAY(struct member) member_list;

static bool matches(const char *pattern, const char *text)
{
    return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

// A declaration is "TYPE NAME", "TYPE NAME[LENGTH]" or "__data_loc TYPE[] NAME".
static bool parse_member(const char *line, struct member *member)
{
    // NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers
    if (sscanf(line, "field:%255[^;]; offset:%u; size:%u; signed:%u", member->type, &member->offset,
               &member->size, &member->is_signed) != 4)
        return false;
    member->is_array = matches("*\\[*]", member->type);
    if (member->is_array)
        *strchr(member->type, '[') = '\0';
    char *space = strrchr(member->type, ' ');
    if (!space)
        return false;
    *space = '\0';
    return snprintf(member->name, sizeof member->name, "%s", space + 1) < (int)sizeof member->name;
}

// The kernel overwrites the common_ members before it runs a BPF program.
static member_list parse_members(const char *format)
{
    member_list members = {0};
    SCOPED_STRINGS string_list lines = {0};
    names_split(&lines, format, "\n");
    struct member member;
    array_each (line, &lines)
        if (parse_member(*line, &member) && !matches("common_*", member.name))
            array_push(&members, member);
    return members;
}

static char *field_name_of(const struct member *member)
{
    return format_string("args.%s", member->name);
}

static struct event_field *add_number(event_field_list *fields, char *name, struct member *member,
                                      struct data_type type)
{
    return field_list_add_typed(
        fields, name, &(struct parameter){.type = type, .type_name = member->type},
        (struct field_place){.kind = PLACE_RECORD, .size = sizeof(long), .offset = member->offset});
}

static void add_text(event_field_list *fields, const struct member *member)
{
    SCOPED_MEMORY char *type = member->is_array ? format_string("char[%u]", member->size) : NULL;
    struct event_field *field = field_list_add(fields, field_name_of(member), type ?: "char[]");
    field->form = FIELD_TEXT;
    array_push(&field->places, (struct field_place){.kind = type ? PLACE_ARRAY : PLACE_ARRAY_AFTER,
                                                    .length = type ? member->size : 0,
                                                    .offset = member->offset});
}

static void add_member(event_field_list *fields, struct member *member, struct kernel_types *types)
{
    bool is_text = member->is_array ? matches("?(const )char", member->type) && member->size
                                    : matches("__data_loc ?(const )char\\[]", member->type);
    if (is_text)
        add_text(fields, member);
    struct data_type type = integer_type(member->size, member->is_signed);
    if (member->is_array || matches("__@(data|rel)_loc *", member->type) || !type.kind)
        return;
    // A typedef can hide a pointer, as fl_owner_t does.
    if (member->size == sizeof(void *) && !member->is_signed && matches("@(*\\**|*_t)", member->type) &&
        kernel_type_find(types, member->type).kind == TYPE_POINTER)
        type.kind = TYPE_POINTER;
    add_number(fields, field_name_of(member), member, type);
}

// The format calls every argument an unsigned word, so the declared type decides. Newer kernels append copies
// of strings, which they do not show to BPF.
static void add_named_arguments(event_field_list *fields, member_list *members, struct kernel_types *types)
{
    SCOPED_ARRAY ARRAY(struct member *) arguments = {0};
    array_each (member, members) {
        if (strcmp(member->name, "__syscall_nr") == 0) {
            add_member(fields, member, types);
        } else if (member->size == sizeof(long)) {
            add_number(fields, field_name_of(member), member, kernel_type_find(types, member->type));
            array_push(&arguments, member);
        }
    }
    for (size_t i = 0; i < arguments.count; i++) {
        struct member *member = arguments.items[i];
        add_number(fields, format_string("arg%zu", i), member, kernel_type_find(types, member->type))
            ->parameter = copy_string(member->name);
    }
}

static void add_raw_arguments(event_field_list *fields, const member_list *members)
{
    array_each (member, members) {
        for (unsigned i = 0; member->is_array && i < member->size / sizeof(long); i++) {
            struct member argument = {.type = "unknown", .offset = member->offset + i * sizeof(long)};
            add_number(fields, format_string("arg%u", i), &argument, (struct data_type){0});
        }
    }
}

static void add_result(event_field_list *fields, const char *exit_format, bool is_of_return)
{
    SCOPED_ARRAY member_list members = parse_members(exit_format);
    array_each (member, &members)
        if (strcmp(member->name, "ret") == 0)
            add_number(fields, copy_string("retval"), member, integer_type(member->size, true))
                ->is_of_return = is_of_return;
}

void tracepoint_fields_parse(const char *name, const char *format, const char *exit_format,
                             event_field_list *fields)
{
    SCOPED(kernel_types_free) struct kernel_types types = {0};
    SCOPED_ARRAY member_list members = parse_members(format);
    if (matches("syscalls:sys_enter_*", name))
        add_named_arguments(fields, &members, &types);
    else
        array_each (member, &members)
            add_member(fields, member, &types);
    if (matches("raw_syscalls:sys_enter", name))
        add_raw_arguments(fields, &members);
    if (matches("?(raw_)syscalls:sys_exit*", name))
        add_result(fields, format, false);
    if (exit_format) {
        add_result(fields, exit_format, true);
        field_list_add_duration(fields);
    }
}

bool tracepoint_fields_read(const struct event *event, event_field_list *fields)
{
    SCOPED_MEMORY char *format = tracepoint_read(event->kernel_name, "format");
    SCOPED_MEMORY char *exit_name = tracepoint_exit_of(event->kernel_name);
    SCOPED_MEMORY char *exit_format = exit_name ? tracepoint_read(exit_name, "format") : NULL;
    if (!format || (exit_name && !exit_format))
        return false;
    tracepoint_fields_parse(event->kernel_name, format, exit_format, fields);
    return true;
}
