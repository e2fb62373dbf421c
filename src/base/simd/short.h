/* Copying a short row without masked loads: two overlapping moves of the largest size that fits. */
#ifndef BASE_SIMD_SHORT_H
#define BASE_SIMD_SHORT_H

#include "base/integer.h"

FOLDED void copy_both_ends(char *to, const char *from, int64_t bytes, size_t end_bytes) {
    memcpy(to, from, end_bytes);
    memcpy(to + bytes - end_bytes, from + bytes - end_bytes, end_bytes);
}

/* Up to 128 bytes. */
FOLDED void copy_short(char *to, const char *from, int64_t bytes) {
    if (bytes >= 32) {
        if (bytes > 64)
            copy_both_ends(to, from, bytes, 64);
        else
            copy_both_ends(to, from, bytes, 32);
    } else if (bytes >= 16) {
        copy_both_ends(to, from, bytes, 16);
    } else if (bytes >= 8) {
        copy_both_ends(to, from, bytes, 8);
    } else if (bytes >= 4) {
        copy_both_ends(to, from, bytes, 4);
    } else if (bytes) {
        to[0] = from[0];
        to[bytes / 2] = from[bytes / 2];
        to[bytes - 1] = from[bytes - 1];
    }
}

#endif
