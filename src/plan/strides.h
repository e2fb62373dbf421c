/* The half of making a layout that places the values. */
#ifndef PLAN_STRIDES_H
#define PLAN_STRIDES_H

#include "plan/layout.h"

/* Sets the strides, widths and rooms of a layout whose element, rank and jagged axes are set.
 * `order` gets the axes as they are stored, outermost first. */
ferry_status strides_choose(layout *self, int *order, const array_spec *spec,
                            const ferry_options *options);

#endif
