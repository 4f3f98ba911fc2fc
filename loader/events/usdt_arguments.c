// Parses the operands that say where a USDT probe's arguments are. An operand counts only if all of its text
// is understood, so that an unknown form gives null and never a wrong value.
#include "loader/events/usdt_arguments.h"

#include <ctype.h>
#include <elf.h>

#include "loader/events/registers.h"
#include "loader/events/signature.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

struct operand {
    const struct usdt_program *program;
    uint64_t site_address;
    const char *next;
    struct field_place place;
};

struct named_register {
    __u8 number, size, first_byte;
};

static bool take(struct operand *operand, const char *text)
{
    operand->next += strspn(operand->next, " ");
    bool is_there = strncmp(operand->next, text, strlen(text)) == 0;
    operand->next += is_there ? strlen(text) : 0;
    return is_there;
}

// Returns "" if no name comes next. The caller frees it.
static char *take_name(struct operand *operand)
{
    take(operand, "");
    size_t length = strspn(operand->next, LETTERS DIGITS "_.");
    operand->next += length;
    return copy_trimmed(operand->next - length, length);
}

static bool take_number(struct operand *operand, uint64_t *number)
{
    take(operand, "");
    if (!isdigit((unsigned char)operand->next[*operand->next == '-']))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(operand->next, &end, 0);
    operand->next = end;
    return !errno;
}

static bool take_symbol(struct operand *operand, uint64_t *address)
{
    const struct usdt_program *program = operand->program;
    SCOPED_MEMORY char *name = take_name(operand);
    return *name && program->find_symbol(program->context, name, address);
}

// A sum of numbers and of at most one symbol, such as "40+totals". Its value becomes the place's offset.
static bool take_sum(struct operand *operand, bool *is_address)
{
    const struct usdt_program *program = operand->program;
    uint64_t sum = 0, term, table;
    *is_address = false;
    do {
        if (!take_number(operand, &term)) {
            if (*is_address || !take_symbol(operand, &term))
                return false;
            // This is the symbol's distance from a table, whose address 32-bit code keeps in a register.
            *is_address = !take(operand, "@GOTOFF");
            if (!*is_address && !program->find_symbol(program->context, "_GLOBAL_OFFSET_TABLE_", &table))
                return false;
            term -= *is_address ? 0 : table;
        }
        sum += term;
    } while (take(operand, "+") || *operand->next == '-');
    operand->place.offset = (__s64)sum;
    return true;
}

static bool take_x86_register(struct operand *operand, struct named_register *found)
{
    static const struct named_register parts[] = {
        {.size = 8}, {.size = 4}, {.size = 2}, {.size = 1}, {.size = 1, .first_byte = 1}};
    static const char *const names[][COUNT_OF(parts)] = {
        [X86_AX] = {"rax", "eax", "ax", "al", "ah"}, [X86_BX] = {"rbx", "ebx", "bx", "bl", "bh"},
        [X86_CX] = {"rcx", "ecx", "cx", "cl", "ch"}, [X86_DX] = {"rdx", "edx", "dx", "dl", "dh"},
        [X86_SI] = {"rsi", "esi", "si", "sil"},      [X86_DI] = {"rdi", "edi", "di", "dil"},
        [X86_BP] = {"rbp", "ebp", "bp", "bpl"},      [X86_SP] = {"rsp", "esp", "sp", "spl"},
        [X86_R8] = {"r8", "r8d", "r8w", "r8b"},      [X86_R9] = {"r9", "r9d", "r9w", "r9b"},
        [X86_R10] = {"r10", "r10d", "r10w", "r10b"}, [X86_R11] = {"r11", "r11d", "r11w", "r11b"},
        [X86_R12] = {"r12", "r12d", "r12w", "r12b"}, [X86_R13] = {"r13", "r13d", "r13w", "r13b"},
        [X86_R14] = {"r14", "r14d", "r14w", "r14b"}, [X86_R15] = {"r15", "r15d", "r15w", "r15b"}};
    if (!take(operand, "%"))
        return false;
    SCOPED_MEMORY char *name = take_name(operand);
    for (size_t number = 0; number < COUNT_OF(names); number++) {
        for (size_t part = 0; part < COUNT_OF(parts); part++) {
            if (names[number][part] && strcmp(names[number][part], name) == 0) {
                *found = parts[part];
                found->number = (__u8)number;
                return true;
            }
        }
    }
    return false;
}

static bool take_arm64_register(struct operand *operand, struct named_register *found)
{
    *found = (struct named_register){.number = ARM64_SP, .size = 8};
    if (take(operand, "sp"))
        return true;
    found->size = take(operand, "x") ? 8 : take(operand, "w") ? 4 : 0;
    uint64_t number;
    if (!found->size || !take_number(operand, &number))
        return false;
    found->number = (__u8)number;
    return number < ARM64_SP;
}

static bool take_register(struct operand *operand, struct named_register *found)
{
    return (operand->program->machine == EM_AARCH64 ? take_arm64_register : take_x86_register)(operand,
                                                                                               found);
}

static bool take_value_register(struct operand *operand)
{
    struct named_register found;
    if (!take_register(operand, &found))
        return false;
    operand->place.kind = PLACE_REGISTER;
    operand->place.base = found.number;
    operand->place.offset = found.first_byte;
    return operand->place.size <= found.size;
}

// BPF adds up whole registers.
static bool take_address_register(struct operand *operand, __u8 *number)
{
    struct named_register found;
    if (!take_register(operand, &found))
        return false;
    *number = found.number;
    return found.size == (operand->program->machine == EM_386 ? 4 : 8);
}

// ",INDEX" or ",INDEX,SCALE", if that comes next.
static bool take_x86_index(struct operand *operand)
{
    uint64_t scale = 1;
    if (!take(operand, ","))
        return true;
    if (!take_address_register(operand, &operand->place.index) ||
        (take(operand, ",") && !take_number(operand, &scale)))
        return false;
    operand->place.scale = (__u8)scale;
    return integer_type(scale, false).kind;
}

// The distance from the site to a symbol holds wherever the file is loaded.
static bool count_from_site(struct operand *operand)
{
    operand->place.base = X86_IP;
    operand->place.offset = (__s64)((uint64_t)operand->place.offset - operand->site_address);
    return true;
}

// OFFSET(BASE,INDEX,SCALE), of which any part may be missing.
static bool take_x86_memory(struct operand *operand)
{
    operand->place.kind = PLACE_MEMORY;
    bool is_address = false, is_fixed = operand->program->is_fixed;
    if (*operand->next != '(' && !take_sum(operand, &is_address))
        return false;
    if (take(operand, "(%rip)"))
        return is_address && count_from_site(operand);
    if (!take(operand, "("))
        return is_address && count_from_site(operand);
    if (*operand->next == ',')
        return (is_address || is_fixed) && count_from_site(operand) && take_x86_index(operand) &&
               take(operand, ")");
    return (!is_address || is_fixed) && take_address_register(operand, &operand->place.base) &&
           take_x86_index(operand) && take(operand, ")");
}

static bool take_constant(struct operand *operand)
{
    bool is_address;
    operand->place.kind = PLACE_CONSTANT;
    return take_sum(operand, &is_address) && (!is_address || operand->program->is_fixed);
}

static bool take_x86_operand(struct operand *operand)
{
    if (take(operand, "$"))
        return take_constant(operand);
    return *operand->next == '%' ? take_value_register(operand) : take_x86_memory(operand);
}

// What follows the comma after the base: a number, "INDEX", "INDEX, lsl SHIFT" or ":lo12:SYMBOL".
static bool take_arm64_offset(struct operand *operand)
{
    enum {
        LOW_12_BITS = 0xfff,
        LARGEST_SHIFT = 3
    };
    bool is_address;
    uint64_t shift = 0;
    take(operand, "#");
    if (take(operand, ":lo12:")) {
        bool is_sum = take_sum(operand, &is_address);
        operand->place.offset &= LOW_12_BITS;
        return is_sum;
    }
    if (!isalpha((unsigned char)*operand->next))
        return take_sum(operand, &is_address) && !is_address;
    if (!take_address_register(operand, &operand->place.index))
        return false;
    if (take(operand, ",") && !((take(operand, "lsl #") || take(operand, "lsl")) &&
                                take_number(operand, &shift) && shift <= LARGEST_SHIFT))
        return false;
    operand->place.scale = 1 << shift;
    return true;
}

static bool take_arm64_operand(struct operand *operand)
{
    if (take(operand, "[")) {
        operand->place.kind = PLACE_MEMORY;
        return take_address_register(operand, &operand->place.base) &&
               (!take(operand, ",") || take_arm64_offset(operand)) && take(operand, "]");
    }
    if (take(operand, "xzr") || take(operand, "wzr")) {
        operand->place.kind = PLACE_CONSTANT;
        return true;
    }
    take(operand, "#");
    return isalpha((unsigned char)*operand->next) ? take_value_register(operand) : take_constant(operand);
}

static struct usdt_argument parse_argument(const struct usdt_program *program, uint64_t site_address,
                                           const char *text)
{
    struct operand operand = {program, site_address, text, {0}};
    __u8 sign = take(&operand, "-") ? SIGN_EXTENDED : SIGN_NONE;
    uint64_t size = 0;
    bool fits = take_number(&operand, &size) && integer_type(size, false).kind;
    struct usdt_argument argument = {.place = {.size = fits ? size : sizeof(uint64_t), .sign = sign},
                                     .is_float = take(&operand, "f")};
    operand.place = argument.place;
    if (fits && !argument.is_float && take(&operand, "@") &&
        (program->machine == EM_AARCH64 ? take_arm64_operand : take_x86_operand)(&operand) && !*operand.next)
        argument.place = operand.place;
    return argument;
}

static bool starts_argument(const char *text)
{
    text += *text == '-';
    size_t digits = strspn(text, DIGITS);
    return digits && text[digits + (text[digits] == 'f')] == '@';
}

// An operand may hold spaces, so the next argument begins where a size does.
static size_t argument_length(const char *text)
{
    size_t length = 0;
    while (text[length] && !(text[length] == ' ' && starts_argument(text + length + 1)))
        length++;
    return length;
}

size_t usdt_arguments_parse(const struct usdt_program *program, const struct probe_site *site,
                            struct usdt_argument arguments[MOST_USDT_ARGUMENTS])
{
    const char *text = site->arguments + strspn(site->arguments, " ");
    size_t count = 0;
    while (count < MOST_USDT_ARGUMENTS && starts_argument(text)) {
        size_t length = argument_length(text);
        SCOPED_MEMORY char *one = copy_trimmed(text, length);
        arguments[count++] = parse_argument(program, site->address, one);
        text += length + (text[length] == ' ');
    }
    return count;
}
