#include "graph/column.h"

#include "graph/tile_records.h"

#include <stdlib.h>

/* ---- What the live map says of a member. That takes a look at every tile, so it is kept. ---- */

typedef struct column_facts {
    struct column_facts *next;
    selected_member member;
    _Atomic int64_t structs;
    atomic_bool meets_structure; /* in some struct, it is part of a slot or a marker */
} column_facts;

static void note_struct(column_facts *self, const tile *part, const tile_mask *values, int64_t at,
                        int64_t *structs) {
    int64_t first = at + self->member.run.offset, bytes = self->member.run.bytes;
    *structs += at >= 0;
    clip(part, &first, &bytes);
    if (mask_find(values, first, first + bytes, false) < first + bytes)
        self->meets_structure = true;
}

static void learn_from_tile(void *user, tile *part) {
    column_facts *self = user;
    const row_type *type = self->member.type;
    tile_mask values, structure;
    bool has_masks = false;
    int64_t structs = 0;
    for (tile_record row = before_records(part); next_record(&row, part);) {
        if (row.type != type) continue;
        if (!has_masks) {
            tile_mark_objects(part, &values);
            tile_mark_slots(part, &structure, ALL_SLOTS);
            mask_subtract(&values, &structure, part->bytes);
            has_masks = true;
        }
        for (uint64_t rest = type->is_traversed ? row.elements : 0; rest; rest &= rest - 1)
            note_struct(self, part, &values, row.at + step_to(rest), &structs);
        const int64_t end = type->is_traversed ? INT64_MIN : min64(row.at + row.bytes, part->bytes);
        for (int64_t at = row.at < 0 ? row.at % type->size : row.at; at < end; at += type->size)
            note_struct(self, part, &values, at, &structs);
    }
    self->structs += structs;
}

static ferry_status facts_of(const column_facts **facts, ferry_deep *copy, selected_member member,
                             const workers *pool) {
    for (*facts = copy->columns; *facts; *facts = (*facts)->next)
        if (!memcmp(&(*facts)->member, &member, sizeof member)) return FERRY_OK;
    column_facts *added = heap_allocate(&copy->heap, sizeof *added);
    if (!added) return FAIL_BOOKKEEPING();
    *added = (column_facts){.next = copy->columns, .member = member};
    map_for_each_tile(copy->live, 0, NULL, pool, learn_from_tile, added);
    *facts = copy->columns = added;
    return FERRY_OK;
}

void column_facts_free(ferry_deep *copy) {
    for (column_facts *each = copy->columns, *next; each; each = next) {
        next = each->next;
        heap_free(&copy->heap, each);
    }
    copy->columns = NULL;
}

/* ---- Finding the runs ---- */

typedef struct run_search {
    const row_type *type;
    atomic_int count;
    sort_item runs[MOST_COLUMN_RUNS]; /* the first address of each, and its end */
} run_search;

static ferry_status note_run(void *user, const row_type *type, const char *first, int64_t count,
                             const path_step *step) {
    (void)step;
    run_search *self = user;
    if (type != self->type || !count) return FERRY_OK;
    const int number = self->count++;
    if (number >= MOST_COLUMN_RUNS) return FERRY_STOPPED;
    self->runs[number] = (sort_item){(uintptr_t)first, (uintptr_t)(first + count * type->size)};
    return FERRY_OK;
}

static int by_address(const void *a, const void *b) {
    const uint64_t first = ((const sort_item *)a)->key, second = ((const sort_item *)b)->key;
    return (first > second) - (first < second);
}

/* Joins the runs that overlap, and returns their structs; or -1 if any is not one of the map's. */
static int64_t join_runs(run_search *self, const address_map *map) {
    const row_type *type = self->type;
    const uint64_t size = (uint64_t)type->size;
    qsort(self->runs, (size_t)self->count, sizeof *self->runs, by_address);
    int count = 0;
    for (const sort_item *run = self->runs; run < self->runs + self->count; run++) {
        sort_item *last = &self->runs[max64(count - 1, 0)];
        if (!count || run->key >= last->value)
            self->runs[count++] = *run;
        else if ((run->key - last->key) % size)
            return -1;
        else if (run->value > last->value)
            last->value = run->value;
    }
    self->count = count;
    int64_t structs = 0;
    for (const sort_item *run = self->runs; run < self->runs + count; run++) {
        if (!map_holds(map, type, run->key, 1, false) ||
            !map_holds(map, type, run->value - size, 1, false) ||
            run->value > map_region_at(map, run->key)->end)
            return -1;
        structs += (int64_t)((run->value - run->key) / size);
    }
    return structs;
}

static ferry_status list_columns(column_list *columns, run_search *search,
                                 const member_choice *choice, ferry_deep *copy,
                                 const workers *pool) {
    const int64_t structs = join_runs(search, copy->live), size = search->type->size;
    if (structs <= 0) return FERRY_OK;
    for (int i = 0; i < choice->count; i++) {
        const column_facts *facts;
        TRY(facts_of(&facts, copy, choice->members[i], pool));
        if (facts->structs != structs || facts->meets_structure) return FERRY_OK;
    }
    columns->items = malloc((size_t)choice->count * (size_t)search->count * sizeof(column));
    if (!columns->items) return FAIL_BOOKKEEPING();
    for (const sort_item *run = search->runs; run < search->runs + search->count; run++)
        for (int i = 0; i < choice->count; i++) {
            const byte_run member = choice->members[i].run;
            const uint64_t first = run->key + (uint64_t)member.offset;
            columns->items[columns->count++] =
                (column){(char *)first, region_place(map_region_at(copy->live, run->key), first),
                         (int64_t)(run->value - run->key) / size, member.bytes, size};
        }
    return FERRY_OK;
}

/* The runs are not read, so whatever they lead to is missed. If they are all the structs that the
 * map has, that was nothing. */
ferry_status columns_find(column_list *columns, record_list *way, member_group *members,
                          ferry_deep *copy, traversal_job job) {
    const member_choice *choice = &members->choice;
    run_search search = {.type = choice->members->type};
    if (copy->unlinked_slots) return FERRY_OK;
    for (int i = 0; i < choice->count; i++)
        if (!votes_are_closed(search.type, choice->members[i].run)) return FERRY_OK;
    job.inspect = note_run;
    job.user = &search;
    type_guide *guide = &members->guides[search.type->number];
    guide->is_leaf = true;
    saved_error earlier;
    error_set_aside(&earlier);
    traversal_summary summary;
    ferry_status status = traverse(&summary, way, &job);
    guide->is_leaf = false;
    /* Any fault in the structure is met again by the traversal that takes this one's place. */
    if (!status)
        status = list_columns(columns, &search, choice, copy, job.pool);
    else if (status != FERRY_ERROR_HOST_MEMORY)
        status = FERRY_OK;
    if (!status) error_put_back(&earlier);
    if (columns->count) return status;
    heap_free(job.heap, way->items);
    *way = (record_list){0};
    return status;
}

/* ---- Moving them ---- */

typedef struct moving_column {
    column own;
    direction way;
    char *device;
    const ferry_work *work;
} moving_column;

/* A download writes only what differs, since the structs may be in read-only memory. */
FOLDED void move_members(char *host, char *packed, int64_t count, int64_t bytes,
                         int64_t struct_bytes, direction way) {
    for (; count--; host += struct_bytes, packed += bytes) {
        __builtin_prefetch(address_plus(host, COLUMN_PREFETCHED_STRUCTS * struct_bytes));
        if (way == UPLOAD)
            memcpy(packed, host, (size_t)bytes);
        else if (memcmp(host, packed, (size_t)bytes) != 0)
            memcpy(host, packed, (size_t)bytes);
    }
}

static ferry_status move_on_host(void *user, const host_range *range) {
    const column *own = user;
    const int64_t size = own->member_bytes, step = own->struct_bytes;
    for (int64_t done = 0, count, bytes; done < range->bytes; done += count * bytes) {
        const int64_t at = range->offset + done, left = range->bytes - done;
        char *host = own->host + at / size * step + at % size, *packed = range->buffer + done;
        bytes = min64(size - at % size, left);
        count = bytes < size ? 1 : left / size;
        if (bytes == 8)
            move_members(host, packed, count, 8, step, range->direction);
        else if (bytes == 4)
            move_members(host, packed, count, 4, step, range->direction);
        else
            move_members(host, packed, count, bytes, step, range->direction);
    }
    return FERRY_OK;
}

static ferry_status move_on_device(void *user, int64_t offset, int64_t bytes, char *staged,
                                   queue *in) {
    const moving_column *self = user;
    const column *own = &self->own;
    const int unit =
        (int)power_of_two_in((uint64_t)(own->offset | own->member_bytes | own->struct_bytes), 8);
    const column_job job = {
        self->device,         staged, offset, own->member_bytes, own->struct_bytes, unit,
        self->way == DOWNLOAD};
    return work_launch(self->work, &column_kernel, &job, bytes / unit, in);
}

/* Selected members may overlap, so each column is a transfer of its own. */
ferry_status columns_move(const column_list *columns, direction way, const ferry_deep *copy,
                          const ferry_work *work) {
    for (int i = 0; i < columns->count; i++) {
        moving_column each = {columns->items[i], way, copy->image + columns->items[i].offset, work};
        const segment part = {.bytes = each.own.count * each.own.member_bytes,
                              .move = move_on_host,
                              .host = &each.own,
                              .is_costly = true,
                              .arrange = move_on_device,
                              .user = &each};
        TRY(work_transfer(work, way, &part, 1));
    }
    return FERRY_OK;
}
