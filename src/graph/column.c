/* Finds the runs of a column. */
#include "graph/column.h"

static bool is_run(record item) {
    return !(uint16_t)item.key && item.value;
}

/* Takes the runs out of the records, and joins those that meet. Each one's `offset` is its bytes
 * for now. */
static ferry_status take_runs(column_set *self, record_list *records, counted_heap *heap) {
    int64_t room = 1, count = 0, others = 0;
    for (int64_t i = 0; i < records->count; i++) room += is_run(records->items[i]);
    image_span *runs = self->runs.items = heap_allocate(heap, room * (int64_t)sizeof *runs);
    self->hosts = heap_allocate(heap, room * (int64_t)sizeof *self->hosts);
    if (!runs || !self->hosts) return FAIL_BOOKKEEPING();
    for (int64_t i = 0, start = 0, end = -1; i < records->count; i++) {
        const record item = records->items[i];
        if (!is_run(item)) {
            records->items[others++] = item;
            continue;
        }
        const int64_t first = (int64_t)record_address(item);
        if (first > end) self->hosts[count++] = (char *)(start = first);
        end = max64(end, first + (int64_t)item.value);
        runs[count - 1].offset = end - start;
    }
    records->count = others;
    self->runs.count = count;
    return FERRY_OK;
}

typedef struct run_placer {
    const column_set *columns;
    const address_map *map;
    atomic_bool has_stray;
} run_placer;

/* Gives each run its offset, and its number of structs as `packed`. */
static void place_runs(void *user, int64_t first, int64_t last) {
    run_placer *self = user;
    const row_type *type = self->columns->choice->members->type;
    const uint64_t size = (uint64_t)type->size, one = type->is_traversed ? 1 : size;
    for (int64_t i = first, hint = 0; i < last; i++) {
        image_span *run = &self->columns->runs.items[i];
        const uint64_t start = (uintptr_t)self->columns->hosts[i], bytes = (uint64_t)run->offset;
        const region *near = map_region_at(self->map, start);
        if (!near || bytes > near->end - start || bytes % size ||
            region_place(near, start) & (type->alignment - 1) ||
            !map_holds_record(self->map, &hint, (record){record_key(start, type->number), one}) ||
            !map_holds_record(self->map, &hint,
                              (record){record_key(start + bytes - size, type->number), one})) {
            self->has_stray = true;
            return;
        }
        *run = (image_span){region_place(near, start), (int64_t)(bytes / size)};
    }
}

/* Returns the structs of all the runs, or -1 if any run is not one of the map's. */
static int64_t place_all(const column_set *self, const address_map *map, const workers *pool) {
    run_placer job = {self, map, false};
    workers_for(pool, self->runs.count, SHARE_LOOKUPS, place_runs, &job);
    if (job.has_stray) return -1;
    image_span *runs = self->runs.items;
    int64_t structs = 0;
    for (int64_t i = 0; i < self->runs.count; i++) {
        const int64_t own = runs[i].packed;
        runs[i].packed = structs;
        structs += own;
    }
    runs[self->runs.count] = (image_span){0, structs};
    return structs;
}

/* Short runs only leave `records` empty. So does any fault in the structure, which is met again by
 * the traversal that takes this one's place. */
static ferry_status traverse_to_runs(record_list *records, type_guide *guide,
                                     const traversal_job *job) {
    saved_error earlier;
    error_set_aside(&earlier);
    traversal_summary summary;
    guide->is_leaf = true;
    const ferry_status status = traverse(&summary, records, job);
    guide->is_leaf = false;
    if (status == FERRY_ERROR_HOST_MEMORY) return status;
    if (status) records->count = 0;
    error_put_back(&earlier);
    return FERRY_OK;
}

/* The runs are not read, so whatever they lead to is missed. If they are all the structs that the
 * map has, that was nothing. */
ferry_status columns_find(column_set *self, record_list *way, member_group *members,
                          ferry_deep *copy, traversal_job job) {
    const member_choice *choice = self->choice = &members->choice;
    const row_type *type = choice->members->type;
    if (copy->unlinked_slots) return FERRY_OK;
    for (int i = 0; i < choice->count; i++)
        if (!votes_are_closed(type, choice->members[i].run)) return FERRY_OK;
    TRY(traverse_to_runs(way, &members->guides[type->number], &job));
    TRY(take_runs(self, way, job.heap));
    const int64_t structs = place_all(self, copy->live, job.pool);
    int64_t length = structs;
    for (int i = 0; i < choice->count && length == structs && structs > 0; i++)
        TRY(column_length(&length, copy, choice->members[i], job.pool));
    if (length == structs && structs > 0) return FERRY_OK;
    columns_free(self, job.heap);
    heap_free(job.heap, way->items);
    *way = (record_list){0};
    return FERRY_OK;
}

void columns_free(column_set *self, counted_heap *heap) {
    heap_free(heap, self->runs.items);
    heap_free(heap, self->hosts);
    *self = (column_set){0};
}
