#include "batches/window.h"

#include "base/error.h"

/* A crop of axis 0 must find its place in the lengths without counting the rows before it. */
static bool should_slide(const form *host) {
    const ferry_length_rule *top = &host->axes[0].rule;
    if (top->kind != FERRY_LENGTH_FIXED || length_is_scaled(top) || top->count <= WINDOW_ROWS)
        return false;
    bool is_jagged = false;
    for (int axis = 1; axis < host->rank; axis++) {
        const ferry_length_rule *rule = &host->axes[axis].rule;
        if (rule->kind == FERRY_LENGTH_FIXED) continue;
        if (axis < host->rank - 1 && (rule->kind != FERRY_LENGTH_OFFSETS || length_is_scaled(rule)))
            return false;
        is_jagged = true;
    }
    return is_jagged;
}

static ferry_status measure(window *self, int64_t first) {
    const ferry_axis *top = &self->host.axes[0];
    ferry_host part = self->host;
    if (self->slides)
        part = ferry_crop(part, 0, top->lower + top->skip + first,
                          min64(WINDOW_ROWS, top->length.count - first));
    const plan_tools tools = array_plan_tools(self->work, false);
    self->first = self->end = first;
    TRY(plan_measure(&self->data, self->lengths, &part, &tools));
    self->end += self->lengths->levels[0].total;
    self->all_rows = self->slides ? top->length.count : self->end;
    return FERRY_OK;
}

ferry_status window_open(window *self, const ferry_work *work, const ferry_host *host) {
    *self = (window){.work = work};
    TRY(form_from_host(&self->data.form, host));
    self->host = *host;
    self->slides = should_slide(&self->data.form);
    TRY(outline_create(&self->lengths));
    return measure(self, 0);
}

ferry_status window_show(window *self, int64_t row) {
    return row >= self->first && row < self->end ? FERRY_OK
                                                 : measure(self, row - row % WINDOW_ROWS);
}

void window_close(window *self) {
    outline_release(self->lengths);
}
