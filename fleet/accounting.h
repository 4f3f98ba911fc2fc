// What the selected windows say about themselves: their description, events and tallies.
#pragma once

#include "fleet/selection.h"

// Fills an empty profile.
bool accounting_read(const struct selection *selection, struct profile *sum);

// Takes an event's name, and returns its index. The rows are damaged if the sum has no such event.
size_t take_event(struct rows *rows, const struct profile *sum);
