/* The half of making a layout that places the values. */
#ifndef PLAN_STRIDES_H
#define PLAN_STRIDES_H

#include "plan/layout.h"

/* Whether jagged rows will follow each other, and not be padded to a rectangle. */
static inline bool strides_run_rows(const layout *self, const ferry_options *options) {
    return self->jagged_axes && !options->width &&
           (self->kind == FERRY_PACKED || self->kind == FERRY_FFT);
}

/* Sets the strides, widths and rooms of a layout whose element, rank and jagged axes are set.
 * `order` gets the axes as they are stored, outermost first. */
ferry_status strides_choose(layout *self, int *order, const array_spec *spec,
                            const ferry_options *options);

#endif
