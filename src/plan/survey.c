/* Looks at where a plan's rows lie, without reading an element. */
#include "base/error.h"
#include "base/sort.h"
#include "plan/cursor.h"

#include <stdlib.h>

enum { SURVEY_SPANS = 256, SURVEY_PARTS = 128 };

/* The addresses that some consecutive rows cover, and how each lies against the one before. */
typedef struct coverage {
    uintptr_t first_low, first_high, last_low, last_high;
    bool any, adjacent, rising, falling;
} coverage;

static int64_t leaf_step(const plan *self) {
    return self->form.axes[self->leaf].step_bytes;
}

FOLDED coverage coverage_of_row(span row, int64_t item_bytes, int64_t step) {
    uintptr_t low = (uintptr_t)row.first, high = low + (uintptr_t)row.bytes;
    bool adjacent = step == item_bytes || row.bytes == item_bytes;
    if (!adjacent) {
        int64_t reach = (row.bytes / item_bytes - 1) * step;
        high = low + (uintptr_t)(max64(reach, 0) + item_bytes);
        low += (uintptr_t)min64(reach, 0);
    }
    bool apart = adjacent || abs64(step) >= item_bytes;
    return (coverage){low, high, low, high, true, adjacent, apart, apart};
}

FOLDED coverage joined(coverage a, coverage b) {
    if (!a.any || !b.any) return a.any ? a : b;
    a.adjacent &= b.adjacent & (b.first_low == a.last_high);
    a.rising &= b.rising & (b.first_low >= a.last_high);
    a.falling &= b.falling & (b.first_high <= a.last_low);
    a.last_low = b.last_low;
    a.last_high = b.last_high;
    return a;
}

/* Calls `visit` with the spans of leaf rows `first` to `last`. */
static ferry_status visit_rows(const plan *self, int64_t first, int64_t last,
                               void (*visit)(const plan *, const span *, int, void *), void *user) {
    cursor walk;
    TRY(cursor_seek(&walk, self, self->leaf, first));
    while (walk.row < last) {
        span spans[SURVEY_SPANS];
        span_list list = {spans, spans + SURVEY_SPANS, INT64_MAX};
        TRY(cursor_list_spans(&walk, &list, last));
        visit(self, spans, (int)(list.next - spans), user);
    }
    return FERRY_OK;
}

static void extend_coverage(const plan *self, const span *spans, int count, void *user) {
    const int64_t item_bytes = self->item_bytes, step = leaf_step(self);
    coverage covered = *(coverage *)user;
    /* Once the rows are out of order there is nothing more to learn. */
    if (covered.any && !covered.rising && !covered.falling) return;
    for (int i = 0; i < count; i++)
        covered = joined(covered, coverage_of_row(spans[i], item_bytes, step));
    *(coverage *)user = covered;
}

typedef struct surveying {
    const plan *plan;
    int64_t part_rows;
    coverage parts[SURVEY_PARTS];
    first_error error;
} surveying;

static void survey_parts(void *user, int64_t first, int64_t last) {
    surveying *work = user;
    const int64_t rows = work->plan->outline->levels[work->plan->leaf].rows;
    for (int64_t part = first; part < last; part++) {
        coverage covered = {0};
        int64_t row = part * work->part_rows;
        first_error_offer(&work->error, part,
                          visit_rows(work->plan, row, min64(row + work->part_rows, rows),
                                     extend_coverage, &covered));
        work->parts[part] = covered;
    }
}

ferry_status plan_survey(survey *found, const plan *self, const workers *pool) {
    *found = (survey){.in_sequence = true};
    if (!self->bytes) return FERRY_OK;
    const int64_t rows = self->outline->levels[self->leaf].rows;
    surveying work;
    work.plan = self;
    work.part_rows = max64(SURVEY_GRAIN, divide_up(rows, SURVEY_PARTS));
    const int64_t parts = divide_up(rows, work.part_rows);
    first_error_start(&work.error);
    workers_for(pool, parts, 1, survey_parts, &work);
    TRY(first_error_finish(&work.error));

    coverage all = {0};
    for (int64_t part = 0; part < parts; part++) all = joined(all, work.parts[part]);
    *found = (survey){all.adjacent ? (char *)all.first_low : NULL, all.rising || all.falling,
                      all.rising ? all.first_low : all.last_low,
                      all.rising ? all.last_high : all.first_high};
    return FERRY_OK;
}

typedef struct checking {
    const plan *plan;
    first_error error;
} checking;

static void check_rows(void *user, int64_t first, int64_t last) {
    checking *work = user;
    cursor walk;
    ferry_status status = cursor_seek(&walk, work->plan, work->plan->leaf, first);
    first_error_offer(&work->error, first, status ? status : cursor_check_rows(&walk, last));
}

ferry_status plan_check_rows(const plan *self, const workers *pool) {
    if (!self->bytes || length_proves_row(&self->form.axes[self->leaf].rule)) return FERRY_OK;
    checking work;
    work.plan = self;
    first_error_start(&work.error);
    workers_for(pool, self->outline->levels[self->leaf].rows, SURVEY_GRAIN, check_rows, &work);
    return first_error_finish(&work.error);
}

static uintptr_t address_of_byte(const plan *self, int64_t offset) {
    cursor walk;
    int64_t within;
    if (cursor_seek_byte(&walk, self, offset, &within)) return 0;
    return (uintptr_t)cursor_first_entry(&walk) + (uintptr_t)within;
}

bool plan_may_be_block(const plan *self) {
    return self->bytes && address_of_byte(self, self->bytes - 1) - address_of_byte(self, 0) ==
                              (uintptr_t)self->bytes - 1;
}

typedef struct range_walk {
    bool by_item;
    range_visitor *visit;
    void *user;
} range_walk;

static void visit_spans(const plan *self, const span *spans, int count, void *user) {
    const range_walk *walk = user;
    const int64_t size = self->item_bytes, step = leaf_step(self);
    for (const span *row = spans; row < spans + count; row++) {
        const coverage whole = coverage_of_row(*row, size, step);
        if (whole.adjacent || !walk->by_item) {
            walk->visit(walk->user, whole.first_low, whole.first_high);
            continue;
        }
        for (int64_t i = 0; i < row->bytes / size; i++) {
            const uintptr_t item = (uintptr_t)address_plus(row->first, i * step);
            walk->visit(walk->user, item, item + (uintptr_t)size);
        }
    }
}

ferry_status plan_visit_ranges(const plan *self, bool by_item, range_visitor *visit, void *user) {
    if (!self->bytes) return FERRY_OK;
    return visit_rows(self, 0, self->outline->levels[self->leaf].rows, visit_spans,
                      &(range_walk){by_item, visit, user});
}

/* Writes an item whose key is the range's start, and whose value is its end. */
static void list_range(void *user, uintptr_t first, uintptr_t end) {
    sort_item **next = user;
    *(*next)++ = (sort_item){first, end};
}

ferry_status plan_find_overlap(bool *overlaps, const plan *self, const workers *pool) {
    const level *leaf = &self->outline->levels[self->leaf];
    const int64_t most = min64(leaf->rows, leaf->total);
    sort_item *memory = malloc((size_t)most * 2 * sizeof *memory);
    if (!memory) return FAIL_HOST_MEMORY("the rows' addresses");
    sort_item *sorted = memory + most;
    sort_item *end = memory;
    ferry_status status = plan_visit_ranges(self, false, list_range, &end);
    if (!status) status = sort_array(sorted, memory, end - memory, pool);
    *overlaps = plan_is_strided(self) && abs64(leaf_step(self)) < self->item_bytes;
    for (int64_t i = 1; !status && i < end - memory; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): the sort wrote it */
        *overlaps |= sorted[i].key < sorted[i - 1].value;
    free(memory);
    return status;
}
