/* The order in which axes lie in memory. */
#ifndef PLAN_STEPS_H
#define PLAN_STEPS_H

#include "base/integer.h"

/* Lists the axes by falling size of step, with equal ones as they were. Returns whether any moved.
 */
static inline bool order_by_steps(int *order, const int64_t *steps, int rank) {
    bool is_permuted = false;
    for (int axis = 0; axis < rank; axis++) {
        int place = axis;
        for (; place && abs64(steps[order[place - 1]]) < abs64(steps[axis]); place--)
            order[place] = order[place - 1];
        order[place] = axis;
        is_permuted |= place != axis;
    }
    return is_permuted;
}

#endif
