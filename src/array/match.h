/* Checks host data against an existing array, before anything is written. */
#ifndef ARRAY_MATCH_H
#define ARRAY_MATCH_H

#include "array/array.h"

/* Some of an array's elements, in the order that the packed stream has them. */
typedef struct array_part {
    ferry_shape shape;     /* the array's own, or a box within it */
    int64_t first_element; /* the ordinal at which the stream starts */
    int64_t first_row;     /* and the entry of axis 0 */
} array_part;

/* Refuses another rank, and elements that are not the array's, nor what it was converted from, nor
 * asked for by options.type. */
ferry_status match_kind(const ferry_array *array, const plan *data, direction way,
                        const ferry_options *options);

/* Refuses other lengths or lower bounds, naming the first difference. */
ferry_status match_whole(array_part *part, const ferry_array *array, const plan *data);

/* Reports a difference between the data and a whole array. */
ferry_status match_refuse_length(const plan *data, outline_difference difference);

/* Refuses other lower bounds. */
ferry_status match_bounds(const ferry_array *array, const plan *data);

/* Finds the part with the data's lengths that starts at the array's subscripts `origin`; NULL means
 * the data's own first subscripts. */
ferry_status match_part(array_part *part, const ferry_array *array, const plan *data,
                        const int64_t *origin);

#endif
