/* The image as a source for the transfer engine. A few large spans are each a segment. Many small
 * ones are one segment, which a kernel packs or merges. */
#include "base/simd/simd.h"
#include "graph/copy.h"

#include <stdlib.h>

/* Any element size lets the engine use all its queues, and this one lets it narrow ints. */
enum { SEGMENT_ELEMENT_BYTES = 4 };

typedef struct pass {
    pass_kind kind;
    cutout *cutout;
    ferry_deep *copy;
    const ferry_work *work;
    void *user;
    mappings addresses;
} pass;

/* ---- What a pass does with a tile ---- */

/* A tile, and its bytes in the engine's buffer. */
typedef struct tile_job {
    tile part;
    char *buffer;
    char *bits;     /* for its mask, in a block of the merge kernel's */
    bool streaming; /* the destination should be written past the caches */
    char *scratch;  /* room for a tile, if a gather streams */
} tile_job;

static ferry_status refuse(ferry_status status, difference found, const char *problem) {
    const char *member = found.slot->name ? found.slot->name : found.type->member;
    return FAIL(status, "%s of a %s %s", member && *member ? member : "a member",
                found.type->struct_name, problem);
}

/* A submap may lack a record whose pointers or lengths lie among its own values. */
static bool may_miss_slots(const cutout *self, const ferry_deep *copy) {
    return self->map != copy->live && copy->live->has_overlaps;
}

tile cutout_open_tile(const cutout *self, uint64_t base, void *user, int64_t offset,
                      int64_t bytes) {
    tile part = tile_open(self->map, base, user, offset, min64(bytes, self->last - offset));
    if (offset < self->first) part.low = tile_open(self->map, 0, NULL, self->first, 0).low;
    return part;
}

void cutout_mark_values(const cutout *self, const ferry_deep *copy, tile *part, tile_mask *mask) {
    tile_mark_values(part, mask, self->choice);
    mask->words[0] &= UINT64_MAX << max64(self->first - part->offset, 0);
    tile_mask others;
    if (copy->unlinked_slots) {
        copy_mark_unlinked(copy, part, &others);
        mask_subtract(mask, &others, part->bytes);
    }
    if (!may_miss_slots(self, copy)) return;
    tile all = tile_open(copy->live, 0, NULL, part->offset, part->bytes);
    tile_unmark_slots(&all, mask);
    tile_mark_slots(&all, &others, STRUCTURE_SLOTS);
    mask_subtract(mask, &others, part->bytes);
}

static tile_exchange exchange_of(pass *self, const char *image, const tile_mask *moved) {
    return (tile_exchange){&self->copy->agreed, &self->addresses, image, moved};
}

static ferry_status gather(pass *self, tile_job *job, const tile_mask *moved) {
    const char *source = tile_plain_source(&job->part);
    if (!source) {
        char *made = job->scratch ? job->scratch : job->buffer;
        const difference stray = tile_gather(&job->part, made);
        if (stray.slot) return refuse(FERRY_ERROR_ARGUMENT, stray, "points outside the graph");
        if (self->copy->has_guards) guards_fill(self->copy, &job->part, made);
        source = made;
    }
    if (source != job->buffer)
        simd()->copy(job->buffer, source, job->part.bytes, job->scratch != NULL);
    if (!job->part.has_open_words) return FERRY_OK;
    const tile_exchange exchange = exchange_of(self, source, moved);
    return unlisted_send(&job->part, &exchange);
}

static ferry_status gather_masked(pass *self, tile_job *job) {
    tile_mask mask;
    cutout_mark_values(self->cutout, self->copy, &job->part, &mask);
    memcpy(job->bits, mask.words, (size_t)divide_up(job->part.bytes, 8));
    return gather(self, job, &mask);
}

static ferry_status compare(tile_job *job) {
    const difference found = tile_compare(&job->part, job->buffer);
    return found.slot ? refuse(FERRY_ERROR_SHAPE, found, "differs on the device") : FERRY_OK;
}

static ferry_status scatter(pass *self, tile_job *job) {
    const cutout *shown = self->cutout;
    tile *part = &job->part;
    tile_mask mask, kept;
    const bool is_partial = shown->choice || part->offset < shown->first ||
                            self->copy->unlinked_slots || may_miss_slots(shown, self->copy);
    char *plain = is_partial ? NULL : tile_plain_source(part);
    bool has_mask = is_partial || (!plain && tile_has_overlaps(part));
    if (has_mask) cutout_mark_values(shown, self->copy, part, &mask);
    const tile_exchange exchange = exchange_of(self, job->buffer, has_mask ? &mask : NULL);
    if (part->has_open_words && unlisted_receive(part, &exchange, &kept)) {
        if (!has_mask) cutout_mark_values(shown, self->copy, part, &mask);
        mask_subtract(&mask, &kept, part->bytes);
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

/* Acts on the tiles in a range of the packed form, whose first byte is at `job.buffer`. */
static ferry_status act_on_tiles(pass *self, tile_job job, int64_t first, int64_t last) {
    const cutout *shown = self->cutout;
    const image_span *own = span_at(shown->spans.items, shown->spans.count, first);
    for (int64_t at = first, bytes; at < last; at += bytes, own += at == own[1].packed) {
        const int64_t offset = own->offset + (at - own->packed);
        bytes = min64(TILE_BYTES, min64(own[1].packed, last) - at);
        job.part = cutout_open_tile(shown, (uintptr_t)self->copy->image, self->user, offset, bytes);
        TRY(self->kind == PASS_SEND      ? gather(self, &job, NULL)
            : self->kind == PASS_MERGE   ? gather_masked(self, &job)
            : self->kind == PASS_COMPARE ? compare(&job)
                                         : scatter(self, &job));
        job.buffer += bytes;
        if (job.bits) job.bits += bytes / 8;
    }
    return FERRY_OK;
}

/* ---- Segments ---- */

/* A range of the packed form: one span, or all of them. */
typedef struct pass_range {
    pass *pass;
    int64_t first, last;
    spans_place place; /* of its first byte */
} pass_range;

static ferry_status move_tiles(void *host, const host_range *range) {
    const pass_range *self = host;
    /* The scratch for a tile is too large for a small stack. If there is no memory for it, the tile
     * is gathered straight into the ring, which is only slower. */
    char *scratch = self->pass->kind == PASS_SEND && range->streaming
                        ? aligned_alloc(CACHE_LINE, TILE_BYTES)
                        : NULL;
    const tile_job job = {
        .buffer = range->buffer, .streaming = range->streaming, .scratch = scratch};
    const int64_t first = self->first + range->offset;
    const ferry_status status = act_on_tiles(self->pass, job, first, first + range->bytes);
    free(scratch);
    return status;
}

static ferry_status make_blocks(void *host, const host_range *range) {
    const pass_range *self = host;
    for (int64_t at = 0; at < range->bytes; at += MERGE_BLOCK_BYTES) {
        char *block = memset(range->buffer + at, 0, MERGE_BLOCK_BYTES);
        const int64_t first =
            self->first + (range->offset + at) / MERGE_BLOCK_BYTES * MERGE_VALUE_BYTES;
        TRY(act_on_tiles(self->pass, (tile_job){.buffer = block, .bits = block + MERGE_VALUE_BYTES},
                         first, min64(first + MERGE_VALUE_BYTES, self->last)));
    }
    return FERRY_OK;
}

static ferry_status merge_blocks(void *user, int64_t offset, int64_t bytes, char *staged,
                                 queue *in) {
    const pass_range *self = user;
    merge_job job = {self->place, staged};
    job.to.first = offset / MERGE_BLOCK_BYTES * MERGE_VALUE_BYTES;
    return work_launch(self->pass->work, &merge_kernel, &job,
                       bytes / MERGE_BLOCK_BYTES * MERGE_ITEMS, in);
}

static ferry_status pack_spans(void *user, int64_t offset, int64_t bytes, char *staged, queue *in) {
    const pass_range *self = user;
    pack_job job = {self->place, staged};
    job.from.first = offset;
    return work_launch(self->pass->work, &pack_kernel, &job, bytes / 8, in);
}

static segment segment_of(pass_range *range) {
    const pass *self = range->pass;
    const cutout *shown = self->cutout;
    segment part = {.bytes = range->last - range->first, .move = move_tiles, .host = range};
    part.is_costly = shown->map->bytes < shown->map->records.count * CHEAP_RECORD_BYTES ||
                     range->place.spans != NULL;
    part.user = range;
    if (self->kind == PASS_MERGE) {
        part.bytes = divide_up(part.bytes, MERGE_VALUE_BYTES) * MERGE_BLOCK_BYTES;
        part.move = make_blocks;
        part.arrange = merge_blocks;
    } else if (range->place.spans) {
        part.arrange = pack_spans;
    } else {
        part.device = range->place.image;
        part.element_bytes = SEGMENT_ELEMENT_BYTES;
    }
    if (shown->fetched && self->kind >= PASS_COMPARE) part.block = shown->fetched + range->first;
    return part;
}

static ferry_status transfer_ranges(pass_range *ranges, int count) {
    segment segments[UNPACKED_SPANS];
    for (int i = 0; i < count; i++) segments[i] = segment_of(&ranges[i]);
    const pass *self = ranges->pass;
    return work_transfer(self->work, self->kind >= PASS_COMPARE ? DOWNLOAD : UPLOAD, segments,
                         count);
}

static ferry_status cross_bus(pass *self) {
    const span_list spans = self->cutout->spans;
    char *image = self->copy->image;
    pass_range ranges[UNPACKED_SPANS];
    if (spans.count > UNPACKED_SPANS && self->cutout->packs) {
        TRY(spans_send(&self->cutout->sent, spans, self->work));
        *ranges = (pass_range){
            self, 0, spans_bytes(spans), {image, self->cutout->sent.items, spans.count, 0}};
        return transfer_ranges(ranges, 1);
    }
    for (int64_t done = 0; done < spans.count; done += UNPACKED_SPANS) {
        const int count = (int)min64(UNPACKED_SPANS, spans.count - done);
        const image_span *own = spans.items + done;
        for (int i = 0; i < count; i++)
            ranges[i] = (pass_range){
                self, own[i].packed, own[i + 1].packed, {.image = image + own[i].offset}};
        TRY(transfer_ranges(ranges, count));
    }
    return FERRY_OK;
}

/* A small cutout crosses the bus once, and not once for each of a download's two passes. */
static ferry_status act_on_fetched(pass *self) {
    cutout *shown = self->cutout;
    const int64_t bytes = spans_bytes(shown->spans);
    if (!shown->fetched) {
        if (!(shown->fetched = malloc((size_t)bytes))) return FAIL_BOOKKEEPING();
        TRY(cross_bus(self));
    }
    pass_range all = {.pass = self, .last = bytes};
    const segment part = {.bytes = bytes, .move = move_tiles, .host = &all, .is_costly = true};
    return segment_move_parallel(&part, &(host_range){0, bytes, shown->fetched, DOWNLOAD, false},
                                 self->work->context->workers);
}

ferry_status cutout_pass(cutout *self, pass_kind kind, ferry_deep *copy, const ferry_work *work,
                         void *user) {
    const int64_t bytes = spans_bytes(self->spans);
    if (!bytes) return FERRY_OK;
    pass job = {kind, self, copy, work, user, MAPPINGS(true)};
    const ferry_status status =
        kind >= PASS_COMPARE && bytes <= ONE_COPY_BYTES ? act_on_fetched(&job) : cross_bus(&job);
    mappings_free(&job.addresses);
    return status;
}
