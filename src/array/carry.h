/* Carries measured host data to or from part of an array, in one transfer. */
#ifndef ARRAY_CARRY_H
#define ARRAY_CARRY_H

#include "array/placement.h"

typedef struct carriage {
    const ferry_work *work;
    const ferry_array *array;
    plan data; /* its axes may be in another order than the caller's */
    outline sorted;
    int order[FERRY_MAX_RANK];
    placement place;
    segment elements;
} carriage;

/* Makes every check that is left, and writes nothing. `is_fresh` is as for rows_segment. */
ferry_status carriage_prepare(carriage *self, const ferry_work *work, const ferry_array *array,
                              const plan *data, direction way, bool is_fresh);

/* With `builds_index`, an upload also builds the array's index and fills its padding. */
ferry_status carriage_run(carriage *self, array_part part, bool builds_index);

#endif
