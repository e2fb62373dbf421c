/* A column as a source for the transfer engine: its members, packed together. */
#include "graph/column.h"

typedef struct moving_column {
    const column_set *set;
    const ferry_work *work;
    column_job job; /* but for its place in the packed form */
} moving_column;

/* A download writes only what differs, since the structs may be in read-only memory. */
FOLDED void move_members(char *host, char *packed, int64_t count, int64_t bytes,
                         int64_t struct_bytes, direction way) {
    for (; count--; host += struct_bytes, packed += bytes) {
        if (count > COLUMN_PREFETCHED_STRUCTS)
            __builtin_prefetch(host + COLUMN_PREFETCHED_STRUCTS * struct_bytes);
        if (way == UPLOAD)
            memcpy(packed, host, (size_t)bytes);
        else if (memcmp(host, packed, (size_t)bytes) != 0)
            memcpy(host, packed, (size_t)bytes);
    }
}

static void prefetch_run(const moving_column *self, int64_t number) {
    if (number >= self->set->runs.count) return;
    const image_span *run = &self->set->runs.items[number];
    const char *member = self->set->hosts[number] + self->job.member_offset;
    const int64_t step = self->job.struct_bytes;
    const int64_t bytes = min64((run[1].packed - run->packed) * step, PREFETCHED_ROW_BYTES);
    for (int64_t at = 0; at < bytes; at += max64(step, CACHE_LINE)) __builtin_prefetch(member + at);
}

static ferry_status move_on_host(void *user, const host_range *range) {
    const moving_column *self = user;
    const span_list runs = self->set->runs;
    const int64_t size = self->job.member_bytes, step = self->job.struct_bytes;
    int64_t number = range->offset / size, into = range->offset % size;
    const image_span *run = span_at(runs.items, runs.count, number);
    char *packed = range->buffer;
    /* A member that the range cuts moves on its own. */
    for (int64_t left = range->bytes, count, bytes; left; left -= count * bytes, into = 0) {
        prefetch_run(self, run - runs.items + COLUMN_PREFETCHED_RUNS);
        char *host = self->set->hosts[run - runs.items] + (number - run->packed) * step +
                     self->job.member_offset + into;
        bytes = min64(size - into, left);
        count = bytes < size ? 1 : run[1].packed - number;
        if (count * bytes > left) count = left / size;
        if (bytes == 8)
            move_members(host, packed, count, 8, step, range->direction);
        else if (bytes == 4)
            move_members(host, packed, count, 4, step, range->direction);
        else
            move_members(host, packed, count, bytes, step, range->direction);
        packed += count * bytes;
        number += count;
        run += number == run[1].packed;
    }
    return FERRY_OK;
}

static ferry_status move_on_device(void *user, int64_t offset, int64_t bytes, char *staged,
                                   queue *in) {
    const moving_column *self = user;
    column_job job = self->job;
    job.packed = staged;
    job.runs.first = offset;
    return work_launch(self->work, &column_kernel, &job, bytes / job.unit_bytes, in);
}

static ferry_status move_column(const column_set *set, selected_member member, spans_place runs,
                                direction way, const ferry_work *work) {
    const byte_run own = member.run;
    const int unit =
        (int)power_of_two_in((uint64_t)(member.type->alignment | own.offset | own.bytes), 8);
    moving_column column = {
        set, work, {runs, NULL, own.offset, own.bytes, member.type->size, unit, way == DOWNLOAD}};
    const segment part = {.bytes = spans_bytes(set->runs) * own.bytes,
                          .move = move_on_host,
                          .host = &column,
                          .is_costly = true,
                          .arrange = move_on_device,
                          .user = &column};
    return work_transfer(work, way, &part, 1);
}

/* Selected members may overlap, so each column is a transfer of its own. */
ferry_status columns_move(const column_set *self, direction way, const ferry_deep *copy,
                          const ferry_work *work) {
    if (!self->runs.count) return FERRY_OK;
    device_spans sent = {0};
    ferry_status status = self->runs.count > 1 ? spans_send(&sent, self->runs, work) : FERRY_OK;
    const spans_place runs = {copy->image + (sent.items ? 0 : self->runs.items->offset), sent.items,
                              self->runs.count, 0};
    for (int i = 0; i < self->choice->count && !status; i++)
        status = move_column(self, self->choice->members[i], runs, way, work);
    return ferry_scratch_return(sent.scratch, work, status);
}
