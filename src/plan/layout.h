/* Where each part of an array lies in its one allocation: the index (offsets and pointer tables),
 * then the values. A layout is fixed for the array's life, which is why a refresh moves nothing. */
#ifndef PLAN_LAYOUT_H
#define PLAN_LAYOUT_H

#include "plan/outline.h"

/* What an array is, before options say how to store it. */
typedef struct array_spec {
    outline *outline;
    int rank;
    ferry_element element;
    int64_t lower[FERRY_MAX_RANK];
    int depth;                    /* the default for options.depth */
    bool text;                    /* see ferry_info */
    bool is_wrapped;              /* its values are in options.into already */
    bool appendable;              /* the index also holds a count for each row */
    bool wants_guards;            /* if its layout can have them; see guards.h */
    const int64_t *strides;       /* of wrapped memory; NULL lets the options decide */
    const int64_t *offsets;       /* wrapped offsets of axis 1, which the index then lacks */
    struct device_buffer *parent; /* that holds `storage` or the wrapped values; or NULL */
    char *storage; /* layout_device_bytes of device memory to use, and not allocate */
} array_spec;

typedef struct layout {
    ferry_layout kind;
    ferry_element element;
    int rank, depth;
    int usual_depth; /* that the host or the options asked for; a permuted layout may have less */
    int64_t lower[FERRY_MAX_RANK], strides[FERRY_MAX_RANK];
    unsigned jagged_axes; /* a bit each */
    bool packed;          /* element e is at position e */

    /* Jagged rows that are not padded to a rectangle follow each other along `starts_axis`, which
     * is otherwise -1. Each has room for its length plus `row_extra`, rounded up to `row_multiple`.
     */
    int starts_axis;
    int64_t row_extra, row_multiple;
    int64_t widths[FERRY_MAX_RANK]; /* room in each row; 0 on an axis with no such bound */
    int64_t rooms[FERRY_MAX_RANK];  /* room in all of an axis's rows together */
    int64_t leading_dimension;
    int64_t value_slots; /* elements, with padding and spare capacity */
    int64_t value_alignment;
    /* If these are not 0, so many bytes follow each row of the axis. */
    int64_t guard_bytes;
    int guard_axis;

    /* Byte offsets in the allocation; -1 for a part that the array lacks. */
    int64_t offsets_at[FERRY_MAX_RANK], offsets32_at[FERRY_MAX_RANK], tables_at[FERRY_MAX_RANK];
    int64_t starts_at, counts_at;
    int64_t
        offsets_bytes; /* at the start of the index, which arrays of the same lengths can share */
    int64_t index_bytes;
} layout;

/* options.layout, or the one that an order or a width implies. */
ferry_layout layout_kind_of(const ferry_options *options);

/* `starts` gets the room of each row if the layout has `starts_at`; the caller releases it. */
ferry_status layout_make(layout *self, level *starts, const array_spec *spec,
                         const ferry_options *options, const workers *pool);

/* Refuses new lengths that the layout has no room for, and sets `starts` for those it has. */
ferry_status layout_admit(const layout *self, level *starts, const outline *lengths,
                          const workers *pool);

/* The allocation of an array that holds its own values. */
int64_t layout_device_bytes(const layout *self);

/* The shape of an array whose index is at `index`, but for its offsets, which are at `offsets`. */
ferry_shape layout_shape(const layout *self, const outline *lengths, char *offsets, char *index,
                         void *values);
/* Whether two arrays' offsets would be the same bytes. */
bool layout_same_offsets(const layout *a, const outline *a_lengths, const layout *b,
                         const outline *b_lengths, const workers *pool);

/* Sets `packed` and the totals of a rectangular shape from its extents and strides. */
void shape_settle(ferry_shape *box);

/* Bytes from subscript 0 to the first subscripts, over the axes from `axis` on. */
int64_t layout_bias(const layout *self, int axis);

/* Where the layout_value_bytes start: below `values` in wrapped memory with a negative stride. */
const char *layout_lowest_value(const layout *self, const void *values);

static inline int64_t layout_value_bytes(const layout *self) {
    return size_product(self->value_slots, (int64_t)self->element.size);
}

static inline bool layout_is_jagged(const layout *self, int axis) {
    return self->jagged_axes >> axis & 1;
}

/* The last jagged axis, or 0 if there is none. */
static inline int layout_last_jagged(const layout *self) {
    return self->jagged_axes ? 31 - __builtin_clz(self->jagged_axes) : 0;
}

/* The axis whose rows options.width and options.row_alignment speak of. */
static inline int layout_row_axis(const layout *self) {
    return self->jagged_axes ? layout_last_jagged(self) : self->rank - 1;
}

#endif
