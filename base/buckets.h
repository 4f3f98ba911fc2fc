// Divides numbers into the buckets of a distribution. Each power of two has 32, so the numbers in one bucket
// differ by at most 3.2%, and those below 64 have a bucket each. BPF includes this file too.
#pragma once

enum {
    BUCKET_PRECISION_BITS = 5,
    BUCKET_IS_NEGATIVE = 1 << 11
};

// This has no branches, each of which would double the paths that BPF's verifier follows.
static inline __attribute__((always_inline)) unsigned bucket_of(long long number)
{
    unsigned long long sign = (unsigned long long)(number >> 63);
    unsigned long long size = ((unsigned long long)number ^ sign) - sign, dropped_bits = 0;
    for (unsigned step = 32; step; step /= 2) {
        unsigned long long is_longer = -(size >> BUCKET_PRECISION_BITS >> step) >> 63;
        size >>= is_longer * step;
        dropped_bits += is_longer * step;
    }
    return (unsigned)(((dropped_bits << BUCKET_PRECISION_BITS) + size) | (sign & BUCKET_IS_NEGATIVE));
}
