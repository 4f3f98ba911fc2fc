// Finds the word that a user most likely meant. A candidate is close if it takes about one edit in three
// letters, or if one word starts with the other.
#include "base/spelling.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/text_stream.h"

enum {
    LONGEST_WORD = 255
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

// Insertions, deletions, replacements and swaps of neighbours each count as one edit.
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_WORD + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] =
                smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = smaller(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void spelling_offer(struct spelling *spelling, const char *candidate)
{
    size_t typed_length = strlen(spelling->typed), length = strlen(candidate);
    if (typed_length > LONGEST_WORD || length > LONGEST_WORD)
        return;
    size_t distance = edit_distance(spelling->typed, typed_length, candidate, length);
    size_t shared = smaller(typed_length, length);
    bool abbreviates = shared >= 3 && strncasecmp(spelling->typed, candidate, shared) == 0;
    bool close = abbreviates || distance <= (typed_length + 1) / 3;
    if (close && (!spelling->nearest || distance < spelling->distance)) {
        spelling->nearest = candidate;
        spelling->distance = distance;
    }
}

char *spelling_advice(const char *typed, const char *const *choices, size_t count)
{
    struct spelling spelling = {.typed = typed};
    for (size_t i = 0; i < count; i++)
        spelling_offer(&spelling, choices[i]);

    struct text_stream advice;
    FILE *out = text_stream_open(&advice);
    if (spelling.nearest)
        fprintf(out, "did you mean '%s'? Choose from", spelling.nearest);
    else
        fputs("choose from", out);
    for (size_t i = 0; i < count; i++)
        fprintf(out, "%s %s", i ? "," : "", choices[i]);
    return text_stream_close(&advice);
}
