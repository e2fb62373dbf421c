#include "compute/order.h"

#include "plan/layout.h"
#include "plan/steps.h"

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

/* Spans are long enough to pay for their search, unless that would leave a large GPU idle.
 * Prefetching further ahead was measured to be slower. */
ferry_pace_ order_pace(int64_t entries, int element_size) {
    enum {
        LANES = 32,
        LONG_SPAN = 2048,
        PREFETCH_BYTES = 256,
        WANTED_SPANS = 1 << 15,
        MOST_SPANS = 1 << 30
    };
    const int64_t span = max64(min64(entries / WANTED_SPANS, LONG_SPAN), entries / MOST_SPANS + 1);
    const int64_t ahead = element_size ? divide_up(PREFETCH_BYTES, element_size) : 0;
    return (ferry_pace_){(int)round_up(span, LANES), (int)round_up(ahead, LANES)};
}
