#include "array/index.h"

#include "array/guards.h"
#include "backend/rules/fill.h"
#include "backend/rules/scan.h"
#include "backend/rules/table.h"
#include "base/error.h"

#include <stdlib.h>

static int64_t record_count(const level *lengths) {
    return max64(1, divide_up(lengths->rows, rows_per_record(lengths->width)));
}

static int64_t records_bytes(const level *lengths) {
    return record_count(lengths) * RECORD_HEAD_BYTES + lengths->rows * lengths->width;
}

static ferry_status write_records(void *host, const host_range *range) {
    const level *lengths = ((const lengths_feed *)host)->lengths;
    for (int64_t at = 0; at < range->bytes; at += RECORD_BYTES) {
        const int64_t row = (range->offset + at) / RECORD_BYTES * rows_per_record(lengths->width);
        STORE_AS(int64_t, range->buffer + at, level_offset(lengths, row));
        memcpy(range->buffer + at + RECORD_HEAD_BYTES, lengths->lengths + row * lengths->width,
               (size_t)(min64(RECORD_BYTES, range->bytes - at) - RECORD_HEAD_BYTES));
    }
    return FERRY_OK;
}

static scan_job scan_of(const lengths_feed *feed, const char *records, int64_t offset) {
    return (scan_job){
        records,       offset / RECORD_BYTES, feed->lengths->rows, feed->lengths->width,
        feed->offsets, feed->offsets32};
}

static ferry_status scan_records(void *user, int64_t offset, int64_t bytes, char *staged,
                                 queue *in) {
    const scan_job job = scan_of(user, staged, offset);
    return work_launch(((const lengths_feed *)user)->work, &scan_kernel, &job,
                       divide_up(bytes, RECORD_BYTES), in);
}

static void *part_at(char *index, int64_t at) {
    return at < 0 ? NULL : index + at;
}

static void set_feed(lengths_feed *feed, const ferry_work *work, const level *lengths,
                     void *offsets, void *offsets32) {
    feed->work = work;
    feed->lengths = lengths;
    feed->offsets = offsets;
    feed->offsets32 = offsets32;
}

/* One feed for each array of running sums in an index. With NULL `offsets`, those are left out. */
static int list_feeds(index_builder *builder, char *offsets, char *index) {
    const ferry_array *array = builder->array;
    const layout *stored = &array->layout;
    int count = 0;
    for (int axis = 1; offsets && axis < stored->rank; axis++)
        if (stored->offsets_at[axis] >= 0)
            set_feed(&builder->feeds[count++], builder->work, &array->outline->levels[axis],
                     part_at(offsets, stored->offsets_at[axis]),
                     part_at(offsets, stored->offsets32_at[axis]));
    if (stored->starts_at >= 0)
        set_feed(&builder->feeds[count++], builder->work, &array->starts,
                 part_at(index, stored->starts_at), NULL);
    return count;
}

/* The job that builds a table in an index at `index`, whose offsets `shape` reads. */
static table_job table_of(const ferry_array *array, const ferry_shape *shape, char *index,
                          int axis) {
    const layout *stored = &array->layout;
    table_job job = {*shape, axis, axis == stored->depth - 2,
                     part_at(index, stored->tables_at[axis]), 0};
    if (job.points_at_values)
        job.target = (uintptr_t)array->values - (uintptr_t)layout_bias(stored, axis + 1);
    else
        job.target = (uintptr_t)(array->index + stored->tables_at[axis + 1]) -
                     (uintptr_t)stored->lower[axis + 1] * sizeof(void *);
    return job;
}

ferry_status index_build_tables(const index_builder *builder, queue *in) {
    const ferry_array *array = builder->array;
    const layout *stored = &array->layout;
    for (int axis = 0; axis < stored->depth - 1; axis++) {
        const table_job job = table_of(array, &builder->shape, array->index, axis);
        TRY(work_launch(builder->work, &table_kernel, &job, builder->shape.axes[axis].total, in));
    }
    if (stored->counts_at < 0) return FERRY_OK;
    return fill_memory(builder->work, array->index + stored->counts_at,
                       stored->rooms[0] * (int64_t)sizeof(int64_t), "", 1, in);
}

/* The same rules as on the device, writing to the image. */
static void build_on_host(index_builder *builder) {
    const ferry_array *array = builder->array;
    const layout *stored = &array->layout;
    const int feeds = list_feeds(builder, builder->image, builder->image);
    for (lengths_feed *feed = builder->feeds; feed < builder->feeds + feeds; feed++) {
        const int64_t bytes = records_bytes(feed->lengths);
        for (int64_t at = 0; at < bytes; at += RECORD_BYTES) {
            char record[RECORD_BYTES];
            write_records(
                feed, &(host_range){at, min64(RECORD_BYTES, bytes - at), record, UPLOAD, false});
            const scan_job job = scan_of(feed, record, at);
            scan_kernel.on_host(&job, 0, 1);
        }
    }
    const ferry_shape shape =
        layout_shape(stored, array->outline, builder->image, builder->image, array->values);
    for (int axis = 0; axis < stored->depth - 1; axis++) {
        const table_job job = table_of(array, &shape, builder->image, axis);
        table_kernel.on_host(&job, 0, shape.axes[axis].total);
    }
}

static void send_image(index_builder *builder, int64_t first, int64_t end, char *index) {
    if (end > first)
        builder->feeds[builder->segment_count++].sent =
            (segment){.bytes = end - first,
                      .block = builder->image + first,
                      .device = index + first,
                      .allocation = index == builder->array->index ? builder->array->memory : NULL};
}

static ferry_status list_segments(index_builder *builder, bool sends_offsets) {
    const ferry_array *array = builder->array;
    const layout *stored = &array->layout;
    const bool is_large = stored->index_bytes > HOST_INDEX_BYTES &&
                          (stored->index_bytes > SHARED_HOST_INDEX_BYTES ||
                           !engine_shares_device(builder->work->context->engine));
    if (is_large || array->wrapped_offsets) {
        builder->builds_tables = true;
        builder->segment_count =
            list_feeds(builder, sends_offsets ? array->offsets : NULL, array->index);
        for (lengths_feed *feed = builder->feeds; feed < builder->feeds + builder->segment_count;
             feed++)
            feed->sent = (segment){.bytes = records_bytes(feed->lengths),
                                   .move = write_records,
                                   .host = feed,
                                   .arrange = scan_records,
                                   .user = feed};
        return FERRY_OK;
    }
    if (!(builder->image = calloc(1, (size_t)stored->index_bytes)))
        return FAIL_HOST_MEMORY("an array's index");
    build_on_host(builder);
    const bool is_together = sends_offsets && array->offsets == array->index;
    if (sends_offsets && !is_together)
        send_image(builder, 0, stored->offsets_bytes, array->offsets);
    send_image(builder, is_together ? 0 : stored->offsets_bytes, stored->index_bytes, array->index);
    return FERRY_OK;
}

/* Sets `count` runs of `bytes`, `step_bytes` apart. */
static ferry_status fill_strided(const ferry_work *work, char *first, int64_t count,
                                 int64_t step_bytes, const char *pattern, int64_t bytes,
                                 queue *in) {
    fill_job job = {.first = first, .step_bytes = step_bytes, .pattern_bytes = (int)bytes};
    job.unit_bytes =
        (int)power_of_two_in((uintptr_t)first | (uint64_t)(step_bytes | bytes), VECTOR_BYTES);
    memcpy(job.pattern, pattern, (size_t)bytes);
    return count && bytes ? work_launch(work, &fill_kernel, &job, count, in) : FERRY_OK;
}

ferry_status fill_memory(const ferry_work *work, void *first, int64_t count, const void *pattern,
                         size_t pattern_bytes, queue *in) {
    const int64_t size = (int64_t)pattern_bytes;
    if (VECTOR_BYTES % size == 0) {
        char vector[VECTOR_BYTES];
        for (int at = 0; at < VECTOR_BYTES; at += (int)size)
            memcpy(vector + at, pattern, pattern_bytes);
        const int64_t vectors = count * size / VECTOR_BYTES, rest = count * size % VECTOR_BYTES;
        TRY(fill_strided(work, first, vectors, VECTOR_BYTES, vector, VECTOR_BYTES, in));
        return fill_strided(work, address_plus(first, vectors * VECTOR_BYTES), 1, 0, vector, rest,
                            in);
    }
    for (int64_t at = 0; at < size; at += FILL_PATTERN_BYTES)
        TRY(fill_strided(work, address_plus(first, at), count, size, (const char *)pattern + at,
                         min64(FILL_PATTERN_BYTES, size - at), in));
    return FERRY_OK;
}

ferry_status index_fill(const index_builder *builder, queue *in) {
    const ferry_array *array = builder->array;
    const int64_t bytes = layout_value_bytes(&array->layout) - builder->unfilled_bytes;
    TRY(fill_memory(builder->work, address_plus(array->values, builder->unfilled_bytes),
                    bytes / (int64_t)array->fill_bytes, array->fill, array->fill_bytes, in));
    return array_queue_guards(array, builder->work, in);
}

bool array_has_padding(const ferry_array *array) {
    const bool is_spare =
        array->layout.kind == FERRY_PACKED && array->shape.packed && !array->layout.guard_bytes;
    return !array->is_wrapped && !is_spare && array->layout.value_slots > array->shape.count;
}

ferry_status index_open(index_builder *builder, const ferry_work *work, const ferry_array *array,
                        bool sends_offsets, bool fills_values, bool is_one_block) {
    builder->work = work;
    builder->array = array;
    builder->fills = fills_values || array_has_padding(array);
    /* Elements with no padding between them may be in place before the fill runs. */
    is_one_block |= array->shape.packed;
    builder->unfilled_bytes =
        is_one_block && !fills_values ? array->shape.count * array->shape.element_size : 0;
    builder->builds_tables = false;
    builder->segment_count = 0;
    builder->image = NULL;
    builder->lengths = NULL;
    if (!array->layout.index_bytes) return FERRY_OK;
    builder->lengths = outline_retain(array->outline);
    builder->shape = array->shape;
    return list_segments(builder, sends_offsets);
}

void index_close(index_builder *builder) {
    outline_release(builder->lengths);
    free(builder->image);
}
