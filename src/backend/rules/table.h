/* Builds one axis's pointer table. An item is one entry. */
#ifndef BACKEND_RULES_TABLE_H
#define BACKEND_RULES_TABLE_H

#include "backend/rules/locate.h"

typedef struct table_job {
    ferry_shape shape;
    int axis;
    bool points_at_values; /* or else at the next axis's table */
    uint64_t *entries;
    uint64_t target; /* the device address of the values or table, less the lower bounds */
} table_job;

FERRY_INLINE void table_item(const table_job *job, int64_t entry) {
    const ferry_shape *shape = &job->shape;
    const int next = job->axis + 1;
    int64_t bytes;
    if (!job->points_at_values)
        bytes = ferry_axis_offset(shape->axes[next], entry) * (int64_t)sizeof(uint64_t);
    else if (next == shape->starts_axis)
        bytes = shape->starts[entry] * shape->axes[next].stride * shape->element_size;
    else
        bytes = locate_entry(shape, job->axis, entry).position * shape->element_size;
    job->entries[entry] = job->target + (uint64_t)bytes;
}

#endif
