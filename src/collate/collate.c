/* ferry_collate. The items go up packed, as in ferry_upload_all, into an allocation with room to
 * spare. One kernel then writes the padded fields and the extras there. */
#include "array/items.h"
#include "base/error.h"
#include "collate/output.h"

#include <stdlib.h>

static void collate_on_host(const void *job, int64_t first, int64_t last) {
    collate_items(job, first, last);
}

static const kernel collate_kernel = {sizeof(collate_job), COLLATE_GRAIN, collate_on_host,
                                      ON_CUDA(collate_on_cuda)};

typedef struct collation {
    item_list list;
    const ferry_collation *batch;
    output *outputs;
    int64_t output_count;
    ferry_array **arrays; /* each item's packed one, and then one of bytes that holds the outputs */
} collation;

static ferry_status add_output(collation *self, int64_t item, ferry_extra *extra) {
    const ferry_arrangement *own = &self->batch->arrangements[item];
    output *added = &self->outputs[self->output_count];
    *added = (output){self->arrays[item], own, .extra = extra, .item = item};
    if (own->is_shifted && !extra) added->counted = self->arrays[own->counted_item];
    const ferry_status status = output_lay_out(added, &self->list.work);
    self->output_count += added->array != NULL;
    return group_blame(&self->list.group, item, status);
}

static ferry_status lay_out_outputs(collation *self) {
    const ferry_collation *batch = self->batch;
    for (int64_t i = 0; i < batch->count; i++) {
        const ferry_arrangement *own = &batch->arrangements[i];
        if (own->options.layout || own->is_joined || own->is_shifted)
            TRY(add_output(self, i, NULL));
    }
    for (ferry_extra *extra = batch->extras; extra != batch->extras + batch->extra_count; extra++)
        TRY(add_output(self, extra->item, extra));
    return FERRY_OK;
}

static ferry_status lay_out_room(collation *self, ferry_array **room) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < self->output_count; i++)
        bytes = min64(bytes + output_bytes(&self->outputs[i]), SIZE_LIMIT);
    array_spec spec = {.rank = 1, .element = ferry_element_of(FERRY_UINT8), .depth = 1};
    TRY(outline_create(&spec.outline));
    ferry_status status = level_set_fixed(spec.outline->levels, 1, bytes);
    if (!status) status = array_lay_out(room, &self->list.work, &spec, &(ferry_options){0});
    outline_release(spec.outline);
    return status;
}

/* A refresh leaves offsets alone that it knows to be shared. */
static void count_another_sharer(collation *self, const char *offsets) {
    for (int64_t i = 0; i < self->batch->count; i++)
        if (self->arrays[i]->layout.jagged_axes && self->arrays[i]->offsets == offsets)
            self->arrays[i]->offset_sharers++;
}

static ferry_status allocate(collation *self) {
    const int64_t count = self->batch->count;
    TRY(lay_out_outputs(self));
    TRY(lay_out_room(self, &self->arrays[count]));
    TRY(array_allocate(self->arrays, count + 1, &self->list.work, NULL, 0));
    output *const end = self->outputs + self->output_count;
    for (const output *each = self->outputs; each < end; each++)
        if (each->extra && each->array->layout.jagged_axes)
            count_another_sharer(self, each->source->offsets);
    char *next = self->arrays[count]->values;
    for (output *each = self->outputs; each < end; next += output_bytes(each++))
        output_place(each, next);
    return FERRY_OK;
}

static ferry_status launch_outputs(const collation *self) {
    const ferry_work *work = &self->list.work;
    collate_job job;
    for (int64_t next = 0; next < self->output_count;) {
        int64_t items = 0;
        for (int used = 0; used < COLLATED_ARRAYS_A_LAUNCH && next < self->output_count; next++) {
            const int64_t count = output_describe(&self->outputs[next], &job.tasks[used]);
            job.tasks[used].end = items += count;
            used += count > 0;
        }
        if (items) TRY(work_launch(work, &collate_kernel, &job, items, work->stream));
    }
    return FERRY_OK;
}

/* A call that has waited for its stream is prepared as one with no stream is, so that it leaves no
 * kernels there, and needs no second copy of their bytes. */
static ferry_status prepare(collation *self) {
    ferry_work *work = &self->list.work;
    const int waits = work->waits;
    work->waits |= self->batch->waits;
    const ferry_status status = group_prepare(&self->list.group, &self->list.source);
    work->waits = waits;
    for (int64_t i = 0; i < self->batch->count; i++)
        self->arrays[i] = self->list.group.items[i].array;
    return status;
}

static ferry_status run(collation *self) {
    const ferry_work *work = &self->list.work;
    transfer_group *group = &self->list.group;
    const bool is_finished = work->waits || self->batch->waits;
    if (is_finished && !work->waits) TRY(work_wait(work, work->stream));
    ferry_status status = prepare(self);
    if (!status)
        status =
            self->batch->arrangements ? allocate(self) : group_allocate(group, &self->list.source);
    TRY(group_run(group, status));
    if (self->output_count) buffer_expose(self->arrays[0]->memory);
    TRY(launch_outputs(self));
    if (!is_finished) return buffer_mark_ready(self->arrays[0]->memory, work);
    return self->output_count ? work_wait(work, work->stream) : FERRY_OK;
}

static void hand_over(collation *self) {
    const ferry_collation *batch = self->batch;
    for (output *each = self->outputs; each < self->outputs + self->output_count; each++) {
        *(each->extra ? &each->extra->array : &batch->items[each->item].array) = each->array;
        each->array = NULL;
    }
    for (int64_t i = 0; i < batch->count; i++) {
        if (batch->items[i].array) continue;
        batch->items[i].array = self->arrays[i];
        self->arrays[i] = NULL;
    }
}

static ferry_status discard_the_rest(const collation *self, ferry_status status) {
    saved_error failure;
    if (status) error_save(&failure, status);
    for (int64_t i = 0; i < self->output_count; i++) array_discard(self->outputs[i].array);
    for (int64_t i = 0; self->arrays && i <= self->batch->count; i++)
        array_discard(self->arrays[i]);
    free(self->outputs);
    free(self->arrays);
    return status ? error_restore(&failure) : FERRY_OK;
}

ferry_status ferry_collate(const ferry_collation *batch, const ferry_options *options) {
    for (int64_t i = 0; i < batch->count; i++) batch->items[i].array = NULL;
    for (int64_t i = 0; i < batch->extra_count; i++) batch->extras[i].array = NULL;
    collation self;
    TRY(item_list_open(&self.list, ARRAY_UPLOAD, batch->items, batch->count, options));
    if (!batch->count) return item_list_close(&self.list, FERRY_OK);
    self.batch = batch;
    self.output_count = 0;
    self.outputs = malloc((size_t)(batch->count + batch->extra_count) * sizeof *self.outputs);
    self.arrays = calloc((size_t)batch->count + 1, sizeof *self.arrays);
    const ferry_status status =
        self.outputs && self.arrays ? run(&self) : FAIL_HOST_MEMORY("a batch");
    if (!status) hand_over(&self);
    return item_list_close(&self.list, discard_the_rest(&self, status));
}
