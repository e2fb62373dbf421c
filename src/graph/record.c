/* Puts a traversal's records in address order. */
#include "graph/record.h"

/* Rows of one type that overlap may become one if their elements coincide. Where nothing in an
 * element is told apart, it is enough that they are aligned alike. */
static bool can_merge(record earlier, record later, const schema *types) {
    const uint64_t into = record_address(later) - record_address(earlier);
    if ((uint16_t)(earlier.key ^ later.key) || into >= earlier.value) return false;
    const row_type *type = record_type(later, types);
    if (type->is_traversed || (type->marker.bytes && into + later.value != earlier.value))
        return false;
    return into % (uint64_t)(type->described || type->votes ? type->size : type->alignment) == 0;
}

/* Merges sorted records, and leaves empty ones behind. `latest` remembers a record of each type,
 * modulo `latest_count`, which is a power of two. */
static void merge_rows(record *items, int64_t count, const schema *types, record **latest,
                       int64_t latest_count) {
    memset(latest, 0, (size_t)latest_count * sizeof *latest);
    for (record *row = items; row < items + count; row++) {
        record **earlier = &latest[row->key & (uint64_t)(latest_count - 1)];
        if (!*earlier || !can_merge(**earlier, *row, types)) {
            *earlier = row;
            continue;
        }
        const uint64_t end = record_address(*row) - record_address(**earlier) + row->value;
        if (end > (*earlier)->value) (*earlier)->value = end;
        *row = (record){record_key(record_address(*row), 0), 0};
    }
}

/* This misses rows in other buckets, and those of types that collide. For short rows, that only
 * means that a few bytes are copied twice. */
static void merge_bucket(const void *types, record *items, int64_t count) {
    enum { REMEMBERED = 16 };
    record *latest[REMEMBERED];
    merge_rows(items, count, types, latest, REMEMBERED);
}

static int64_t list_runs(sort_run *runs, record_source source) {
    int64_t count = sort_cut_runs(runs, 0, source.array);
    for (const arena_chunk *chunk = source.chunks; chunk; chunk = chunk->older)
        count = sort_cut_runs(
            runs, count,
            (sort_run){(const record *)chunk->data, chunk->used_bytes / (int64_t)sizeof(record)});
    return count;
}

ferry_status records_sort(record_list *sorted, record_source source, const schema *types,
                          counted_heap *heap, const workers *pool) {
    const int64_t run_count = list_runs(NULL, source);
    sort_run *runs = heap_allocate(heap, run_count * (int64_t)sizeof *runs);
    if (!runs) return FAIL_BOOKKEEPING();
    list_runs(runs, source);
    sorted->count = 0;
    for (int64_t i = 0; i < run_count; i++) sorted->count += runs[i].count;
    sorted->items = heap_allocate_shared(heap, sorted->count * (int64_t)sizeof(record), pool);
    const ferry_status status =
        sorted->items
            ? sort_runs(sorted->items, &(sort_job){runs, run_count, TYPE_BITS, merge_bucket, types},
                        pool)
            : FAIL_BOOKKEEPING();
    heap_free(heap, runs);
    return status;
}

static ferry_status keep_merged(arena *kept, record_list sorted, const schema *types) {
    const int64_t latest_count = 2 * power_of_two_at_most(types->count);
    record **latest = heap_allocate(kept->heap, latest_count * (int64_t)sizeof *latest);
    if (!latest) return FAIL_BOOKKEEPING();
    merge_rows(sorted.items, sorted.count, types, latest, latest_count);
    heap_free(kept->heap, latest);
    for (int64_t i = 0; i < sorted.count; i++)
        if (sorted.items[i].value) TRY(record_keep(kept, sorted.items[i]));
    return FERRY_OK;
}

ferry_status records_merge_long(arena *kept, const arena *long_rows, const schema *types,
                                const workers *pool) {
    if (!long_rows->newest) return FERRY_OK;
    record_list sorted = {0};
    ferry_status status = records_sort(&sorted, (record_source){.chunks = long_rows->newest}, types,
                                       kept->heap, pool);
    if (!status) status = keep_merged(kept, sorted, types);
    heap_free(kept->heap, sorted.items);
    return status;
}
