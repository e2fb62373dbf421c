/* Chains of calls: an array from any call that makes one goes through every call that takes one. */
#ifndef COMBINATIONS_CHAINS_H
#define COMBINATIONS_CHAINS_H

#include "check.h"

enum { MOST_AXES = 4, MOST_LENGTH = 5, MOST_ENTRIES = 625, MOST_VALUE = 20 };

/* What an array should hold. The values are small whole numbers, which every type has. */
typedef struct expected {
    int rank;
    bool is_jagged[MOST_AXES];
    int64_t lower[MOST_AXES], fixed_length[MOST_AXES];
    int64_t offsets[MOST_AXES][MOST_ENTRIES + 1];
    double values[MOST_ENTRIES];
} expected;

typedef struct chain {
    uint64_t random;
    struct CUstream_st *stream; /* for every call; may be NULL */
    ferry_array *array;
    expected data;
} chain;

static inline int64_t pick(chain *self, int64_t low, int64_t high) {
    return test_between(&self->random, low, high);
}

static inline bool one_in(chain *self, int times) {
    return pick(self, 1, times) == 1;
}

/* The entries of an axis in all its rows together; 1 for axis -1. */
int64_t entries_in(const expected *data, int axis);
int64_t length_in(const expected *data, int axis, int64_t row);

static inline int64_t count_of(const expected *data) {
    return entries_in(data, data->rank - 1);
}

void choose_shape(chain *self, expected *data);
/* Keeps the fixed lengths of the inner axes. */
void choose_lengths(chain *self, expected *data);
void choose_values(chain *self, expected *data);
/* The part under `count` entries of axis 0. */
void take_rows(expected *part, const expected *whole, int64_t first, int64_t count);
/* The values as one block with offsets. */
ferry_host describe(const expected *data);

/* Any layout, with or without spare room. The type is left alone. */
ferry_options choose_layout(chain *self, const expected *data);
ferry_type choose_type(chain *self);
/* Options that hold just the chain's stream. */
ferry_options in_stream(const chain *self, ferry_type type);

/* Gives the chain its first array; and replaces or changes that. */
void make_first(chain *self);
void make_next(chain *self);

void check_download(const chain *self, const ferry_array *array, const expected *data);
void check_every_reader(chain *self, const ferry_array *array, const expected *data);
void check_transforms(chain *self);

#endif
