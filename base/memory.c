// Asks for at least one byte, so that NULL from the C library always means that memory ran out.
#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/last_steps.h"

void out_of_memory(void)
{
    static const char message[] =
        "ktally: out of memory; free some, raise the limit, or ask for fewer keys with --by\n";
    last_steps_take();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_FAILURE);
}

static void *checked(void *memory)
{
    if (!memory)
        out_of_memory();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ?: 1, size ?: 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ?: 1, size ?: 1));
}

char *copy_string(const char *text)
{
    return checked(strdup(text));
}

char *format_string_va(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    return text;
}

char *format_string(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_string_va(format, arguments);
    va_end(arguments);
    return text;
}
