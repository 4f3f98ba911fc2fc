// Reads a file's notes of USDT probes. A note holds three addresses: of the site, of the section
// .stapsdt.base, and of the semaphore. Then come three strings: the provider, the name and the arguments.
#include "loader/events/usdt_notes.h"

#include "base/text.h"

enum {
    NOTE_OF_PROBE = 3,
    MOST_NOTE_BYTES = 16 << 20,
    LONGEST_STRING_OF_NOTE = 1024
};

static const char owner[] = "stapsdt";

struct reading {
    const struct elf_file *file;
    const struct elf_section *base;
    segment_list code; // the sections that hold instructions
    usdt_note_list notes;
};

static const char *read_text(struct byte_reader *reader)
{
    const char *text = (const char *)reader->next;
    size_t length = strnlen(text, (size_t)(reader->end - reader->next));
    reader->overrun |= length > LONGEST_STRING_OF_NOTE;
    return skip_bytes(reader, length + 1) ? text : "";
}

// The site of discarded code is near address 0, where an executable segment may hold the file's headers.
static bool is_in_code(const struct reading *reading, uint64_t address)
{
    array_each (section, &reading->code)
        if (address - section->address < section->size)
            return elf_file_is_code(reading->file, address, 1);
    return false;
}

static bool holds(const struct elf_file *file, uint64_t address, const char *bytes, size_t size)
{
    char found[sizeof(uint64_t)];
    return elf_file_peek(file, address, found, size) && memcmp(found, bytes, size) == 0;
}

// A breakpoint anywhere else might lie inside an instruction, and corrupt the program.
static bool holds_nop(const struct elf_file *file, uint64_t address)
{
    switch (file->header.e_machine) {
    case EM_386:
    case EM_X86_64:
        return holds(file, address, "\x90", 1) || holds(file, address, "\x0f\x1f\x44\0\0", 5);
    case EM_AARCH64:
        return address % 4 == 0 && holds(file, address, "\x1f\x20\x03\xd5", 4);
    default:
        return false;
    }
}

// The kernel finds a semaphore by its offset in a writable mapping of the file. Returns 0 if it has none.
static uint64_t offset_of_semaphore(const struct elf_file *file, uint64_t address)
{
    array_each (header, &file->program_headers) {
        uint64_t within = address - header->p_vaddr, offset = header->p_offset + within;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W && within < header->p_filesz)
            return offset % sizeof(uint16_t) == 0 && offset <= UINT32_MAX ? offset : 0;
    }
    return 0;
}

// lld ends one writable segment and starts the next in the same page of the file. As a process maps them, the
// kernel sets the semaphore in the first, where the program does not look.
static bool is_mapped_twice(const struct elf_file *file, uint64_t offset)
{
    uint64_t page = (uint64_t)getpagesize();
    array_each (header, &file->program_headers) {
        uint64_t end = header->p_offset + header->p_filesz;
        if (header->p_type == PT_LOAD && header->p_flags & PF_W && end <= offset &&
            (end - 1) / page == offset / page)
            return true;
    }
    return false;
}

static void add_note(struct reading *reading, struct byte_reader reader)
{
    const struct elf_file *file = reading->file;
    size_t word = elf_file_word_size(file);
    uint64_t address = read_unsigned(&reader, word), base = read_unsigned(&reader, word);
    uint64_t semaphore = read_unsigned(&reader, word);
    const char *provider = read_text(&reader), *name = read_text(&reader);
    const char *arguments = reader.next < reader.end ? read_text(&reader) : "";
    // A tool such as prelink moves the sections, and leaves the notes as they were.
    uint64_t moved_by = reading->base && base ? reading->base->header.sh_addr - base : 0;
    address += moved_by;
    struct segment code;
    if (reader.overrun || !*name || !is_in_code(reading, address) || !holds_nop(file, address) ||
        !elf_file_loaded_from(file, address, &code))
        return;
    SCOPED_MEMORY char *whole = format_string("%s:%s", provider, name);
    uint64_t semaphore_offset = semaphore ? offset_of_semaphore(file, semaphore + moved_by) : 0;
    *array_extend(&reading->notes, 1) =
        (struct usdt_note){.name = text_printable(whole),
                           .site = {.address = address,
                                    .offset = code.offset,
                                    .semaphore_offset = semaphore_offset,
                                    .arguments = copy_string(arguments)},
                           .lacks_semaphore = semaphore && !semaphore_offset,
                           .misses_new_processes = is_mapped_twice(file, semaphore_offset)};
}

static int compare_notes(const void *first, const void *second)
{
    const struct usdt_note *a = first, *b = second;
    return strcmp(a->name, b->name) ?: (a->site.offset > b->site.offset) - (a->site.offset < b->site.offset);
}

static void free_note(struct usdt_note *note)
{
    free(note->name);
    free(note->site.arguments);
}

// A linker that folds equal functions leaves several notes for one site, which must not count twice.
static void sort_and_drop_twins(usdt_note_list *notes)
{
    if (!notes->count)
        return;
    qsort(notes->items, notes->count, sizeof *notes->items, compare_notes);
    size_t kept = 0;
    array_each (note, notes)
        if (kept && compare_notes(note, &notes->items[kept - 1]) == 0)
            free_note(note);
        else
            notes->items[kept++] = *note;
    notes->count = kept;
}

usdt_note_list usdt_notes_read(const struct elf_file *file)
{
    const struct elf_section *section = elf_file_section(file, ".note.stapsdt");
    Elf_Data *data =
        section && section->header.sh_size <= MOST_NOTE_BYTES ? elf_file_data(file, section) : NULL;
    struct reading reading = {.file = file, .base = elf_file_section(file, ".stapsdt.base")};
    array_each (other, &file->sections)
        if (other->header.sh_flags & SHF_EXECINSTR)
            array_push(&reading.code,
                       (struct segment){.address = other->header.sh_addr, .size = other->header.sh_size});
    GElf_Nhdr note;
    size_t next = 0, name, description;
    while (data && (next = gelf_getnote(data, next, &note, &name, &description))) {
        const char *bytes = data->d_buf;
        if (note.n_type == NOTE_OF_PROBE && note.n_namesz == sizeof owner &&
            memcmp(bytes + name, owner, sizeof owner) == 0)
            add_note(&reading, elf_file_reader(file, bytes + description, note.n_descsz));
    }
    array_free(&reading.code);
    sort_and_drop_twins(&reading.notes);
    return reading.notes;
}

void usdt_notes_free(usdt_note_list *notes)
{
    array_each (note, notes)
        free_note(note);
    array_free(notes);
}
