/* Where <ferry/ferry.h> says that a model's elements lie, worked out naively, and a check of all
 * that an array shows against it. */
#ifndef RANDOM_REFERENCE_H
#define RANDOM_REFERENCE_H

#include "model.h"

typedef struct reference {
    ferry_options options;
    ferry_element element;
    int rank;
    int running_axis; /* whose jagged rows follow each other; 0 in a rectangle */
    int order[FERRY_MAX_RANK];
    int64_t strides[FERRY_MAX_RANK];
    int64_t box_slots, leading_dimension; /* of a rectangle */
} reference;

/* The layout that these options give to an array that starts with the model's lengths. */
reference reference_make(const model *first, ferry_element host, const ferry_options *options);

/* Elements, with their padding, that a model takes in that layout. */
int64_t reference_slots(const reference *self, const model *data);

/* Whether the rows at this depth are contiguous. */
bool reference_allows_depth(const reference *self, int depth);

/* Values, padding, offsets, pointer tables, the shape's functions and the host's queries. */
void reference_check(const reference *self, const model *data, const ferry_array *array);

#endif
