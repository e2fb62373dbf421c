#include "pinned/stretches.h"

#include "base/error.h"
#include "tuning/core.h"

#include <stdlib.h>

/* The smallest that any system has. */
enum { PAGE_BYTES = 4096 };

ferry_status stretch_list_add(stretch_list *self, stretch added) {
    if (!self->all || self->count == self->room) {
        const int64_t room = max64(2 * self->room, 16);
        stretch *all = realloc(self->all, (size_t)room * sizeof *all);
        if (!all) return FAIL_HOST_MEMORY("a list of pinned memory");
        self->all = all;
        self->room = room;
    }
    self->all[self->count++] = added;
    return FERRY_OK;
}

/* With |=, gcc loads both flags at once, and that stalls just after they were stored apart. */
static void absorb(stretch *self, const stretch *other) {
    if (other->first < self->first) self->first = other->first;
    if (other->end > self->end) self->end = other->end;
    if (other->has_rows) self->has_rows = true;
    if (other->is_written) self->is_written = true;
}

static int by_address(const void *a, const void *b) {
    const uintptr_t left = ((const stretch *)a)->first, right = ((const stretch *)b)->first;
    return (left > right) - (left < right);
}

void stretch_list_join(stretch_list *self, uintptr_t gap_bytes) {
    if (!self->count) return;
    qsort(self->all, (size_t)self->count, sizeof *self->all, by_address);
    stretch *last = self->all;
    for (const stretch *next = last + 1; next < self->all + self->count; next++) {
        if (next->first < last->end + gap_bytes)
            absorb(last, next);
        else
            *++last = *next;
    }
    self->count = last + 1 - self->all;
}

ferry_status stretch_finder_open(stretch_finder *self, int64_t ranges) {
    const int64_t pages = power_of_two_at_most(clamp64(ranges, 1, MOST_PAGES_AT_HAND));
    *self = (stretch_finder){.by_page = calloc((size_t)pages, sizeof(stretch)),
                             .page_mask = (uintptr_t)pages - 1};
    return self->by_page ? FERRY_OK : FAIL_HOST_MEMORY("a list of pinned memory");
}

/* Rows mostly come in address order, so the list's last stretch is tried first. */
static ferry_status set_aside(stretch_finder *self, stretch range) {
    stretch *last = self->found.count ? &self->found.all[self->found.count - 1] : NULL;
    if (!last || range.first < last->first || range.first >= last->end + PAGE_BYTES)
        return stretch_list_add(&self->found, range);
    absorb(last, &range);
    return FERRY_OK;
}

ferry_status stretch_finder_add(stretch_finder *self, const stretch *range) {
    stretch *slot = &self->by_page[range->first / PAGE_BYTES & self->page_mask];
    if (slot->end && slot->first / PAGE_BYTES == range->first / PAGE_BYTES) {
        absorb(slot, range);
        return FERRY_OK;
    }
    if (slot->end) TRY(set_aside(self, *slot));
    *slot = *range;
    return FERRY_OK;
}

ferry_status stretch_finder_finish(stretch_finder *self) {
    for (const stretch *slot = self->by_page; slot <= self->by_page + self->page_mask; slot++)
        if (slot->end) TRY(set_aside(self, *slot));
    free(self->by_page);
    self->by_page = NULL;
    stretch_list_join(&self->found, PAGE_BYTES);
    return FERRY_OK;
}

void stretch_finder_close(stretch_finder *self) {
    free(self->by_page);
    free(self->found.all);
    *self = (stretch_finder){0};
}
