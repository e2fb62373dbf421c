/* Normalises a measured plan's axes, so that the transfer sees the longest possible runs. */
#include "plan/plan.h"
#include "plan/steps.h"

void plan_first_subscripts(const plan *self, int64_t *subscripts) {
    for (int axis = 0; axis < self->form.rank; axis++)
        subscripts[axis] = self->form.axes[axis].lower + self->form.axes[axis].skip;
}

void plan_merge_axes(plan *self) {
    const form_axis *axes = self->form.axes;
    self->leaf = self->form.rank - 1;
    self->item_bytes = (int64_t)self->form.element.size;
    self->item_offset = axes[self->leaf].offset_bytes;
    for (; self->leaf > 0 && self->bytes; self->leaf--) {
        const form_axis *inner = &axes[self->leaf], *outer = inner - 1;
        const int64_t length = self->outline->levels[self->leaf].longest;
        if (outer->indirect || inner->rule.kind != FERRY_LENGTH_FIXED ||
            (length > 1 && inner->step_bytes != self->item_bytes))
            break;
        self->item_bytes *= length;
        self->item_offset += inner->start_bytes + outer->offset_bytes;
    }
}

static bool is_one_block(const plan *self) {
    for (int axis = 0; axis < self->form.rank; axis++)
        if (self->form.axes[axis].indirect || level_is_jagged(&self->outline->levels[axis]) ||
            self->form.axes[axis].rule.kind != FERRY_LENGTH_FIXED)
            return false;
    return true;
}

bool plan_sort_axes(plan *self, outline *storage, int *order) {
    const int rank = self->form.rank;
    if (!self->bytes || !is_one_block(self)) return false;
    /* An axis of one entry has no step to speak of, and goes outermost. */
    int64_t steps[FERRY_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        steps[axis] =
            self->outline->levels[axis].longest > 1 ? self->form.axes[axis].step_bytes : INT64_MAX;
    if (!order_by_steps(order, steps, rank)) return false;

    const form unsorted = self->form;
    int64_t rows = 1;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t length = self->outline->levels[order[axis]].longest;
        self->form.axes[axis] = unsorted.axes[order[axis]];
        storage->levels[axis] = (level){.rows = rows, .total = rows * length, .longest = length};
        rows *= length;
    }
    self->outline = storage;
    plan_merge_axes(self);
    return true;
}
