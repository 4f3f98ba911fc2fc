// The interface that each language with a walker implements in user space, as NAME_reader.
#pragma once

#include "maps/script.h"
#include "symbols/elf/file.h"

enum {
    LOOP_PARTS = 2 // A compiler may move a function's cold code elsewhere.
};

// All that is known of a runtime.
struct runtime_info {
    struct runtime runtime; // the part that BPF is given
    struct segment loop[LOOP_PARTS];
    // If the loop leaves its work to this function or to a JIT, a script's frames stand in for that instead.
    struct segment loop_callee;
};

struct script_code {
    enum language language;
    unsigned version;
    char *name, *file;
    uint32_t first_line;
    uint8_t *lines; // as the interpreter encodes them
    size_t line_bytes;
    bool is_stub;            // The runtime made it for itself. Its file is then a name for all such code.
    struct code_link *links; // A chain has these, and no name.
    size_t link_count;
};

// One part of a notice, which came from the sampled process and may be anything.
struct code_bytes {
    const uint8_t *bytes;
    size_t size;
    unsigned width;
};

struct language_reader {
    // Returns false if the file is not this language's runtime, or is one that cannot be walked.
    bool (*recognize)(const struct elf_file *file, struct runtime_info *info);
    // For a runtime that steps through its code: completes the details from a process that has it at `base`.
    bool (*read_process)(const struct elf_file *file, int memory_fd, uint64_t base, struct runtime *runtime);
    // Sets the code's name and file to UTF-8, or leaves one of them NULL. Its other members are filled in.
    void (*decode)(const struct code_bytes parts[CODE_PARTS], struct script_code *code);
    uint32_t (*find_line)(const struct script_code *code, uint64_t position);
};

#define X(id, name, ...) extern const struct language_reader name##_reader;
LANGUAGES(X)
#undef X

// By language. That of LANGUAGE_NONE is NULL.
extern const struct language_reader *const language_readers[LANGUAGE_COUNT];
