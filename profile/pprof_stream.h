// Writes and reads a pprof file as a series of records, which are the fields of its one Profile message.
// Taking them one at a time keeps a large profile from being held a second time as protobuf-c's structures.
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <zlib.h>

#include "base/array.h"
#include "profile/pprof.pb-c.h"

struct pprof_output {
    FILE *file; // NULL if only the size is wanted
    z_stream gzip;
    ARRAY(uint8_t) pending;
    uint64_t size; // before compression
};

void pprof_output_start(struct pprof_output *output, FILE *file);
// Writes a part of the Profile message. Protobuf reads parts that follow one another as one message.
void pprof_output_put(struct pprof_output *output, const Pprof__Profile *part);
// Starts a second output, without a file, that goes on from where the first has got to.
void pprof_output_fork(struct pprof_output *copy, struct pprof_output *output);
// Returns the size after compression.
uint64_t pprof_output_finish(struct pprof_output *output);
void pprof_output_free(struct pprof_output *output);

struct pprof_record {
    uint64_t field;
    ProtobufCBinaryData whole;   // with its tag
    ProtobufCBinaryData content; // of a message or string; else data is NULL
};

// Takes the next record off `rest`. False, with the cause, if it is damaged or too large.
bool pprof_next_record(ProtobufCBinaryData *rest, struct pprof_record *record);

// Sets the message for a damaged file, with `what` as its cause, and returns false.
bool pprof_damaged(const char *what);
