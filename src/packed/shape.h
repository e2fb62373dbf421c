/* Reading a packed shape, which is the header of a range of rows. */
#ifndef PACKED_SHAPE_H
#define PACKED_SHAPE_H

#include "plan/layout.h"

typedef struct packed_shape {
    array_spec spec;      /* whose outline is a view of the packed lengths; see outline_view */
    ferry_type host_type; /* that the data had before any conversion */
    int64_t bytes;        /* of the shape itself */
} packed_shape;

/* Reads and checks the first shape in `bytes`, with its lengths in `view`. */
ferry_status shape_read(packed_shape *self, outline *view, const char *packed, int64_t bytes);

#endif
