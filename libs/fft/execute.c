/* Runs a transform. cuFFT and FFTW work directly on a side whose rows are evenly spaced. Any other
 * side is "staged": copied into evenly spaced rows in scratch memory, or out of them.
 *
 *     input --copy?--> stage --transform--> stage --copy?--> result
 *
 * Scratch memory holds the stage, then the tables that place jagged rows in it, then the buffers of
 * any chirp transforms, then the library's work area. Everything is planned and borrowed before
 * anything is written. */
#include "fft/chirp.h"

typedef struct execution {
    const transform *job;
    const ferry_work *work;
    fft_cache *cache;
    int64_t to_pitch, from_pitch; /* in elements; 0 for a side that is staged */
    const grouping *jagged;       /* NULL if all rows have one length */
    row_group all_rows;           /* the one group of such rows */
    const row_group *groups;
    int64_t group_count;
    int64_t stage_size; /* in complex numbers */
    chirp chirped;      /* the jagged rows that have no plan of their own */
    ferry_scratch *scratch;
    char *stage, *chirp_buffers, *work_area;
    const int64_t *tables; /* the grouping's, on the device */
} execution;

static int64_t real_bytes(const side *data) {
    return side_is_double(data) ? sizeof(double) : sizeof(float);
}

static int64_t row_length(const side *data) {
    return data->shape.axes[last_axis(data)].extent;
}

/* Elements from each row to the next, or 0 if the library cannot reach the rows that way. */
static int64_t pitch_of(const side *data) {
    const ferry_shape *shape = &data->shape;
    const int last = last_axis(data);
    if ((uintptr_t)shape->values % (uintptr_t)(2 * real_bytes(data))) return 0;
    if (shape->packed) return row_length(data);
    if (shape->starts_axis >= 0 || shape->axes[last].stride != 1) return 0;
    int64_t pitch = 0, rows = 1;
    for (int axis = last - 1; axis >= 0; axis--) {
        const ferry_shape_axis own = shape->axes[axis];
        if (own.extent == 1) continue;
        if (rows == 1) pitch = own.stride;
        if (own.stride != pitch * rows) return 0;
        rows *= own.extent;
    }
    if (rows == 1) return row_length(data);
    return rows == rows_in(data, last) && pitch >= row_length(data) ? pitch : 0;
}

static uintptr_t end_of(const side *data, int64_t pitch) {
    const int64_t elements = (rows_in(data, last_axis(data)) - 1) * pitch + row_length(data);
    return (uintptr_t)address_plus(data->shape.values, elements * data->shape.element_size);
}

/* Whether the library would harm input that it was given directly, or trip over its own output. */
static bool must_copy_input(execution *self) {
    const side *to = &self->job->to, *from = &self->job->from;
    const bool destroys_input = side_is_real(to);
    if (!self->to_pitch) return destroys_input;
    if (to->shape.values != from->shape.values)
        return destroys_input || ((uintptr_t)to->shape.values < end_of(from, self->from_pitch) &&
                                  (uintptr_t)from->shape.values < end_of(to, self->to_pitch));
    if (rows_in(from, last_axis(from)) == 1) {
        if (side_is_real(from)) self->from_pitch = 2 * self->to_pitch;
        if (side_is_real(to)) self->to_pitch = 2 * self->from_pitch;
    }
    return self->to_pitch * to->shape.element_size != self->from_pitch * from->shape.element_size;
}

static fft_kind kind_of(const transform *job) {
    if (job->flags & FERRY_INVERSE) return side_is_real(&job->to) ? REAL_INVERSE : COMPLEX_INVERSE;
    return side_is_real(&job->from) ? REAL_FORWARD : COMPLEX_FORWARD;
}

static ferry_status choose_staging(execution *self) {
    const side *logical = logical_side(self->job);
    if (lengths_vary(logical, last_axis(logical))) {
        TRY(grouping_sort(&self->cache->rows, logical));
        self->jagged = &self->cache->rows;
        self->groups = self->jagged->groups;
        self->group_count = self->jagged->group_count;
        self->stage_size = self->jagged->stage_size;
        self->chirped = (chirp){.work = self->work,
                                .cache = self->cache,
                                .kind = kind_of(self->job),
                                .is_double = side_is_double(logical)};
        return chirp_choose_groups(&self->chirped);
    }
    self->all_rows =
        (row_group){.length = row_length(logical), .rows = rows_in(logical, last_axis(logical))};
    self->groups = &self->all_rows;
    self->group_count = 1;
    self->to_pitch = pitch_of(&self->job->to);
    self->from_pitch = pitch_of(&self->job->from);
    if (self->from_pitch && must_copy_input(self)) self->from_pitch = 0;
    if (!self->to_pitch || !self->from_pitch)
        self->stage_size = self->all_rows.rows * staged_row_size(logical, row_length(logical));
    return FERRY_OK;
}

/* Where the library finds one side of a group. `*pitch` is that side's own, or 0, and becomes the
 * one that the library must use. */
static char *place_side(const execution *self, int64_t *pitch, const side *data,
                        const row_group *group) {
    if (*pitch) return data->shape.values;
    *pitch = staged_row_size(logical_side(self->job), group->length) * (side_is_real(data) ? 2 : 1);
    return address_plus(self->stage, group->start * 2 * real_bytes(data));
}

static fft_batch batch_of(const execution *self, const row_group *group) {
    const transform *job = self->job;
    const ferry_shape *shape = &job->from.shape;
    fft_batch batch = {.key = {.to_pitch = self->to_pitch,
                               .from_pitch = self->from_pitch,
                               .is_double = side_is_double(&job->from),
                               .kind = kind_of(job)},
                       .count = group->rows};
    plan_key *key = &batch.key;
    for (int axis = shape->rank - job->dimensions; axis < shape->rank - 1; axis++) {
        const int64_t size = shape->axes[axis].extent;
        if (size > 1) key->sizes[key->dimensions++] = size;
        batch.count /= size;
    }
    key->sizes[key->dimensions++] = group->length;
    batch.to = place_side(self, &key->to_pitch, &job->to, group);
    batch.from = place_side(self, &key->from_pitch, &job->from, group);
    key->is_in_place = batch.to == batch.from;
    return batch;
}

/* The stage has no address yet, but NULL is aligned as it will be, and so gives the same plans. */
static ferry_status plan_groups(execution *self, int64_t *work_bytes) {
    *work_bytes = 0;
    for (int64_t i = 0; i < self->group_count; i++) {
        if (self->groups[i].is_chirped) continue;
        fft_batch batch = batch_of(self, &self->groups[i]);
        TRY(cache_prepare(self->cache, &batch, self->work, work_bytes));
    }
    return self->jagged ? chirp_plan(&self->chirped, work_bytes) : FERRY_OK;
}

static ferry_status execute_groups(const execution *self) {
    for (int64_t i = 0; i < self->group_count; i++) {
        if (self->groups[i].is_chirped) continue;
        fft_batch batch = batch_of(self, &self->groups[i]);
        TRY(cache_execute(self->cache, &batch, self->work, self->work_area));
    }
    if (!self->jagged) return FERRY_OK;
    return chirp_queue(&self->chirped, self->stage, self->tables, self->chirp_buffers,
                       self->work_area);
}

/* Rows of one length, `pitch` elements apart. Any axes beyond two have a single entry. */
static ferry_shape even_rows(void *first, int rank, int64_t element_size, int64_t rows,
                             int64_t length, int64_t pitch) {
    ferry_shape shape = {.values = first,
                         .count = rows * length,
                         .element_size = element_size,
                         .rank = rank,
                         .starts_axis = -1,
                         .packed = rows == 1 || pitch == length};
    for (int axis = 0; axis < rank - 2; axis++)
        shape.axes[axis] = (ferry_shape_axis){.extent = 1, .total = 1};
    if (rank > 1)
        shape.axes[rank - 2] = (ferry_shape_axis){.extent = rows, .total = rows, .stride = pitch};
    shape.axes[rank - 1] = (ferry_shape_axis){.extent = length, .total = shape.count, .stride = 1};
    return shape;
}

/* The rows of a side as they lie in the stage. */
static ferry_shape staged_shape(const execution *self, const side *data) {
    const int last = last_axis(data);
    int64_t pitch = 0;
    char *stage = place_side(self, &pitch, data, &self->all_rows);
    ferry_shape shape = even_rows(stage, last + 1, data->shape.element_size, rows_in(data, last),
                                  row_length(data), pitch);
    if (!self->jagged) return shape;
    shape.count = data->shape.count;
    shape.packed = 0;
    shape.starts = self->tables + (side_is_real(data) ? self->jagged->real_starts_at : 0);
    shape.starts_axis = last;
    shape.axes[last] = data->shape.axes[last];
    shape.axes[last].stride = 1;
    return shape;
}

/* A complex side as rows of reals: its own with this pitch, or with 0 those in the stage. */
static ferry_shape as_reals(const execution *self, const side *data, int64_t pitch) {
    char *first = place_side(self, &pitch, data, &self->all_rows);
    return even_rows(first, 2, real_bytes(data), self->all_rows.rows, 2 * row_length(data),
                     2 * pitch);
}

static bool is_normalized(const transform *job) {
    return job->flags & FERRY_INVERSE && !(job->flags & FERRY_UNNORMALIZED);
}

static double factor_of(const transform *job) {
    double points = 1;
    for (int i = 0; is_normalized(job) && i < job->dimensions; i++)
        points *= (double)job->to.shape.axes[last_axis(&job->to) - i].extent;
    return 1 / points;
}

/* Each group has its own factor, so the stage is scaled as an array whose rows are the groups. */
static ferry_status normalize_groups(const execution *self) {
    const int64_t *offsets = self->tables + self->jagged->group_offsets_at;
    ferry_shape groups = even_rows(self->stage, 2, real_bytes(&self->job->from), self->group_count,
                                   2 * self->stage_size, 0);
    groups.count = groups.axes[1].total = 2 * self->stage_size;
    groups.packed = groups.starts_axis = 1;
    groups.starts = groups.axes[1].offsets = offsets;
    return ferry_queue_scale(self->work, &groups, &groups, 0,
                             self->tables + self->jagged->group_factors_at);
}

/* Divides a complex side by the number of points, where the library finds it. */
static ferry_status normalize(const execution *self, const side *data, int64_t pitch) {
    if (!is_normalized(self->job)) return FERRY_OK;
    if (self->jagged) return normalize_groups(self);
    const ferry_shape reals = as_reals(self, data, pitch);
    return ferry_queue_scale(self->work, &reals, &reals, factor_of(self->job), NULL);
}

/* Copies the input to the stage and normalises it, in one pass if its rows are evenly spaced. */
static ferry_status stage_input(const execution *self) {
    const side *input = &self->job->from;
    const int64_t pitch = self->jagged || side_is_real(input) ? 0 : pitch_of(input);
    if (pitch) {
        const ferry_shape to = as_reals(self, input, 0), from = as_reals(self, input, pitch);
        return ferry_queue_scale(self->work, &to, &from, factor_of(self->job), NULL);
    }
    const ferry_shape staged = staged_shape(self, input);
    TRY(ferry_queue_copy(self->work, &staged, &input->shape));
    return normalize(self, input, 0);
}

/* Only a complex side is normalised, as a real one has padding. That is the input if it may be
 * changed: when it is staged, and in a real inverse that is not, which is then in place. */
static ferry_status queue_all(const execution *self) {
    const side *input = &self->job->from, *result = &self->job->to;
    if (!self->from_pitch)
        TRY(stage_input(self));
    else if (side_is_real(result))
        TRY(normalize(self, input, self->from_pitch));
    TRY(execute_groups(self));
    if (self->from_pitch && !side_is_real(result)) TRY(normalize(self, result, self->to_pitch));
    if (self->to_pitch) return FERRY_OK;
    const ferry_shape staged = staged_shape(self, result);
    return ferry_queue_copy(self->work, &result->shape, &staged);
}

static ferry_status borrow_scratch(execution *self, int64_t work_bytes) {
    const int64_t table_bytes =
        self->jagged ? self->jagged->table_words * (int64_t)sizeof(int64_t) : 0;
    const int64_t tables_at =
        round_up(self->stage_size * 2 * real_bytes(&self->job->from), DEVICE_ALIGNMENT);
    const int64_t buffers_at = tables_at + round_up(table_bytes, DEVICE_ALIGNMENT);
    const int64_t work_at = buffers_at + self->chirped.signal_bytes + self->chirped.filter_bytes;
    if (!work_at && !work_bytes) return FERRY_OK;
    TRY(ferry_scratch_borrow(&self->scratch, &self->stage, self->work, work_at + work_bytes));
    self->chirp_buffers = self->stage + buffers_at;
    self->work_area = self->stage + work_at;
    if (!self->jagged) return FERRY_OK;
    char *tables = self->stage + tables_at;
    TRY(ferry_scratch_send(&tables, self->work, self->jagged->tables, table_bytes));
    self->tables = (const int64_t *)tables;
    return FERRY_OK;
}

static ferry_status prepare(execution *self) {
    int64_t work_bytes;
    TRY(choose_staging(self));
    TRY(plan_groups(self, &work_bytes));
    return borrow_scratch(self, work_bytes);
}

static ferry_status execute(execution *self) {
    const bool has_values = self->job->from.shape.count;
    if (has_values) TRY(prepare(self));
    TRY(transform_note_origin(self->job));
    return has_values ? queue_all(self) : FERRY_OK;
}

ferry_status transform_run(const transform *self, const ferry_work *work) {
    execution run = {.job = self, .work = work};
    TRY(cache_enter(&run.cache, work));
    const ferry_status status = execute(&run);
    /* Returning the scratch may wait for the device, so the cache is unlocked first. */
    return ferry_scratch_return(run.scratch, work, cache_leave(run.cache, work, status));
}
