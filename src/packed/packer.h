/* A packer, which moves the body of the packed form of rows; see header.h. */
#ifndef PACKED_PACKER_H
#define PACKED_PACKER_H

#include "array/array.h"

#include <ferry/pack.h>

struct ferry_packer {
    ferry_context *context;
    queue *stream;
    array_spec spec;      /* with the packed element. The packer owns a share of the outline */
    ferry_type host_type; /* that the data had before any conversion */
    bool can_unpack;
    const ferry_array *array; /* NULL for host data, which the rest describes */
    plan data;
    segment rows;
};

/* Makes a packer of an array, inside a call. */
ferry_status packer_for_array(ferry_packer **created, const ferry_array *array,
                              ferry_element element, const ferry_options *options);

/* Refuses a NULL packer, and a range of rows that it does not have. */
ferry_status packer_check_rows(const ferry_packer *packer, int64_t first, int64_t count);

#endif
