// Asks each language's reader in turn whether a file is its runtime.
#include "symbols/runtimes/runtime_info.h"

struct runtime_info *runtime_info_of(const struct elf_file *file)
{
    SCOPED_MEMORY struct runtime_info *info = allocate(1, sizeof *info);
    for (enum language language = LANGUAGE_NONE + 1; language < LANGUAGE_COUNT; language++) {
        *info = (struct runtime_info){.runtime.language = language};
        if (language_readers[language]->recognize(file, info))
            return TAKE(info);
    }
    return NULL;
}

bool runtime_info_read_process(struct runtime_info *info, const struct elf_file *file, int memory_fd,
                               uint64_t base)
{
    const struct language_reader *reader = language_readers[info->runtime.language];
    return !reader->read_process || reader->read_process(file, memory_fd, base, &info->runtime);
}

bool runtime_info_is_in_loop(const struct runtime_info *info, uint64_t offset)
{
    for (const struct segment *part = info->loop; part < info->loop + LOOP_PARTS; part++)
        if (offset - part->offset < part->size)
            return true;
    return false;
}
