/* ferry_deep_pin: a selection as a kind of pin. Its values become the link's ranges, and the link
 * watches the bytes of its structure, on the host and on the device.
 *
 * If the objects cannot be registered where they lie, the link takes a packed copy of them in
 * pinned memory, which host functions fill and empty in the stream's turn. */
#include "graph/selection.h"
#include "graph/tile_records.h"
#include "pinned/pinned.h"

#include <stdlib.h>

/* Bytes that lie together on both sides. */
typedef struct piece_of_copy {
    char *host;
    int64_t offset, bytes; /* in the image */
    int64_t staged;        /* its place in the packed copy */
} piece_of_copy;

typedef struct piece_list {
    piece_of_copy *items;
    int64_t count, room;
} piece_list;

typedef struct pinned_graph {
    ferry_pinned base;
    ferry_deep *copy;
    ferry_graph graph;
    void *lists[FERRY_MAX_PARTS]; /* its own copies of the graph's lists of objects */
    piece_list values, structure;
    bool has_unlisted; /* words that are watched since they look like pointers */
    char *staging;     /* NULL if the link has the objects themselves */
    int64_t staged_bytes;
} pinned_graph;

/* ---- Listing the pieces ---- */

static ferry_status add_piece(piece_list *self, char *host, int64_t offset, int64_t bytes) {
    piece_of_copy *last = self->count ? &self->items[self->count - 1] : NULL;
    if (last && last->host + last->bytes == host && last->offset + last->bytes == offset) {
        last->bytes += bytes;
        return FERRY_OK;
    }
    if (!self->items || self->count == self->room) {
        self->room = max64(2 * self->room, 64);
        piece_of_copy *items = realloc(self->items, (size_t)self->room * sizeof *items);
        if (!items) return FAIL_HOST_MEMORY("a pin");
        self->items = items;
    }
    self->items[self->count++] = (piece_of_copy){host, offset, bytes, 0};
    return FERRY_OK;
}

static ferry_status add_marked(piece_list *list, const tile *part, const tile_mask *mask) {
    const region *near = part->first_region;
    for (int64_t at = 0, end; (at = mask_find(mask, at, part->bytes, true)) < part->bytes;
         at = end) {
        const uint64_t offset = (uint64_t)(part->offset + at);
        while (near[1].offset <= offset) near++;
        end =
            mask_find(mask, at, min64(part->bytes, (int64_t)near[1].offset - part->offset), false);
        TRY(add_piece(list, (char *)(near->start + (offset - near->offset)), (int64_t)offset,
                      end - at));
    }
    return FERRY_OK;
}

/* A word that was selected on its own is meant to move, whatever it holds. */
static bool is_single_words(const cutout *shown) {
    const member_choice *choice = shown->choice;
    for (int i = 0; choice && i < choice->count; i++)
        if (choice->members[i].run.bytes > POINTER_BYTES) return false;
    return choice ? !choice->leads_on : shown->last - shown->first <= POINTER_BYTES;
}

/* An unlinked object within a live one may be linked in again while the pin lasts. Its slots would
 * then stop being values, which the pin could not follow. */
static ferry_status refuse_unlinked_slots(const ferry_deep *copy, const cutout *shown, tile *part) {
    if (copy->live == &copy->map || !copy->map.has_overlaps) return FERRY_OK;
    const tile all = tile_open(&copy->map, 0, NULL, part->offset, part->bytes);
    const tile live = tile_open(copy->live, 0, NULL, part->offset, part->bytes);
    tile_mask unlinked, other;
    tile_mark_slots(&all, &unlinked, UNLINKED_SLOTS);
    tile_mark_slots(&live, &other, ALL_SLOTS);
    mask_subtract(&unlinked, &other, part->bytes);
    tile_mark_values(part, &other, shown->choice);
    for (int64_t i = 0; i < divide_up(part->bytes, 64); i++)
        if (unlinked.words[i] & other.words[i])
            return FAIL(FERRY_ERROR_UNSUPPORTED,
                        "the selection holds a pointer or length that relinking has dropped, so it "
                        "cannot be pinned: select less, or upload again");
    return FERRY_OK;
}

/* A pointer that has no line is watched and not moved, as a pull could not tell an old one. */
static ferry_status add_tile(pinned_graph *self, const cutout *shown, tile *part, bool is_moved) {
    tile_mask values, structure, unlisted;
    tile_mark_slots(part, &structure, STRUCTURE_SLOTS);
    if (!is_moved) return add_marked(&self->structure, part, &structure);
    TRY(refuse_unlinked_slots(self->copy, shown, part));
    cutout_mark_values(shown, self->copy, part, &values);
    mask_subtract(&values, &structure, part->bytes);
    unlisted = values;
    if (!is_single_words(shown)) unlisted_unmark_pointers(part, &values);
    mask_subtract(&unlisted, &values, part->bytes);
    self->has_unlisted |= mask_find(&unlisted, 0, part->bytes, true) < part->bytes;
    TRY(add_marked(&self->structure, part, &unlisted));
    return add_marked(&self->values, part, &values);
}

static ferry_status add_cutout(pinned_graph *self, const cutout *shown, bool is_moved) {
    for (const image_span *own = shown->spans.items; own < shown->spans.items + shown->spans.count;
         own++) {
        const int64_t end = min64(own->offset + (own[1].packed - own->packed), shown->last);
        for (int64_t at = own->offset; at < end; at += TILE_BYTES) {
            tile part = cutout_open_tile(shown, 0, NULL, at, min64(TILE_BYTES, end - at));
            TRY(add_tile(self, shown, &part, is_moved));
        }
    }
    return FERRY_OK;
}

static ferry_status add_column(pinned_graph *self, const column_set *set, selected_member member) {
    const int64_t size = member.type->size;
    for (int64_t i = 0; i < set->runs.count; i++) {
        const image_span *run = &set->runs.items[i];
        for (int64_t at = member.run.offset; at < (run[1].packed - run->packed) * size; at += size)
            TRY(add_piece(&self->values, set->hosts[i] + at, run->offset + at, member.run.bytes));
    }
    return FERRY_OK;
}

static ferry_status add_portion(pinned_graph *self, portion *own) {
    TRY(add_cutout(self, &own->moved, true));
    TRY(add_cutout(self, &own->moved, false));
    TRY(add_cutout(self, &own->compared, false));
    for (int i = 0; own->columns.runs.count && i < own->columns.choice->count; i++)
        TRY(add_column(self, &own->columns, own->columns.choice->members[i]));
    return FERRY_OK;
}

static int by_offset(const void *a, const void *b) {
    const int64_t first = ((const piece_of_copy *)a)->offset,
                  second = ((const piece_of_copy *)b)->offset;
    return (first > second) - (first < second);
}

/* Parts may overlap, and no byte must be moved twice at once. A packed piece lies in its words as
 * it does on the device. */
static void settle_pieces(piece_list *self, int64_t *staged_bytes) {
    if (!self->count) return;
    qsort(self->items, (size_t)self->count, sizeof *self->items, by_offset);
    piece_of_copy *last = self->items;
    for (const piece_of_copy *next = last + 1; next < self->items + self->count; next++) {
        const int64_t into = next->offset - last->offset;
        if (into <= last->bytes && next->host == last->host + into)
            last->bytes = max64(last->bytes, into + next->bytes);
        else
            *++last = *next;
    }
    self->count = last + 1 - self->items;
    for (piece_of_copy *each = self->items; each <= last; each++) {
        each->staged = *staged_bytes + ((each->offset - *staged_bytes) & 7);
        *staged_bytes = each->staged + each->bytes;
    }
}

static ferry_status list_pieces(pinned_graph *self) {
    selection parts;
    ferry_status status = selection_open(&parts, self->copy, &self->base.work, &self->graph);
    if (!status) status = selection_compare(&parts);
    for (portion *each = parts.first; each && !status; each = each->next)
        status = add_portion(self, each);
    TRY(selection_close(&parts, status));
    settle_pieces(&self->values, &self->staged_bytes);
    settle_pieces(&self->structure, &self->staged_bytes);
    for (int64_t i = 0; i < self->values.count; i++)
        self->base.bytes += self->values.items[i].bytes;
    return FERRY_OK;
}

/* ---- The packed copy ---- */

typedef struct staging_job {
    const piece_list *pieces;
    char *staging;
    direction way;
} staging_job;

/* A pull writes only what differs, since it may be a literal in read-only memory. */
static void stage_pieces(void *user, int64_t first, int64_t last) {
    const staging_job *job = user;
    for (const piece_of_copy *each = job->pieces->items + first; each < job->pieces->items + last;
         each++) {
        char *staged = job->staging + each->staged;
        if (job->way == UPLOAD)
            memcpy(staged, each->host, (size_t)each->bytes);
        else if (memcmp(each->host, staged, (size_t)each->bytes) != 0)
            memcpy(each->host, staged, (size_t)each->bytes);
    }
}

static void stage(const pinned_graph *self, const piece_list *pieces, direction way) {
    workers_for(self->base.work.context->workers, pieces->count, SHARE_CARDS, stage_pieces,
                &(staging_job){pieces, self->staging, way});
}

static void stage_structure(void *user) {
    stage(user, &((pinned_graph *)user)->structure, UPLOAD);
}

static void stage_all(void *user) {
    stage_structure(user);
    stage(user, &((pinned_graph *)user)->values, UPLOAD);
}

static void unstage_values(void *user) {
    const pinned_graph *self = user;
    if (!__atomic_load_n(&self->base.signals->has_fault, __ATOMIC_RELAXED))
        stage(self, &self->values, DOWNLOAD);
}

/* ---- The link ---- */

static char *linked_address(const pinned_graph *self, const piece_of_copy *own) {
    return self->staging ? self->staging + own->staged : own->host;
}

static ferry_status watch_piece(pinned_graph *self, const piece_of_copy *own) {
    for (int64_t at = 0, count, size; at < own->bytes; at += count * size) {
        size = power_of_two_in((uint64_t)(own->offset + at),
                               (uint64_t)power_of_two_at_most(min64(own->bytes - at, 8)));
        count = size == 8 ? (own->bytes - at) / 8 : 1;
        watched_run run = {
            .first = linked_address(self, own) + at, .step_bytes = size, .word_bytes = (int)size};
        TRY(link_watch(&self->base.link, run, count));
        run.first = self->copy->image + own->offset + at;
        TRY(link_watch_device(&self->base.link, run, count));
    }
    return FERRY_OK;
}

static ferry_status make_link(pinned_graph *self, const char **obstacle) {
    ferry_pinned *base = &self->base;
    TRY(link_open(&base->link, &base->work, base->fault, true, self->values.count, base->bytes));
    for (int64_t i = 0; i < self->values.count; i++) {
        const piece_of_copy *own = &self->values.items[i];
        TRY(link_add(&base->link, linked_address(self, own), self->copy->image + own->offset,
                     own->bytes));
    }
    for (int64_t i = 0; i < self->structure.count; i++)
        TRY(watch_piece(self, &self->structure.items[i]));
    return link_seal(&base->link, false, obstacle);
}

static ferry_status link_in_place_or_staged(pinned_graph *self) {
    ferry_pinned *base = &self->base;
    TRY(make_link(self, &base->obstacle));
    if (!base->obstacle) return FERRY_OK;
    link_close(&base->link, false);
    device *target = work_device(&base->work);
    TRY(target->backend->pin(target, (void **)&self->staging, (size_t)self->staged_bytes));
    stage_all(self);
    const char *obstacle = NULL;
    TRY(make_link(self, &obstacle));
    return obstacle ? FAIL(FERRY_ERROR_UNSUPPORTED, "nothing can be pinned: %s", obstacle)
                    : FERRY_OK;
}

/* ---- The kind ---- */

static ferry_status queue_transfer(ferry_pinned *base, direction way, queue *in) {
    pinned_graph *self = (pinned_graph *)base;
    device *target = work_device(&base->work);
    if (self->staging)
        TRY(target->backend->call(target, way == UPLOAD ? stage_all : stage_structure, self, in));
    TRY(link_queue_start(&base->link, way, in));
    TRY(link_queue_copy(&base->link, way, in));
    return self->staging && way == DOWNLOAD
               ? target->backend->call(target, unstage_values, self, in)
               : FERRY_OK;
}

static ferry_status move_unpinned(ferry_pinned *base, direction way) {
    pinned_graph *self = (pinned_graph *)base;
    return way == UPLOAD ? ferry_deep_refresh(self->copy, &self->graph, NULL)
                         : ferry_deep_download(&self->graph, self->copy, NULL);
}

static ferry_status explain(ferry_pinned *base, uint64_t fault) {
    const pinned_graph *self = (pinned_graph *)base;
    const ferry_deep *copy = self->copy;
    const uint64_t offset =
        (uintptr_t)link_changed_word(&base->link, fault).first - (uintptr_t)copy->image;
    return FAIL(FERRY_ERROR_SHAPE,
                "a pointer, length or tag under %s changed on the %s after ferry_deep_pin, so a "
                "queued push or pull moved nothing; the same call with no stream names it",
                copy->root_name, offset < (uint64_t)copy->bytes ? "device" : "host");
}

static void close_graph(ferry_pinned *base, bool is_lost) {
    pinned_graph *self = (pinned_graph *)base;
    device *target = work_device(&base->work);
    link_close(&base->link, is_lost);
    if (self->staging && !is_lost) target->backend->unpin(target, self->staging);
    free(self->values.items);
    free(self->structure.items);
    for (int i = 0; i < FERRY_MAX_PARTS; i++) free(self->lists[i]);
    buffer_drop(self->copy->storage, is_lost);
    copy_release_host_side(self->copy);
}

static const pin_kind graph_kind = {queue_transfer, move_unpinned, explain, close_graph};

/* ---- Making one ---- */

static ferry_status copy_lists(pinned_graph *self) {
    for (int i = 0; i < self->graph.part_count; i++) {
        ferry_part *part = &self->graph.parts[i];
        if (part->kind != FERRY_PART_OBJECTS || !part->count) continue;
        const size_t bytes = (size_t)part->count * sizeof(void *);
        if (!(self->lists[i] = malloc(bytes))) return FAIL_HOST_MEMORY("a pin");
        part->first = memcpy(self->lists[i], part->first, bytes);
    }
    return FERRY_OK;
}

static ferry_status set_up(pinned_graph *self) {
    TRY(list_pieces(self));
    if (!self->base.bytes && self->has_unlisted)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "the only values to pin look like pointers that have "
                                             "no line: select them as members if they are numbers");
    TRY(copy_lists(self));
    return self->base.obstacle || !self->base.bytes ? FERRY_OK : link_in_place_or_staged(self);
}

static ferry_status pin(ferry_pinned **pinned, ferry_deep *copy, const ferry_work *work,
                        const ferry_graph *graph) {
    TRY(copy_match_root(copy, work, graph));
    pinned_graph *self = calloc(1, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a pin");
    self->copy = copy;
    self->graph = *graph;
    self->graph.name = copy->root_name;
    copy->owners++;
    buffer_retain(copy->storage);
    ferry_status status = pinned_start(&self->base, &graph_kind, work);
    if (!status) status = set_up(self);
    return pinned_finish(pinned, &self->base, status);
}

ferry_status ferry_deep_pin(ferry_pinned **pinned, ferry_deep *copy, const ferry_graph *graph,
                            const ferry_options *options) {
    REQUIRE(pinned);
    *pinned = NULL;
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | NEEDS_VALUES, options));
    return copy_leave(&work, copy, pin(pinned, copy, &work, graph));
}
