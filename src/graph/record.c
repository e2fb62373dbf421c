/* Puts a walk's records in address order. */
#include "graph/record.h"

/* Without this, a table that a million structs share would be copied a million times. */
static void merge_rows(const void *kinds, record *items, int64_t count) {
    enum { REMEMBERED = 16 };
    record *latest[REMEMBERED] = {0};
    for (record *row = items; row < items + count; row++) {
        record **place = &latest[row->key % REMEMBERED], *earlier = *place;
        *place = row;
        if (!earlier || (uint16_t)(earlier->key ^ row->key)) continue;
        const uint64_t into = record_address(*row) - record_address(*earlier);
        if (into >= earlier->value) continue;
        const kind *own = record_kind(*row, kinds);
        const uint64_t end = into + row->value;
        if (own->is_walked || into % (uint64_t)own->size) continue;
        if (own->guard.bytes && end != earlier->value) continue;
        if (end > earlier->value) earlier->value = end;
        *row = (record){record_key(record_address(*row), 0), 0};
        *place = earlier;
    }
}

ferry_status records_sort(record **sorted, const sort_run *runs, int64_t run_count,
                          const schema *kinds, ledger *books, const workers *pool) {
    int64_t total = 0;
    for (int64_t i = 0; i < run_count; i++) total += runs[i].count;
    *sorted = ledger_allocate_shared(books, total * (int64_t)sizeof(record), pool);
    if (!*sorted) return FAIL_BOOKKEEPING();
    return sort_runs(*sorted, &(sort_job){runs, run_count, KIND_BITS, merge_rows, kinds}, pool);
}
