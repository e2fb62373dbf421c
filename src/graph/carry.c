/* The image as a source for the transfer engine: whole or in part, up and down. */
#include "base/simd/simd.h"
#include "graph/copy.h"
#include "graph/rules.h"

#include <stdlib.h>

enum {
    /* A pass skips the chunks of the image that hold nothing for it, unless they are few. */
    CHUNK_BYTES = 16 * KIB,
    BRIDGED_CHUNKS = 16,
    SHARE_RECORDS = 16384,
    /* Any size lets the engine use all its queues, and this one narrows ints. */
    LANE_BYTES = 4
};

typedef struct carrier {
    const ferry_deep *copy;
    const ferry_work *work;
    selection only;
    bool selects_own_bytes; /* the member is not just a pointer */
    bool is_range;
    int64_t first, last; /* of the image */
    char *held;          /* those bytes, if one copy has brought them all */
} carrier;

/* ---- What a pass does with a tile ---- */

typedef ferry_status tile_mover(const carrier *self, tile *part, char *buffer, bool streaming);

static ferry_status refuse(ferry_status status, difference found, const char *problem) {
    const char *member = found.slot->name ? found.slot->name : found.kind->member;
    return FAIL(status, "%s of a %s %s", member ? member : "a member", found.kind->name, problem);
}

static ferry_status gather(const carrier *self, tile *part, char *buffer, bool streaming) {
    (void)self;
    _Alignas(CACHE_LINE) char scratch[TILE_BYTES];
    const char *source = tile_plain_source(part);
    if (!source) {
        const difference stray = tile_gather(part, streaming ? scratch : buffer);
        if (stray.slot) return refuse(FERRY_ERROR_ARGUMENT, stray, "points outside the graph");
        if (streaming) source = scratch;
    }
    if (source) simd()->copy(buffer, source, part->bytes, streaming);
    return FERRY_OK;
}

static ferry_status gather_block(const carrier *self, tile *part, char *block, bool streaming) {
    (void)streaming;
    tile_mask mask;
    tile_mark_values(part, &mask, &self->only);
    memset(block + part->bytes, 0, (size_t)(MERGE_BLOCK_BYTES - part->bytes));
    memcpy(block + MERGE_VALUE_BYTES, mask.words, MERGE_ITEMS);
    return gather(self, part, block, false);
}

static ferry_status compare(const carrier *self, tile *part, char *buffer, bool streaming) {
    (void)self, (void)streaming;
    const difference found = tile_compare(part, buffer);
    return found.slot ? refuse(FERRY_ERROR_SHAPE, found, "differs on the device") : FERRY_OK;
}

static ferry_status scatter(const carrier *self, tile *part, char *buffer, bool streaming) {
    tile_scatter(part, buffer, &self->only, streaming);
    return FERRY_OK;
}

/* ---- Passes ---- */

typedef struct pass {
    direction direction;
    tile_mover *move;
    bool in_blocks;                                      /* of the merge kernel */
    bool (*wants)(const carrier *self, const kind *own); /* NULL for every kind */
} pass;

/* A stretch of the image, which is one segment. */
typedef struct stretch {
    const carrier *carrier;
    const pass *pass;
    int64_t first, last;
} stretch;

static ferry_status move_range(void *host, const host_range *range) {
    const stretch *self = host;
    const bool in_blocks = self->pass->in_blocks;
    const int64_t step = in_blocks ? MERGE_BLOCK_BYTES : TILE_BYTES;
    for (int64_t at = 0; at < range->bytes; at += step) {
        int64_t offset = self->first + range->offset + at, bytes = min64(step, range->bytes - at);
        if (in_blocks) {
            offset = self->first + (range->offset + at) / step * MERGE_VALUE_BYTES;
            bytes = min64(MERGE_VALUE_BYTES, self->last - offset);
        }
        tile part = copy_tile(self->carrier->copy, offset, bytes);
        TRY(self->pass->move(self->carrier, &part, range->buffer + at, range->streaming));
    }
    return FERRY_OK;
}

static ferry_status merge_range(void *user, int64_t offset, int64_t bytes, char *staged,
                                queue *in) {
    const stretch *self = user;
    char *image = self->carrier->copy->image + self->first;
    const merge_job job = {image + offset / MERGE_BLOCK_BYTES * MERGE_VALUE_BYTES, staged};
    return work_launch(self->carrier->work, &merge_kernel, &job,
                       bytes / MERGE_BLOCK_BYTES * MERGE_ITEMS, in);
}

static bool is_costly(const ferry_deep *copy) {
    enum { CHEAP_RECORD_BYTES = 4 * KIB };
    return copy->bytes < copy->places.record_count * CHEAP_RECORD_BYTES;
}

static ferry_status move_stretches(stretch *stretches, int count) {
    if (!count) return FERRY_OK;
    segment segments[MAX_SEGMENTS];
    for (int i = 0; i < count; i++) {
        stretch *each = &stretches[i];
        segment *part = &segments[i];
        *part = (segment){.bytes = each->last - each->first, .move = move_range, .host = each};
        part->is_costly = is_costly(each->carrier->copy);
        if (each->pass->in_blocks) {
            part->bytes = divide_up(part->bytes, MERGE_VALUE_BYTES) * MERGE_BLOCK_BYTES;
            part->arrange = merge_range;
            part->user = each;
        } else {
            part->device = each->carrier->copy->image + each->first;
            part->element_bytes = LANE_BYTES;
        }
    }
    return work_transfer(stretches->carrier->work, stretches->pass->direction, segments, count);
}

typedef struct chunk_search {
    const stretch *whole;
    atomic_bool *wanted;
} chunk_search;

static void find_chunks(void *user, int64_t first, int64_t last) {
    const chunk_search *job = user;
    const stretch *whole = job->whole;
    const map *places = &whole->carrier->copy->places;
    const extent *near = map_extent_at(places, record_address(places->records[first]));
    for (const record *item = places->records + first; item < places->records + last; item++) {
        const kind *own = record_kind(*item, places->kinds);
        if (!whole->pass->wants(whole->carrier, own)) continue;
        while (near[1].start <= record_address(*item)) near++;
        const int64_t offset = extent_place(near, record_address(*item));
        const int64_t end = offset + record_bytes(*item, own);
        for (int64_t chunk = offset / CHUNK_BYTES; chunk * CHUNK_BYTES < end; chunk++)
            if (!job->wanted[chunk])
                atomic_store_explicit(&job->wanted[chunk], true, memory_order_relaxed);
    }
}

static ferry_status move_chunks(const stretch *whole, const atomic_bool *wanted) {
    stretch stretches[MAX_SEGMENTS];
    int count = 0;
    for (int64_t at = 0; at < whole->last; at += CHUNK_BYTES) {
        if (!wanted[at / CHUNK_BYTES]) continue;
        if (!count || at - stretches[count - 1].last > (int64_t)BRIDGED_CHUNKS * CHUNK_BYTES) {
            if (count == MAX_SEGMENTS) TRY(move_stretches(stretches, count));
            count %= MAX_SEGMENTS;
            stretches[count++] = (stretch){whole->carrier, whole->pass, at, at};
        }
        stretches[count - 1].last = min64(at + CHUNK_BYTES, whole->last);
    }
    return move_stretches(stretches, count);
}

static ferry_status run_pass(const carrier *self, pass job) {
    stretch whole = {self, &job, self->first, self->last};
    if (self->held && job.direction == DOWNLOAD)
        return move_range(&whole,
                          &(host_range){0, self->last - self->first, self->held, DOWNLOAD, false});
    if (!job.wants || self->is_range) return move_stretches(&whole, 1);

    chunk_search search = {&whole, calloc((size_t)(self->last / CHUNK_BYTES + 1), 1)};
    if (!search.wanted) return FAIL_BOOKKEEPING();
    workers_for(self->work->context->workers, self->copy->places.record_count, SHARE_RECORDS,
                find_chunks, &search);
    const ferry_status status = move_chunks(&whole, search.wanted);
    free(search.wanted);
    return status;
}

static bool is_guarded(const carrier *self, const kind *own) {
    (void)self;
    return kind_is_guarded(own);
}

static bool is_selected(const carrier *self, const kind *own) {
    const selection *only = &self->only;
    return selection_leads_to(only, own) || (own->type == only->type && self->selects_own_bytes);
}

/* ---- Choosing what moves ---- */

static bool has_values_at(const kind *own, const selection *only) {
    for (int i = 0; i < own->slot_count; i++)
        if (own->slots[i].role != SLOT_CONSTANT && own->slots[i].offset == only->offset &&
            own->slots[i].bytes == only->bytes)
            return false;
    return only->bytes > 0;
}

static ferry_status select_member(carrier *self, const ferry_graph *graph) {
    const ferry_deep *copy = self->copy;
    const kind *holder;
    TRY(schema_find(&holder, &copy->kinds, copy->kind_count, graph->only.type));
    self->only =
        (selection){holder->type, (int64_t)graph->only.offset_bytes, (int64_t)graph->only.bytes};
    bool leads_to_values = false;
    for (int number = 0; number < copy->kind_count; number++)
        leads_to_values |=
            selection_leads_to(&self->only, schema_kind(&copy->kinds, (unsigned)number));
    if (graph->only.offset_bytes > (size_t)holder->size ||
        graph->only.bytes > (size_t)holder->size - graph->only.offset_bytes)
        return FAIL(FERRY_ERROR_ARGUMENT, "the selected member lies outside %s", holder->name);
    self->selects_own_bytes = has_values_at(holder, &self->only);
    if (leads_to_values || self->selects_own_bytes) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the selected member of %s neither holds nor leads to plain values; if it leads to "
                "structs, select a member of theirs",
                holder->name);
}

static ferry_status select_range(carrier *self, const ferry_graph *graph) {
    const map *places = &self->copy->places;
    const uintptr_t first = (uintptr_t)graph->only.first;
    const size_t bytes = graph->only.bytes;
    const extent *near = map_extent_at(places, first);
    self->is_range = true;
    self->last = 0;
    if (!bytes) return FERRY_OK;
    if (!near || bytes > near->end - first || !map_covers(places, first) ||
        !map_covers(places, first + bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the range of %zu bytes at %p does not lie in an object that was uploaded",
                    bytes, graph->only.first);
    self->first = extent_place(near, first);
    self->last = self->first + (int64_t)bytes;
    return FERRY_OK;
}

static bool is_whole(const ferry_graph *graph) {
    return !graph || (!graph->only.type && !graph->only.first && !graph->only.bytes);
}

static ferry_status start(carrier *self, const ferry_graph *graph) {
    TRY(copy_match(self->copy, self->work, graph, is_whole(graph) || graph->only.type));
    if (is_whole(graph)) return FERRY_OK;
    return graph->only.type ? select_member(self, graph) : select_range(self, graph);
}

static bool range_is_guarded(const carrier *self) {
    const tile all = copy_tile(self->copy, self->first, self->last - self->first);
    return tile_is_guarded(&all);
}

static ferry_status verify(const carrier *self, const ferry_graph *graph) {
    if (self->is_range && !range_is_guarded(self)) return FERRY_OK;
    const ferry_status status = run_pass(self, (pass){DOWNLOAD, compare, false, is_guarded});
    if (status != FERRY_ERROR_SHAPE) return status;
    return copy_explain(self->copy, self->work, graph, self->is_range ? BLAME_EITHER : BLAME_DEVICE,
                        status);
}

/* ---- The calls ---- */

ferry_status copy_send(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    const carrier all = {.copy = self, .work = work, .last = self->bytes};
    const ferry_status status = run_pass(&all, (pass){UPLOAD, gather, false, NULL});
    if (status != FERRY_ERROR_ARGUMENT) return status;
    return copy_explain(self, work, graph, BLAME_DESCRIPTION, status);
}

static ferry_status refresh(ferry_deep *copy, const ferry_work *work, const ferry_graph *graph) {
    carrier self = {.copy = copy, .work = work, .last = copy->bytes};
    TRY(start(&self, graph));
    if (self.first == self.last) return FERRY_OK;
    /* With no walk, this alone keeps a new length from reaching the device. */
    if (self.is_range) TRY(verify(&self, graph));
    const ferry_status status =
        is_whole(graph) ? copy_send(copy, work, graph)
                        : run_pass(&self, (pass){UPLOAD, gather_block, true, is_selected});
    copy->valid = !status;
    return status;
}

ferry_status ferry_deep_refresh(ferry_deep *copy, const ferry_graph *graph,
                                const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | (is_whole(graph) ? 0 : NEEDS_VALUES), &options));
    return work_leave(&work, refresh(copy, &work, graph));
}

static ferry_status download(carrier *self, const ferry_graph *graph) {
    TRY(start(self, graph));
    const int64_t bytes = self->last - self->first;
    if (!bytes) return FERRY_OK;
    if (bytes <= ONE_COPY_BYTES) {
        if (!(self->held = malloc((size_t)bytes))) return FAIL_BOOKKEEPING();
        TRY(work_fetch(self->work, self->held, self->copy->image + self->first, bytes));
    }
    TRY(verify(self, graph));
    return run_pass(self, (pass){DOWNLOAD, scatter, false, self->only.type ? is_selected : NULL});
}

ferry_status ferry_deep_download(const ferry_graph *graph, const ferry_deep *copy,
                                 const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | NEEDS_VALUES, &options));
    carrier self = {.copy = copy, .work = &work, .last = copy->bytes};
    const ferry_status status = download(&self, graph);
    free(self.held);
    return work_leave(&work, status);
}
