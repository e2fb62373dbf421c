/* Nested data in the abstract: its lengths, and a key for each element, from which the element's
 * bytes follow in any type. It is the truth that host forms and device layouts are built from. */
#ifndef RANDOM_MODEL_H
#define RANDOM_MODEL_H

#include "fixtures.h"

enum { LARGEST_ELEMENT = 100 };

typedef struct model {
    int rank;
    bool jagged[FERRY_MAX_RANK];
    int64_t lower[FERRY_MAX_RANK];
    int64_t usual[FERRY_MAX_RANK]; /* a fixed axis's length, or about a jagged one's mean */
    int64_t longest[FERRY_MAX_RANK];
    int64_t rows[FERRY_MAX_RANK + 1]; /* one past the last axis, the elements */
    int64_t *offsets[FERRY_MAX_RANK];
    uint32_t *keys;
} model;

/* About `elements` of them. */
model model_random(uint64_t *seed, int64_t elements);

/* The same kind of data with other lengths, none above `limits`. */
model model_like(uint64_t *seed, const model *original, const int64_t *limits);

/* The entries first[k] to first[k] + counts[k] of each axis, counted from 0; all of them where the
 * count is negative. `*ordinals` gets the place of each element in the whole. */
model model_part(const model *whole, const int64_t *first, const int64_t *counts,
                 int64_t **ordinals);

void model_draw_keys(uint64_t *seed, const model *data);
void model_free(model *data);

/* The last jagged axis, or 0. */
int model_last_jagged(const model *data);

/* Whether padding it to a rectangle takes a reasonable amount of memory. */
bool model_pads_well(const model *data);

/* A number is its key modulo 101, which every type holds exactly. The first byte is never 0xff, so
 * that no element looks like a sentinel. */
void element_from_key(void *to, ferry_element element, uint32_t key);

static inline int64_t model_count(const model *data) {
    return data->rows[data->rank];
}

static inline int64_t model_length(const model *data, int axis, int64_t row) {
    return data->offsets[axis][row + 1] - data->offsets[axis][row];
}

static inline bool one_in(uint64_t *seed, int chances) {
    return test_random(seed) % (uint64_t)chances == 0;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

void shuffle_axes(uint64_t *seed, int *order, int rank);

#endif
