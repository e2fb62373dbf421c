/* The numbers of the Arrow import that were chosen for speed, each with its reason. None changes a
 * result. */
#ifndef TUNING_ARROW_H
#define TUNING_ARROW_H

enum {
    /* With this many entries of a table's guide for each chunk, few rows need a search. */
    GUIDE_ENTRIES_A_CHUNK = 8,
    /* Grains, which take a thread a few microseconds: runs that each miss the cache, indexes whose
     * range is checked, and bits of a validity bitmap. */
    RUN_GRAIN = 512,
    INDEX_GRAIN = 16384,
    VALIDITY_GRAIN = 262144,
    /* The lengths of this many rows give the first guess at the longest. */
    SAMPLED_ROWS = 8,
    /* A shorter string is copied with one move of this size, whatever its length. */
    SHORT_STRING_BYTES = 32,
    /* Null numbers are copied from this many bytes of fill values. */
    FILL_PATTERN_BYTES = 512
};

#endif
