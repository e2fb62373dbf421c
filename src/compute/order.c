#include "compute/order.h"

#include "plan/layout.h"
#include "plan/steps.h"
#include "tuning/compute.h"

bool order_by_storage(int *order, const ferry_shape *shape, int depth) {
    int64_t strides[FERRY_MAX_RANK] = {0};
    for (int axis = 0; shape->starts_axis < 0 && axis < depth; axis++)
        strides[axis] = shape->axes[axis].stride;
    return order_by_steps(order, strides, depth);
}

ferry_shape order_as_box(const ferry_shape *shape, const int *order, int depth) {
    ferry_shape box = {.values = shape->values,
                       .element_size = shape->element_size,
                       .rank = depth,
                       .starts_axis = -1};
    for (int place = 0; place < depth; place++) {
        box.axes[place] = shape->axes[order[place]];
        box.axes[place].offsets = NULL;
    }
    shape_settle(&box);
    return box;
}

ferry_shape order_as_row(void *values, int64_t element_size, int64_t count) {
    return (ferry_shape){.values = values,
                         .count = count,
                         .element_size = element_size,
                         .rank = 1,
                         .starts_axis = -1,
                         .packed = 1,
                         .axes = {{.extent = count, .total = count, .stride = 1}}};
}

ferry_pace_ order_pace(int64_t entries, int element_size) {
    enum { MOST_SPANS = 1 << 30 }; /* that a grid can hold */
    const int64_t span =
        max64(min64(entries / SWEEP_WANTED_SPANS, SWEEP_LONG_SPAN), entries / MOST_SPANS + 1);
    const int64_t ahead = element_size ? divide_up(SWEEP_PREFETCH_BYTES, element_size) : 0;
    return (ferry_pace_){(int)round_up(span, FERRY_WARP_LANES_),
                         (int)round_up(ahead, FERRY_WARP_LANES_)};
}
