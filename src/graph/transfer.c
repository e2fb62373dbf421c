/* The image as a source for the transfer engine: whole or in part, up and down. A pass takes a
 * range of the image across the bus once, and does one thing with each of its tiles. */
#include "base/simd/simd.h"
#include "graph/copy.h"
#include "graph/kernels.h"

#include <stdlib.h>

/* Any element size lets the engine use all its queues, and this one lets it narrow ints. */
enum { SEGMENT_ELEMENT_BYTES = 4 };

typedef struct graph_transfer {
    const ferry_deep *copy;
    const ferry_work *work;
    const ferry_graph *graph;
    selection parts;
    image_range range; /* of the present pass */
    char *fetched;     /* the device's bytes from aligned_start on, if one copy has brought them */
    mappings addresses;
} graph_transfer;

/* Values move in tiles that start at a whole word, so that no pointer lies in two. */
static int64_t aligned_start(image_range range) {
    return range.first & -(int64_t)POINTER_BYTES;
}

/* ---- What a pass does with a tile ---- */

/* A tile, and its bytes in the engine's buffer. */
typedef struct tile_job {
    tile part;
    char *buffer;
    bool streaming; /* the destination should be written past the caches */
    char *scratch;  /* room for a tile, if a gather streams */
} tile_job;

typedef ferry_status tile_action(graph_transfer *self, tile_job *job);

static ferry_status refuse(ferry_status status, difference found, const char *problem) {
    const char *member = found.slot->name ? found.slot->name : found.type->member;
    return FAIL(status, "%s of a %s %s", member ? member : "a member", found.type->struct_name,
                problem);
}

static void mark_selected(const graph_transfer *self, tile *part, tile_mask *mask) {
    tile_mark_values(part, mask, self->parts.members, self->parts.member_count);
    mask->words[0] &= UINT64_MAX << max64(self->range.first - part->offset, 0);
}

/* The agreed values are a record of transfers, so even a download of a const copy changes them. */
static tile_exchange exchange_of(graph_transfer *self, const char *image, const tile_mask *moved) {
    return (tile_exchange){(agreed_values *)&self->copy->agreed, &self->addresses, image, moved};
}

static ferry_status gather_values(graph_transfer *self, tile_job *job, const tile_mask *moved) {
    const char *source = tile_plain_source(&job->part);
    if (!source) {
        char *made = job->scratch ? job->scratch : job->buffer;
        const difference stray = tile_gather(&job->part, made);
        if (stray.slot) return refuse(FERRY_ERROR_ARGUMENT, stray, "points outside the graph");
        source = made;
    }
    if (source != job->buffer)
        simd()->copy(job->buffer, source, job->part.bytes, job->scratch != NULL);
    if (!job->part.has_open_words) return FERRY_OK;
    const tile_exchange exchange = exchange_of(self, source, moved);
    return unlisted_send(&job->part, &exchange);
}

static ferry_status gather(graph_transfer *self, tile_job *job) {
    return gather_values(self, job, NULL);
}

/* Makes a block for the merge kernel, which writes only the selected bytes. */
static ferry_status gather_block(graph_transfer *self, tile_job *job) {
    tile_mask mask;
    mark_selected(self, &job->part, &mask);
    memset(job->buffer + job->part.bytes, 0, (size_t)(MERGE_BLOCK_BYTES - job->part.bytes));
    memcpy(job->buffer + MERGE_VALUE_BYTES, mask.words, MERGE_ITEMS);
    return gather_values(self, job, &mask);
}

static ferry_status compare(graph_transfer *self, tile_job *job) {
    (void)self;
    const difference found = tile_compare(&job->part, job->buffer);
    return found.slot ? refuse(FERRY_ERROR_SHAPE, found, "differs on the device") : FERRY_OK;
}

static ferry_status scatter(graph_transfer *self, tile_job *job) {
    tile *part = &job->part;
    tile_mask mask, kept;
    const bool is_partial = self->parts.member_count || part->offset < self->range.first;
    char *plain = is_partial ? NULL : tile_plain_source(part);
    bool has_mask = is_partial || (!plain && tile_has_overlaps(part));
    if (has_mask) mark_selected(self, part, &mask);
    const tile_exchange exchange = exchange_of(self, job->buffer, has_mask ? &mask : NULL);
    if (part->has_open_words && unlisted_receive(part, &exchange, &kept)) {
        if (!has_mask) mark_selected(self, part, &mask);
        for (int64_t i = 0; i < divide_up(part->bytes, 64); i++) mask.words[i] &= ~kept.words[i];
        has_mask = true;
    }
    if (has_mask)
        tile_scatter_marked(part, job->buffer, &mask);
    else if (!plain)
        tile_scatter(part, job->buffer);
    else if (memcmp(plain, job->buffer, (size_t)part->bytes) != 0) /* it may be read-only */
        simd()->copy(plain, job->buffer, part->bytes, job->streaming);
    return FERRY_OK;
}

/* ---- Passes ---- */

typedef struct pass {
    direction direction;
    tile_action *act;
    bool (*wants)(const selection *parts, const row_type *type); /* NULL for every type */
} pass;

/* A range of the image in a pass, which is one segment for the engine. */
typedef struct pass_range {
    graph_transfer *transfer;
    const pass *pass;
    int64_t first, last;
} pass_range;

static ferry_status act_on_tiles(void *host, const host_range *range) {
    const pass_range *self = host;
    graph_transfer *transfer = self->transfer;
    const bool in_blocks = self->pass->act == gather_block;
    const int64_t step = in_blocks ? MERGE_BLOCK_BYTES : TILE_BYTES;
    /* A tile is too large for the stack of a small thread. Without one, gathering is only slower.
     */
    char *scratch = self->pass->act == gather && range->streaming
                        ? aligned_alloc(CACHE_LINE, TILE_BYTES)
                        : NULL;
    ferry_status status = FERRY_OK;
    for (int64_t at = 0; !status && at < range->bytes; at += step) {
        int64_t offset = self->first + range->offset + at, bytes = min64(step, range->bytes - at);
        if (in_blocks) {
            offset = self->first + (range->offset + at) / step * MERGE_VALUE_BYTES;
            bytes = min64(MERGE_VALUE_BYTES, self->last - offset);
        }
        tile_job job = {copy_tile(transfer->copy, transfer->graph->user, offset, bytes),
                        range->buffer + at, range->streaming, scratch};
        status = self->pass->act(transfer, &job);
    }
    free(scratch);
    return status;
}

static ferry_status merge_blocks(void *user, int64_t offset, int64_t bytes, char *staged,
                                 queue *in) {
    const pass_range *self = user;
    char *image = self->transfer->copy->image + self->first;
    const merge_job job = {image + offset / MERGE_BLOCK_BYTES * MERGE_VALUE_BYTES, staged};
    return work_launch(self->transfer->work, &merge_kernel, &job,
                       bytes / MERGE_BLOCK_BYTES * MERGE_ITEMS, in);
}

static ferry_status move_ranges(pass_range *ranges, int count) {
    if (!count) return FERRY_OK;
    const ferry_deep *copy = ranges->transfer->copy;
    segment segments[MAX_SEGMENTS];
    for (int i = 0; i < count; i++) {
        pass_range *each = &ranges[i];
        segment *part = &segments[i];
        *part = (segment){.bytes = each->last - each->first, .move = act_on_tiles, .host = each};
        part->is_costly = copy->bytes < copy->map.records.count * CHEAP_RECORD_BYTES;
        if (each->pass->act == gather_block) {
            part->bytes = divide_up(part->bytes, MERGE_VALUE_BYTES) * MERGE_BLOCK_BYTES;
            part->arrange = merge_blocks;
            part->user = each;
        } else {
            part->device = copy->image + each->first;
            part->element_bytes = SEGMENT_ELEMENT_BYTES;
        }
    }
    return work_transfer(ranges->transfer->work, ranges->pass->direction, segments, count);
}

typedef struct chunk_search {
    const address_map *map;
    bool *wanted_types;
    atomic_bool *wanted_chunks;
} chunk_search;

static void find_chunks(void *user, int64_t first, int64_t last) {
    const chunk_search *job = user;
    const record *records = job->map->records.items;
    const region *near = map_region_at(job->map, record_address(records[first]));
    for (const record *item = records + first; item < records + last; item++) {
        const row_type *type = record_type(*item, job->map->types);
        if (!job->wanted_types[type->number]) continue;
        while (near[1].start <= record_address(*item)) near++;
        const int64_t offset = region_place(near, record_address(*item));
        const int64_t end = offset + record_bytes(*item, type);
        for (int64_t chunk = offset / CHUNK_BYTES; chunk * CHUNK_BYTES < end; chunk++)
            if (!job->wanted_chunks[chunk])
                atomic_store_explicit(&job->wanted_chunks[chunk], true, memory_order_relaxed);
    }
}

static ferry_status move_chunks(const pass_range *whole, const atomic_bool *wanted) {
    pass_range ranges[MAX_SEGMENTS];
    int count = 0;
    for (int64_t at = 0; at < whole->last; at += CHUNK_BYTES) {
        if (!wanted[at / CHUNK_BYTES]) continue;
        if (!count || at - ranges[count - 1].last > (int64_t)BRIDGED_CHUNKS * CHUNK_BYTES) {
            if (count == MAX_SEGMENTS) TRY(move_ranges(ranges, count));
            count %= MAX_SEGMENTS;
            ranges[count++] = (pass_range){whole->transfer, whole->pass, at, at};
        }
        ranges[count - 1].last = min64(at + CHUNK_BYTES, whole->last);
    }
    return move_ranges(ranges, count);
}

/* Moves only the chunks of the whole image that hold a type which the pass wants. */
static ferry_status move_wanted(const pass_range *whole) {
    const graph_transfer *self = whole->transfer;
    const ferry_deep *copy = self->copy;
    bool *flags = calloc((size_t)(copy->type_count + copy->bytes / CHUNK_BYTES + 1), sizeof *flags);
    if (!flags) return FAIL_BOOKKEEPING();
    for (int number = 0; number < copy->type_count; number++)
        flags[number] = whole->pass->wants(&self->parts, schema_type(&copy->types, number));
    chunk_search search = {&copy->map, flags, (atomic_bool *)flags + copy->type_count};
    workers_for(self->work->context->workers, copy->map.records.count, SHARE_RECORDS, find_chunks,
                &search);
    const ferry_status status = move_chunks(whole, search.wanted_chunks);
    free(flags);
    return status;
}

static ferry_status run_pass(graph_transfer *self, image_range range, pass job) {
    self->range = range;
    pass_range whole = {self, &job, job.act == compare ? range.first : aligned_start(range),
                        range.last};
    if (self->fetched) {
        char *buffer = self->fetched + (whole.first - aligned_start(range));
        return act_on_tiles(&whole,
                            &(host_range){0, whole.last - whole.first, buffer, DOWNLOAD, false});
    }
    return job.wants && !self->parts.is_by_range ? move_wanted(&whole) : move_ranges(&whole, 1);
}

static ferry_status run_on_parts(graph_transfer *self, pass job) {
    ferry_status status = FERRY_OK;
    for (int i = 0; !status && i < self->parts.range_count; i++)
        status = run_pass(self, self->parts.ranges[i], job);
    mappings_free(&self->addresses);
    return status;
}

/* ---- The calls ---- */

static bool is_guarded(const selection *parts, const row_type *type) {
    (void)parts;
    return row_type_is_guarded(type);
}

/* Refuses a device copy whose pointers or constants are not the host's. */
static ferry_status compare_parts(graph_transfer *self) {
    const bool is_by_range = self->parts.is_by_range;
    for (int i = 0; i < self->parts.range_count; i++) {
        const image_range range = self->parts.ranges[i];
        const tile all = copy_tile(self->copy, NULL, range.first, range.last - range.first);
        if (is_by_range && !tile_is_guarded(&all)) continue;
        const ferry_status status = run_pass(self, range, (pass){DOWNLOAD, compare, is_guarded});
        if (status == FERRY_ERROR_SHAPE)
            return copy_explain(self->copy, self->work, self->graph,
                                is_by_range ? CHANGED_ON_EITHER : CHANGED_ON_DEVICE, status);
        TRY(status);
    }
    return FERRY_OK;
}

ferry_status copy_send(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    graph_transfer all = {self,
                          work,
                          graph,
                          {.range_count = 1, .ranges = {{0, self->bytes}}},
                          .addresses = MAPPINGS(true)};
    const ferry_status status = run_on_parts(&all, (pass){UPLOAD, gather, NULL});
    if (status != FERRY_ERROR_ARGUMENT) return status;
    return copy_explain(self, work, graph, CHANGED_NOWHERE, status);
}

static ferry_status refresh(ferry_deep *copy, const ferry_work *work, const ferry_graph *graph) {
    graph_transfer self = {copy, work, graph, .addresses = MAPPINGS(true)};
    TRY(copy_select(&self.parts, copy, work, graph));
    if (!self.parts.range_count) return FERRY_OK;
    /* A range is not traversed, so this alone keeps a new length from reaching the device. */
    if (self.parts.is_by_range) TRY(compare_parts(&self));
    if (!graph->part_count) TRY(copy_refuse_unlisted(copy, &copy->map, work));
    const ferry_status status =
        graph->part_count ? run_on_parts(&self, (pass){UPLOAD, gather_block, selection_includes})
                          : copy_send(copy, work, graph);
    copy->valid = !status;
    return status;
}

ferry_status ferry_deep_refresh(ferry_deep *copy, const ferry_graph *graph,
                                const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | (graph && graph->part_count ? NEEDS_VALUES : 0),
                   options));
    return work_leave(&work, refresh(copy, &work, graph));
}

/* A small range crosses the bus once, and not once for each of the two passes. */
static ferry_status fetch_if_small(graph_transfer *self) {
    if (self->parts.range_count != 1) return FERRY_OK;
    const int64_t first = aligned_start(self->parts.ranges[0]),
                  bytes = self->parts.ranges[0].last - first;
    if (bytes > ONE_COPY_BYTES) return FERRY_OK;
    if (!(self->fetched = malloc((size_t)bytes))) return FAIL_BOOKKEEPING();
    return work_fetch(self->work, self->fetched, self->copy->image + first, bytes);
}

static ferry_status download(graph_transfer *self) {
    TRY(copy_select(&self->parts, self->copy, self->work, self->graph));
    TRY(fetch_if_small(self));
    TRY(compare_parts(self));
    return run_on_parts(
        self, (pass){DOWNLOAD, scatter, self->parts.member_count ? selection_includes : NULL});
}

ferry_status ferry_deep_download(const ferry_graph *graph, const ferry_deep *copy,
                                 const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | NEEDS_VALUES, options));
    graph_transfer self = {copy, &work, graph, .addresses = MAPPINGS(true)};
    const ferry_status status = download(&self);
    free(self.fetched);
    return work_leave(&work, status);
}
