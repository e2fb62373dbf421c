/* Normalises a measured plan's axes, so that the transfer sees the longest possible runs. */
#include "base/error.h"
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
    if (axes[self->leaf].varies) { /* see blocks_settle_steps */
        self->form.axes[++self->leaf] = (form_axis){.step_bytes = self->item_bytes};
        self->item_offset = 0;
        return;
    }
    for (; self->leaf > 0 && self->bytes; self->leaf--) {
        const form_axis *inner = &axes[self->leaf], *outer = inner - 1;
        const int64_t length = self->outline->levels[self->leaf].longest;
        if (outer->indirect || outer->varies || inner->rule.kind != FERRY_LENGTH_FIXED ||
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

static bool is_same_axis(const ferry_axis *a, const ferry_axis *b, bool is_last) {
    const ferry_length_rule *x = &a->length, *y = &b->length;
    return x->kind == y->kind && x->type == y->type && x->count == y->count && x->data == y->data &&
           x->depth == y->depth && x->keep_end == y->keep_end &&
           x->offset_bytes == y->offset_bytes && x->head_bytes == y->head_bytes &&
           x->times == y->times && x->plus == y->plus && x->longest == y->longest &&
           x->function == y->function && x->user == y->user && a->step_bytes == b->step_bytes &&
           a->lower == b->lower && a->skip == b->skip && a->indirect == b->indirect &&
           a->follow == b->follow && a->steps_bytes == b->steps_bytes &&
           (is_last ? a->step_bytes != 0 : a->offset_bytes == b->offset_bytes);
}

bool plan_hosts_share_rows(const ferry_host *a, const ferry_host *b) {
    if (!a || !b || !a->root || a->root != b->root || a->rank != b->rank ||
        a->has_blocks != b->has_blocks || a->rank > FERRY_MAX_RANK)
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (!is_same_axis(&a->axes[axis], &b->axes[axis], axis == a->rank - 1)) return false;
    return true;
}

ferry_status plan_of_member(plan *self, const plan *model, const ferry_host *host) {
    form own;
    TRY(form_from_host(&own, host));
    const int last = own.rank - 1;
    *self = *model;
    self->form.element = own.element;
    self->form.axes[last].offset_bytes = own.axes[last].offset_bytes;
    self->bytes = size_product(self->outline->levels[last].total, (int64_t)own.element.size);
    plan_merge_axes(self);
    return FERRY_OK;
}
