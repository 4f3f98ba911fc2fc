// Finds out whether the kernel can probe an instruction. Kernels differ in what they support, so the running
// one is asked, with a probe on a copy of the instruction that never runs. Removing that probe is slow, so
// only instructions that some kernel mishandles are tried.
#include "loader/events/uprobe_trial.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/read_trouble.h"
#include "loader/events/open.h"
#include "loader/kernel/bpf_object.h"

enum {
    KERNEL_ENOTSUPP = 524
};

enum risk {
    RISK_NONE,
    RISK_UNSUPPORTED,
    RISK_MISREAD, // An x86 kernel without the fix accepts it, and then does something else.
    RISK_CERTAIN  // Every known kernel accepts it, and then runs or counts it wrongly.
};

enum trial {
    TRIAL_ACCEPTED,
    TRIAL_REJECTED,
    TRIAL_FAILED // The kernel could not be asked, and the error says why.
};

struct code {
    uint8_t bytes[32]; // more than the longest instruction
};

// The faulty kernels go by a vector instruction's opcode as if it had no prefix. So they also reject this
// vmovd, as `outs`, which tells them from the others.
static const struct code rejected_by_misreaders = {{0xc5, 0xf9, 0x6e, 0xc7}};

#ifdef __x86_64__

#define IS_AMONG(byte, bytes) (memchr(bytes, byte, sizeof(bytes) - 1) != NULL)

// Without its prefix, such an opcode would be a jump, a call, a return, nop or popf.
static enum risk risk_of_vector(uint8_t opcode)
{
    return opcode >> 4 == 7 || IS_AMONG(opcode, "\x90\x9a\x9d\xc2\xc3\xca\xcb\xe8\xe9\xea\xeb\xff")
               ? RISK_MISREAD
               : RISK_UNSUPPORTED;
}

static enum risk risk_of(const struct code *code)
{
    const size_t most_prefixes = 14;
    const uint8_t *at = code->bytes;
    while (at < code->bytes + most_prefixes && (*at >> 4 == 4 || IS_AMONG(*at, "\x64\x65\x66\x67\xf2\xf3")))
        at++;
    size_t prefixes = (size_t)(at - code->bytes);
    bool is_short = memchr(code->bytes, 0x66, prefixes);
    bool repeats = memchr(code->bytes, 0xf2, prefixes) || memchr(code->bytes, 0xf3, prefixes);
    switch (*at) {
    case 0xc5:
        return risk_of_vector(at[2]);
    case 0xc4:
        return risk_of_vector(at[3]);
    case 0x62:
        return risk_of_vector(at[4]);
    case 0x8f: // XOP, or else pop
        return at[1] & 0x18 ? RISK_MISREAD : RISK_NONE;
    case 0xd5: // REX2
        return RISK_MISREAD;
    case 0x9c: // pushf saves the flag that makes the kernel's single step.
        return RISK_CERTAIN;
    case 0xa4 ... 0xa7: // Each repetition of a string instruction would be a hit.
    case 0xaa ... 0xaf:
        return repeats ? RISK_CERTAIN : RISK_NONE;
    case 0x70 ... 0x7f: // jumps, calls and nop
    case 0x90:
    case 0xe8 ... 0xeb:
        return is_short ? RISK_UNSUPPORTED : RISK_NONE;
    case 0x6c ... 0x6f: // in and out
    case 0xe4 ... 0xe7:
    case 0xec ... 0xef:
        return RISK_UNSUPPORTED;
    case 0x0f: // system instructions, fences and ud2, and long jumps
        return IS_AMONG(at[1], "\x00\x01\x05\x0b\x34\x78\x79\xae") || (is_short && at[1] >> 4 == 8)
                   ? RISK_UNSUPPORTED
                   : RISK_NONE;
    default: // the prefixes for segments and lock, a move to a segment, and what concerns interrupts
        return IS_AMONG(*at, "\x26\x2e\x36\x3e\xf0\x8e\xcc\xcd\xcf\xf1\xf4\xfa\xfb") ? RISK_UNSUPPORTED
                                                                                     : RISK_NONE;
    }
}

#else

static enum risk risk_of(const struct code *code)
{
    static const struct {
        uint32_t mask, bits;
        enum risk risk;
    } kinds[] = {
        {0xffffffff, 0xd503201f, RISK_NONE},        // nop
        {0xffffffbf, 0xd503233f, RISK_NONE},        // paciasp, pacibsp
        {0xffffff3f, 0xd503241f, RISK_NONE},        // bti
        {0xfe000000, 0xd4000000, RISK_UNSUPPORTED}, // other hints, traps and system instructions
        {0xfe000800, 0xd6000800, RISK_UNSUPPORTED}, // jumps and returns that authenticate
        {0x3f800000, 0x08000000, RISK_UNSUPPORTED}, // exclusive loads and stores
        {0xff000000, 0xd8000000, RISK_UNSUPPORTED}, // a prefetch relative to the instruction
        {0x3b200c00, 0x19000400, RISK_UNSUPPORTED}, // copying and setting memory
        {0x3f000000, 0x1c000000, RISK_CERTAIN},     // a vector's load relative to the instruction
    };
    uint32_t word;
    memcpy(&word, code->bytes, sizeof word);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if ((word & kinds[i].mask) == kinds[i].bits)
            return kinds[i].risk;
    return RISK_NONE;
}

#endif

static enum trial try_probe(const struct event *event, const struct code *code)
{
    SCOPED_FD int copy = memfd_create("ktally-trial", MFD_CLOEXEC);
    void *mapping = copy >= 0 && write(copy, code, sizeof *code) == sizeof *code
                        ? mmap(NULL, sizeof *code, PROT_READ, MAP_PRIVATE, copy, 0)
                        : MAP_FAILED;
    if (mapping == MAP_FAILED) {
        fail_system_call("try out a probe");
        return TRIAL_FAILED;
    }
    SCOPED_MEMORY char *path = format_string("/proc/self/fd/%d", copy);
    struct perf_event_attr attr = {
        .type = event->encodings.items->attr.type, .uprobe_path = (uintptr_t)path, .disabled = 1};
    SCOPED_FD int probe = event_open(event, &attr, 0, -1);
    bool is_unsupported =
        errno == KERNEL_ENOTSUPP || errno == EOPNOTSUPP || errno == EINVAL || errno == ENOEXEC;
    munmap(mapping, sizeof *code);
    return probe >= 0 ? TRIAL_ACCEPTED : is_unsupported ? TRIAL_REJECTED : TRIAL_FAILED;
}

static bool refuse(const struct event *event, uint64_t offset, bool is_mishandled)
{
    if (offset != event->sites.items->offset)
        return fail_usage(
            "cannot watch %s return, as this kernel cannot probe the instruction at offset %#" PRIx64
            " of its file; leave out retval and duration, or probe its caller",
            event->name, offset);
    if (is_mishandled)
        return fail_usage("this kernel mishandles the first instruction of %s, so a probe would corrupt the "
                          "program or the counts; probe its caller",
                          event->name);
    return fail_usage("this kernel cannot probe the first instruction of %s; probe its caller", event->name);
}

bool uprobe_check_instruction(const struct event *event, uint64_t offset)
{
    struct code code = {0};
    SCOPED_FD int file = open(event->probe_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || read_at(file, &code, sizeof code, (off_t)offset) <= 0)
        return fail("cannot read %s any more; try again", event->probe_path);
    enum risk risk = risk_of(&code);
    if (risk == RISK_CERTAIN)
        return refuse(event, offset, true);
    enum trial trial = risk == RISK_MISREAD ? try_probe(event, &rejected_by_misreaders) : TRIAL_ACCEPTED;
    bool is_misread = trial == TRIAL_REJECTED;
    if (risk != RISK_NONE && trial == TRIAL_ACCEPTED)
        trial = try_probe(event, &code);
    return trial == TRIAL_REJECTED ? refuse(event, offset, is_misread) : trial == TRIAL_ACCEPTED;
}
