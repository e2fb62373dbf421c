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

/* Most tables are an array of offsets, scaled. */
typedef struct scaled_offsets {
    bool exist;
    const int64_t *offsets;
    int64_t scale;
} scaled_offsets;

FOLDED scaled_offsets table_offsets(const table_job *job) {
    const ferry_shape *shape = &job->shape;
    const int next = job->axis + 1;
    scaled_offsets found = {shape->axes[next].offsets != NULL, shape->axes[next].offsets,
                            sizeof(uint64_t)};
    if (job->points_at_values) {
        found.exist = next == shape->starts_axis;
        found.offsets = shape->starts;
        found.scale = shape->axes[next].stride * shape->element_size;
    }
    return found;
}

FOLDED uint64_t table_entry(const table_job *job, scaled_offsets known, int64_t entry) {
    const ferry_shape *shape = &job->shape;
    int64_t bytes;
    if (known.exist)
        bytes = known.offsets[entry] * known.scale;
    else if (job->points_at_values)
        bytes = locate_entry(shape, job->axis, entry).position * shape->element_size;
    else
        bytes = entry * shape->axes[job->axis + 1].extent * known.scale;
    return job->target + (uint64_t)bytes;
}

#endif
