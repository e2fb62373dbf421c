/* Rows may share host memory. If an early batch wrote such bytes back, a later one would upload the
 * result and process it again. So only the last batch that has them writes them. */
#include "base/error.h"
#include "base/sort.h"
#include "batches/schedule.h"

#include <stdlib.h>

/* A list that doubles as it grows. */
typedef struct range_list {
    shared_range *items;
    int64_t count, room;
    bool is_out_of_memory;
} range_list;

/* Joins the range to the last, if it follows that in the same batch. */
static void append(range_list *self, shared_range added) {
    shared_range *last = self->count ? &self->items[self->count - 1] : NULL;
    if (last && last->end == added.first && last->last_batch == added.last_batch) {
        last->end = added.end;
        return;
    }
    if (self->count == self->room) {
        const int64_t room = max64(2 * self->room, 64);
        shared_range *grown = realloc(self->items, (size_t)room * sizeof *grown);
        self->is_out_of_memory |= !grown;
        if (!grown) return;
        self->items = grown;
        self->room = room;
    }
    self->items[self->count++] = added;
}

typedef struct finder {
    schedule *schedule;
    range_list rows;   /* each with its own batch */
    int64_t batch;     /* that is being listed */
    sort_item *sorted; /* each row's start, and its place in `rows` */
    range_list shared;
    bool has_gaps; /* between the items of some row */
} finder;

static void list_range(void *user, uintptr_t first, uintptr_t end) {
    finder *self = user;
    append(&self->rows, (shared_range){first, end, self->batch});
}

static ferry_status list_rows(finder *self, bool by_item) {
    schedule *all = self->schedule;
    outline *lengths;
    TRY(outline_create(&lengths));
    ferry_status status = FERRY_OK;
    self->rows.count = 0;
    for (self->batch = 0; self->batch < all->count && !status; self->batch++) {
        plan data;
        all->cuts[self->batch].shares_with_later = false;
        status = schedule_plan(all, &data, lengths, &all->cuts[self->batch]);
        if (!status) status = plan_visit_ranges(&data, by_item, list_range, self);
        self->has_gaps |= !status && plan_is_strided(&data);
    }
    outline_release(lengths);
    return status;
}

/* The second half of `sorted` is spare afterwards. */
static ferry_status sort_rows(finder *self) {
    const int64_t count = self->rows.count;
    free(self->sorted);
    self->sorted = malloc((size_t)(2 * count + 1) * sizeof *self->sorted);
    if (!self->sorted || self->rows.is_out_of_memory)
        return FAIL_HOST_MEMORY("the rows' addresses");
    sort_item *unsorted = self->sorted + count;
    for (int64_t i = 0; i < count; i++)
        unsorted[i] = (sort_item){self->rows.items[i].first, (uint64_t)i};
    return sort_array(self->sorted, unsorted, count, self->schedule->source.work->context->workers);
}

static const shared_range *row_at(const finder *self, int64_t place) {
    return &self->rows.items[self->sorted[place].value];
}

/* A heap of rows, with the latest batch on top: the key is a batch, and the value an end address.
 */
static void heap_push(sort_item *heap, int64_t *count, sort_item added) {
    int64_t at = (*count)++;
    for (; at && heap[(at - 1) / 2].key < added.key; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
}

static void heap_pop(sort_item *heap, int64_t *count) {
    const sort_item moved = heap[--*count];
    int64_t at = 0;
    for (int64_t child; (child = 2 * at + 1) < *count; at = child) {
        child += child + 1 < *count && heap[child + 1].key > heap[child].key;
        if (heap[child].key <= moved.key) break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
}

/* Sweeps a chain of overlapping rows, and lists the last batch that has each of its bytes. */
static void sweep_chain(finder *self, int64_t first, int64_t last) {
    sort_item *open = self->sorted + self->rows.count;
    int64_t count = 0;
    for (uintptr_t at = row_at(self, first)->first; first < last || count;) {
        for (; first < last && row_at(self, first)->first <= at; first++)
            heap_push(
                open, &count,
                (sort_item){(uint64_t)row_at(self, first)->last_batch, row_at(self, first)->end});
        uintptr_t end = open->value;
        if (first < last && row_at(self, first)->first < end) end = row_at(self, first)->first;
        append(&self->shared, (shared_range){at, end, (int64_t)open->key});
        for (at = end; count && open->value <= at;) heap_pop(open, &count);
    }
}

static ferry_status find_shared(finder *self, bool by_item) {
    TRY(list_rows(self, by_item));
    TRY(sort_rows(self));
    self->shared.count = 0;
    for (int64_t first = 0, last; first < self->rows.count; first = last) {
        uintptr_t end = row_at(self, first)->end;
        int64_t latest = row_at(self, first)->last_batch;
        for (last = first + 1; last < self->rows.count && row_at(self, last)->first < end; last++) {
            if (row_at(self, last)->end > end) end = row_at(self, last)->end;
            latest = max64(latest, row_at(self, last)->last_batch);
        }
        bool is_shared = false;
        for (int64_t place = first; place < last; place++)
            if (row_at(self, place)->last_batch < latest)
                is_shared =
                    self->schedule->cuts[row_at(self, place)->last_batch].shares_with_later = true;
        if (is_shared) sweep_chain(self, first, last);
    }
    return self->shared.is_out_of_memory ? FAIL_HOST_MEMORY("the rows' addresses") : FERRY_OK;
}

ferry_status schedule_find_sharing(schedule *self) {
    finder search = {.schedule = self};
    ferry_status status = find_shared(&search, false);
    /* Rows with gaps may interleave and share nothing, which only their items can show. */
    if (!status && search.shared.count && search.has_gaps) status = find_shared(&search, true);
    free(search.rows.items);
    free(search.sorted);
    self->shared = search.shared.items;
    self->shared_count = search.shared.count;
    return status;
}
