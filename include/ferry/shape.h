/* ferry_shape: lengths and addresses inside kernels, in any layout. Part of <ferry/ferry.h>.
 *
 * A shape points into its array's device memory, so call these functions where that memory can be
 * read: in kernels, or anywhere on the CPU backend. From the host, use ferry_row_of. Subscripts
 * start at each axis's lower bound, as they do on the host. */
#ifndef FERRY_SHAPE_H
#define FERRY_SHAPE_H

#include "element.h"

/* The entries of an axis are numbered from 0 across all its rows: their "ordinals". Entry r of one
 * axis leads to row r of the next. */
typedef struct ferry_shape_axis {
    const int64_t *offsets; /* row r holds ordinals offsets[r] to offsets[r + 1]; NULL if fixed */
    int64_t extent;         /* the length of every row, or of the longest */
    int64_t total;          /* entries in all rows together */
    int64_t stride;         /* elements from one entry to the next */
    int64_t lower;
} ferry_shape_axis;

/* An element lies sum((subscript - lower) * stride) elements into `values`. Jagged rows that are
 * not padded to a rectangle have `starts`: row r of `starts_axis` begins starts[r] strides into
 * `values`, and the axes above it have a stride of 0. */
typedef struct ferry_shape {
    void *values;
    const int64_t *starts;
    int64_t count; /* elements, without padding */
    int64_t element_size;
    int rank;
    int starts_axis; /* -1 without `starts` */
    int packed;      /* nonzero: the element with ordinal e is values[e] */
    int reserved;
    ferry_shape_axis axes[FERRY_MAX_RANK];
} ferry_shape;

/* The ordinal of the first entry of a row. */
FERRY_INLINE int64_t ferry_axis_offset(ferry_shape_axis axis, int64_t row) {
    return axis.offsets ? axis.offsets[row] : row * axis.extent;
}

FERRY_INLINE int64_t ferry_axis_length(ferry_shape_axis axis, int64_t row) {
    return axis.offsets ? axis.offsets[row + 1] - axis.offsets[row] : axis.extent;
}

/* The row that holds an ordinal, given that it is one of `low` to `high` - 1. */
FERRY_INLINE int64_t ferry_axis_row(ferry_shape_axis axis, int64_t ordinal, int64_t low,
                                    int64_t high) {
    if (!axis.offsets) return ordinal / axis.extent;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        if (axis.offsets[middle] <= ordinal)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* A row reached by subscripts. Start at ferry_top_row(), and step down with ferry_descend. */
typedef struct ferry_place {
    int64_t row;      /* among the rows of the axis reached; past the last axis, the ordinal */
    int64_t position; /* past the last axis, elements from `values` */
} ferry_place;

FERRY_INLINE ferry_place ferry_top_row(void) {
    ferry_place top = {0, 0};
    return top;
}

/* From a row of `axis` to its entry `subscript`. */
FERRY_INLINE ferry_place ferry_descend(const ferry_shape *shape, int axis, ferry_place place,
                                       int64_t subscript) {
    int64_t index = subscript - shape->axes[axis].lower;
    int64_t start = axis == shape->starts_axis ? shape->starts[place.row] : 0;
    place.position += (start + index) * shape->axes[axis].stride;
    place.row = ferry_axis_offset(shape->axes[axis], place.row) + index;
    return place;
}

/* Follows the subscripts index[0] to index[count - 1]. */
FERRY_INLINE ferry_place ferry_place_at(const ferry_shape *shape, int count, const int64_t *index) {
    ferry_place place = ferry_top_row();
    for (int axis = 0; axis < count; axis++) place = ferry_descend(shape, axis, place, index[axis]);
    return place;
}

/* The length of axis 0. */
FERRY_INLINE int64_t ferry_row_count(ferry_shape shape) {
    return shape.axes[0].extent;
}

/* The length of a[i]. */
FERRY_INLINE int64_t ferry_length(ferry_shape shape, int64_t i) {
    return ferry_axis_length(shape.axes[1], i - shape.axes[0].lower);
}

/* The length of a[index[0]]...[index[count - 1]]. */
FERRY_INLINE int64_t ferry_length_at(ferry_shape shape, int count, const int64_t *index) {
    return ferry_axis_length(shape.axes[count], ferry_place_at(&shape, count, index).row);
}

/* The length of a[i][j]. */
FERRY_INLINE int64_t ferry_length2(ferry_shape shape, int64_t i, int64_t j) {
    const int64_t index[2] = {i, j};
    return ferry_length_at(shape, 2, index);
}

/* The address of an element, given a subscript for each of the `rank` axes. It needs no pointer
 * table, so it also serves permuted layouts. */
FERRY_INLINE void *ferry_address_at(ferry_shape shape, int rank, const int64_t *index) {
    return (char *)shape.values + ferry_place_at(&shape, rank, index).position * shape.element_size;
}

FERRY_INLINE void *ferry_address2(ferry_shape shape, int64_t i, int64_t j) {
    const int64_t index[2] = {i, j};
    return ferry_address_at(shape, 2, index);
}

FERRY_INLINE void *ferry_address3(ferry_shape shape, int64_t i, int64_t j, int64_t k) {
    const int64_t index[3] = {i, j, k};
    return ferry_address_at(shape, 3, index);
}

#endif
