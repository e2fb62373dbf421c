#include "fft/chirp.h"

#include "backend/kernel.h"
#include "fft/chirp_rule.h"

/* ---- Which rows ---- */

static int64_t power_of_two_at_least(int64_t value) {
    return power_of_two_at_most(2 * value - 1);
}

static int64_t size_for(fft_kind kind, int64_t length) {
    const int64_t points = inputs_of(kind, length) + outputs_of(kind, length) - 1;
    return power_of_two_at_least(max64(points, CHIRP_LEAST_SIZE));
}

static bool suits_chirp(const row_group *group) {
    return group->rows * group->length < CHIRP_MOST_ELEMENTS;
}

/* Groups rise in length, so those of one size follow each other. Returns how many it marked. */
static int64_t mark_groups(const chirp *self) {
    const grouping *rows = &self->cache->rows;
    row_group *const last = rows->groups + rows->group_count;
    int64_t marked = 0;
    for (row_group *first = rows->groups, *end; first < last; first = end) {
        const int64_t size = size_for(self->kind, first->length);
        int64_t suited = 0;
        for (end = first; end < last && size_for(self->kind, end->length) == size; end++)
            suited += suits_chirp(end);
        if (suited <= self->cache->library->most_plans_a_size) continue;
        for (row_group *each = first; each < end; each++) each->is_chirped = suits_chirp(each);
        marked += suited;
    }
    return marked;
}

static chirp_group *table_in(const chirp *self, const int64_t *tables) {
    return (chirp_group *)(tables + self->cache->rows.chirp_groups_at);
}

ferry_status chirp_choose_groups(const chirp *self) {
    grouping *rows = &self->cache->rows;
    rows->chirp_group_count = mark_groups(self);
    if (!rows->chirp_group_count) return FERRY_OK;
    const int64_t entry_words = sizeof(chirp_group) / sizeof(int64_t);
    rows->chirp_groups_at = rows->table_words;
    TRY(grouping_resize_tables(rows,
                               rows->table_words + (rows->chirp_group_count + 1) * entry_words));
    chirp_group *next = table_in(self, rows->tables);
    int64_t first_row = 0;
    for (const row_group *each = rows->groups; each < rows->groups + rows->group_count; each++) {
        if (!each->is_chirped) continue;
        *next++ = (chirp_group){each->length, each->start, first_row};
        first_row += each->rows;
    }
    *next = (chirp_group){.first_row = first_row};
    return FERRY_OK;
}

/* ---- Passes ---- */

typedef struct pass {
    int64_t size;
    int64_t first_row, rows;
    int64_t first_group, group_count;
} pass;

static int64_t number_bytes(const chirp *self) {
    return self->is_double ? sizeof(pair) : sizeof(float_pair);
}

/* Moves on from a pass, or from one of zeros. Returns false after the last. */
static bool next_pass(const chirp *self, pass *at) {
    const int64_t count = self->cache->rows.chirp_group_count;
    if (!count) return false;
    const chirp_group *groups = table_in(self, self->cache->rows.tables);
    at->first_row += at->rows;
    if (at->first_row == groups[count].first_row) return false;
    at->first_group = group_of_row(groups, count, at->first_row);
    at->size = size_for(self->kind, groups[at->first_group].length);
    const int64_t most_rows = max64(CHIRP_PASS_BYTES / (at->size * number_bytes(self)), 1);
    int64_t end = at->first_group + 1;
    while (end < count && groups[end].first_row - at->first_row < most_rows &&
           size_for(self->kind, groups[end].length) == at->size)
        end++;
    at->group_count = end - at->first_group;
    at->rows = min64(groups[end].first_row - at->first_row, most_rows);
    return true;
}

/* A plan may be for one count of transforms alone, so few counts are used. The transforms that this
 * adds work on leftovers, and nothing reads their results. */
static fft_batch batch_of(const chirp *self, const pass *at, int64_t count, char *numbers) {
    return (fft_batch){.key = {.sizes = {at->size},
                               .to_pitch = at->size,
                               .from_pitch = at->size,
                               .dimensions = 1,
                               .is_double = self->is_double,
                               .is_in_place = true,
                               .kind = COMPLEX_FORWARD},
                       .count = power_of_two_at_least(count),
                       .to = numbers,
                       .from = numbers};
}

static ferry_status plan_batch(const chirp *self, fft_batch batch, int64_t *bytes,
                               int64_t *work_bytes) {
    *bytes = max64(*bytes, batch.count * batch.key.sizes[0] * number_bytes(self));
    return cache_prepare(self->cache, &batch, self->work, work_bytes);
}

ferry_status chirp_plan(chirp *self, int64_t *work_bytes) {
    for (pass at = {0}; next_pass(self, &at);) {
        TRY(plan_batch(self, batch_of(self, &at, at.rows, NULL), &self->signal_bytes, work_bytes));
        TRY(plan_batch(self, batch_of(self, &at, at.group_count, NULL), &self->filter_bytes,
                       work_bytes));
    }
    return FERRY_OK;
}

static void chirp_on_host(const void *argument, int64_t first, int64_t last) {
    const chirp_job *job = argument;
    for (int64_t item = first; item < last; item++)
        chirp_item(job, job->step, job->is_double, item);
}

static ferry_status queue_step(const chirp *self, chirp_job job, chirp_step step) {
    static const kernel chirp_kernel = {sizeof job, ELEMENTS_PER_TASK / ITEM_POINTS, chirp_on_host,
                                        ON_CUDA(chirp_on_cuda)};
    job.step = step;
    const int64_t count = job.rows + (step == CHIRP_SPREAD ? job.group_count : 0);
    return ferry_queue_kernel(self->work, &chirp_kernel, &job,
                              count << (job.size_shift - ITEM_SHIFT));
}

static ferry_status queue_pass(const chirp *self, const pass *at, chirp_job job, char *work_area) {
    fft_batch signals = batch_of(self, at, at->rows, job.signals);
    fft_batch filters = batch_of(self, at, at->group_count, job.filters);
    TRY(queue_step(self, job, CHIRP_SPREAD));
    TRY(cache_execute(self->cache, &filters, self->work, work_area));
    TRY(cache_execute(self->cache, &signals, self->work, work_area));
    TRY(queue_step(self, job, CHIRP_MULTIPLY));
    TRY(cache_execute(self->cache, &signals, self->work, work_area));
    return queue_step(self, job, CHIRP_COLLECT);
}

ferry_status chirp_queue(const chirp *self, char *stage, const int64_t *tables, char *buffers,
                         char *work_area) {
    for (pass at = {0}; next_pass(self, &at);) {
        const chirp_job job = {.kind = self->kind,
                               .is_double = self->is_double,
                               .size_shift = __builtin_ctzll((uint64_t)at.size),
                               .groups = table_in(self, tables) + at.first_group,
                               .group_count = at.group_count,
                               .first_row = at.first_row,
                               .rows = at.rows,
                               .stage = stage,
                               .signals = buffers,
                               .filters = buffers + self->signal_bytes};
        TRY(queue_pass(self, &at, job, work_area));
    }
    return FERRY_OK;
}
