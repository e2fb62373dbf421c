/* The way through a transform. The library works directly on a side whose rows are evenly spaced.
 * Any other side is gathered into a stage in scratch memory, or scattered from it. */
#include "fft/cache.h"

typedef struct route {
    const transform *job;
    const ferry_work *work;
    fft_cache *cache;
    int64_t to_pitch, from_pitch; /* in elements; 0 for a side that is staged */
    bool is_jagged;
    row_group all_rows; /* the one group, unless jagged */
    const row_group *groups;
    int64_t group_count, stage_bytes;
    char *stage, *work_area;
    const int64_t *row_starts; /* on the device */
} route;

static int last_axis(const side *data) {
    return data->shape.rank - 1;
}

static int64_t row_length(const side *data) {
    return data->shape.axes[last_axis(data)].extent;
}

/* Elements from each row to the next, or 0 if the library cannot reach the rows that way. */
static int64_t pitch_of(const side *data) {
    const ferry_shape *shape = &data->shape;
    const int last = last_axis(data);
    if ((uintptr_t)shape->values % (side_is_double(data) ? 16 : 8)) return 0;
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
static bool must_copy_input(route *self) {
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

static ferry_status choose_route(route *self) {
    const side *logical = logical_side(self->job);
    self->is_jagged = lengths_vary(logical, last_axis(logical));
    if (self->is_jagged) {
        grouping *rows = &self->cache->rows;
        TRY(grouping_sort(rows, logical));
        self->groups = rows->groups;
        self->group_count = rows->group_count;
        self->stage_bytes = rows->stage_bytes;
        return FERRY_OK;
    }
    self->all_rows = (row_group){row_length(logical), rows_in(logical, last_axis(logical)), 0};
    self->groups = &self->all_rows;
    self->group_count = 1;
    self->to_pitch = pitch_of(&self->job->to);
    self->from_pitch = pitch_of(&self->job->from);
    if (self->from_pitch && must_copy_input(self)) self->from_pitch = 0;
    if (!self->to_pitch || !self->from_pitch)
        self->stage_bytes = self->all_rows.rows * staged_row_bytes(logical, row_length(logical));
    return FERRY_OK;
}

/* Where the library finds one side of a group, given its own pitch or 0. */
static char *place_side(const route *self, int64_t *pitch, const side *data,
                        const row_group *group) {
    if (*pitch) return data->shape.values;
    *pitch = staged_row_bytes(logical_side(self->job), group->length) / data->shape.element_size;
    return address_plus(self->stage, group->start_bytes);
}

static fft_kind kind_of(const transform *job) {
    if (job->flags & FERRY_INVERSE) return side_is_real(&job->to) ? REAL_INVERSE : COMPLEX_INVERSE;
    return side_is_real(&job->from) ? REAL_FORWARD : COMPLEX_FORWARD;
}

static fft_batch batch_of(const route *self, const row_group *group) {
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

/* Makes every plan before anything is written. The stage has no address yet, but NULL is aligned
 * as it will be, and so gives the same plans. */
static ferry_status plan_groups(const route *self, int64_t *work_bytes) {
    *work_bytes = 0;
    for (int64_t i = 0; i < self->group_count; i++) {
        fft_batch batch = batch_of(self, &self->groups[i]);
        fft_plan plan;
        TRY(cache_plan(self->cache, &plan, &batch));
        *work_bytes = max64(*work_bytes, plan.work_bytes);
    }
    return FERRY_OK;
}

static ferry_status execute_groups(const route *self) {
    for (int64_t i = 0; i < self->group_count; i++) {
        fft_batch batch = batch_of(self, &self->groups[i]);
        fft_plan plan;
        TRY(cache_plan(self->cache, &plan, &batch));
        TRY(self->cache->library->execute(self->work, plan, &batch, self->work_area));
    }
    return FERRY_OK;
}

/* The pass on one side: to or from the stage, or over a direct side just to scale it. */
static ferry_status pass(const route *self, const side *data, int64_t pitch, double factor) {
    if (pitch && factor == 1) return FERRY_OK;
    const bool gathers = data == &self->job->from;
    char *rows = place_side(self, &pitch, data, &self->all_rows), *values = data->shape.values;
    if (!self->is_jagged && data->shape.packed && pitch == row_length(data)) {
        const scale_job job = {gathers ? rows : values, gathers ? values : rows, factor,
                               side_is_double(data)};
        return self->cache->library->scale(self->work, &job,
                                           data->shape.count * (side_is_real(data) ? 1 : 2));
    }
    const move_job job = {.array = data->shape,
                          .rows = rows,
                          .row_starts = self->row_starts,
                          .pitch_bytes = pitch * data->shape.element_size,
                          .factor = factor,
                          .is_double = side_is_double(data),
                          .gathers = gathers};
    return self->cache->library->move(self->work, &job);
}

/* 0 for jagged rows, as a move_job has it. */
static double factor_of(const route *self) {
    const transform *job = self->job;
    if (!(job->flags & FERRY_INVERSE) || job->flags & FERRY_UNNORMALIZED) return 1;
    if (self->is_jagged) return 0;
    double points = 1;
    for (int i = 0; i < job->dimensions; i++)
        points *= (double)job->to.shape.axes[last_axis(&job->to) - i].extent;
    return 1 / points;
}

static ferry_status follow_route(const route *self) {
    const transform *job = self->job;
    /* The scaling joins a pass that is made anyway. Failing that it takes a complex side, which has
     * no padding. */
    const bool scales_first = self->to_pitch && (!self->from_pitch || side_is_real(&job->to));
    TRY(pass(self, &job->from, self->from_pitch, scales_first ? factor_of(self) : 1));
    TRY(execute_groups(self));
    return pass(self, &job->to, self->to_pitch, scales_first ? 1 : factor_of(self));
}

static ferry_status run_route(route *self) {
    const fft_library *library = self->cache->library;
    int64_t work_bytes;
    TRY(choose_route(self));
    TRY(plan_groups(self, &work_bytes));
    const int64_t rows = rows_in(&self->job->from, last_axis(&self->job->from));
    const int64_t starts_bytes = self->is_jagged ? rows * (int64_t)sizeof(int64_t) : 0;
    const int64_t starts_at = round_up(self->stage_bytes, SCRATCH_ALIGNMENT);
    const int64_t work_at = starts_at + round_up(starts_bytes, SCRATCH_ALIGNMENT);
    if (!work_at && !work_bytes) return follow_route(self);

    TRY(library->borrow(self->work, &self->cache->scratch, &self->stage, work_at + work_bytes));
    self->work_area = self->stage + work_at;
    ferry_status status = FERRY_OK;
    if (self->is_jagged) {
        self->row_starts = (const int64_t *)(self->stage + starts_at);
        status = library->send(self->work, self->stage + starts_at, self->cache->rows.row_starts,
                               starts_bytes);
    }
    if (!status) status = follow_route(self);
    library->give_back(self->work, &self->cache->scratch, self->stage);
    return status;
}

ferry_status transform_run(const transform *self, const ferry_work *work) {
    route way = {.job = self, .work = work};
    TRY(cache_enter(&way.cache, work));
    const ferry_status status = self->from.shape.count ? run_route(&way) : FERRY_OK;
    cache_leave(way.cache);
    return status;
}
