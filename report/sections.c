// Divides a table's rows into sections, and limits each. The histogram's rows are already sorted, so a
// section is a run of them.
#include "report/sections.h"

#include "report/summary.h"

enum {
    FEWEST_DEFAULT_ROWS = 5
};

bool histogram_has_sections(const struct histogram *histogram)
{
    return histogram->ordering_key && (histogram->label_keys.count > 1 || (histogram->keys & CODE_KEYS));
}

struct value rows_total(const struct histogram *histogram, const struct histogram_row *rows, size_t count,
                        size_t event)
{
    struct value total = {0};
    for (size_t i = 0; i < count; i++)
        value_add(&total, histogram_self(histogram, &rows[i])[event]);
    return total;
}

// Returns how many rows it takes for every event to reach the share.
static size_t rows_reaching(const struct histogram *histogram, const struct section *section, double share)
{
    size_t most = 0;
    for (size_t event = 0; event < histogram->profile->events.count; event++) {
        uint64_t total = rows_total(histogram, section->rows, section->count, event).weight, sum = 0;
        size_t count = 0;
        while (sum < total && percent(sum, total) < share)
            sum += histogram_self(histogram, &section->rows[count++])[event].weight;
        most = count > most ? count : most;
    }
    return most;
}

static uint64_t row_limit(const struct view *view, uint64_t default_rows, size_t section_count)
{
    if (view->row_limit)
        return view->row_limit;
    if (view->cumulative_limit > 0 || default_rows == ALL_ROWS)
        return ALL_ROWS;
    uint64_t share = default_rows / section_count;
    return share > FEWEST_DEFAULT_ROWS ? share : FEWEST_DEFAULT_ROWS;
}

section_list sections_of(const struct histogram *histogram, const struct view *view, uint64_t default_rows)
{
    // A timeline's rows are not in the order of their weight, so none is more dispensable than another.
    if (histogram->ordering_key && !histogram_has_sections(histogram))
        default_rows = ALL_ROWS;
    section_list sections = {0};
    array_each (row, &histogram->rows) {
        if (!sections.count ||
            (histogram_has_sections(histogram) && !histogram_same_section(histogram, row - 1, row)))
            array_push(&sections, (struct section){.rows = row});
        sections.items[sections.count - 1].count++;
    }
    array_each (section, &sections) {
        uint64_t limit = row_limit(view, default_rows, sections.count);
        section->shown = view->cumulative_limit > 0
                             ? rows_reaching(histogram, section, view->cumulative_limit)
                             : section->count;
        if (section->shown > limit)
            section->shown = (size_t)limit;
    }
    return sections;
}
