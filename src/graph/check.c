/* Looks for pointers that have no line. Where the compiler has said which members are pointers, an
 * upload refuses any that holds a host address. ferry_deep_check judges the other words too. */
#include "graph/copy.h"

#include <inttypes.h>
#include <stdlib.h>

/* ---- The pointers that the compiler knows of ---- */

typedef struct pointer_search {
    const address_map *map;
    const ferry_work *work; /* NULL on the workers' threads, which cannot ask the device */
    mappings addresses;
    _Atomic int64_t first; /* of the records that may have a host address */
    uint64_t usable_page;  /* the last that was found to be pinned or managed */
} pointer_search;

static bool is_host_address(pointer_search *self, uint64_t value) {
    if (value / LOWEST_ADDRESS == self->usable_page || !mappings_hold(&self->addresses, value))
        return false;
    if (!self->work || work_classify(self->work, (void *)value, 1) == MEMORY_HOST) return true;
    self->usable_page = value / LOWEST_ADDRESS;
    return false;
}

/* The offset of a pointer that holds a host address in any element of the record, or -1. */
static int64_t find_host_address(pointer_search *self, record item) {
    const row_type *type = record_type(item, self->map->types);
    const int64_t step = type->is_traversed ? BIT_BYTES : type->size;
    for (int64_t i = 0; i < type->unlisted_count; i++)
        for (int64_t at = 0; at + type->size <= record_bytes(item, type); at += step) {
            if (type->is_traversed && !(item.value >> at / BIT_BYTES & 1)) continue;
            const char *pointer = (char *)record_address(item) + at + type->unlisted[i];
            if (is_host_address(self, LOAD_AS(uint64_t, pointer))) return type->unlisted[i];
        }
    return -1;
}

static void search_records(void *user, int64_t first, int64_t last) {
    pointer_search *self = user;
    for (int64_t i = first; i < last && i < self->first; i++)
        if (find_host_address(self, self->map->records.items[i]) >= 0)
            atomic_lower(&self->first, i);
}

static ferry_status refuse_first(pointer_search *self) {
    for (int64_t i = self->first; i < self->map->records.count; i++) {
        const record item = self->map->records.items[i];
        const int64_t offset = find_host_address(self, item);
        if (offset < 0) continue;
        const row_type *type = record_type(item, self->map->types);
        if (!type->described)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "the elements of %s in %s hold a host address at offset %" PRId64
                        ", but are described as plain values: use FERRY_STRUCTS",
                        type->member, type->struct_name, offset);
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "%s holds a host address at offset %" PRId64 ", but has no line for it: "
                    "give that pointer one, such as FERRY_VALUES or FERRY_HOST_ONLY",
                    type->struct_name, offset);
    }
    return FERRY_OK;
}

ferry_status copy_refuse_unlisted(const ferry_deep *self, const address_map *map,
                                  const ferry_work *work) {
    bool has_any = false;
    for (int number = 0; number < self->type_count; number++)
        has_any |= schema_type(&self->types, number)->unlisted_count > 0;
    if (!has_any) return FERRY_OK;
    pointer_search search = {map, .addresses = MAPPINGS(false), .first = map->records.count};
    workers_for(work->context->workers, map->records.count, SHARE_RECORDS, search_records, &search);
    search.work = work;
    const ferry_status status = refuse_first(&search);
    mappings_free(&search.addresses);
    return status;
}

/* ---- ferry_deep_check ----
 * A word of a struct is reported if it holds an address that this process can read in at least half
 * of the objects where it is not zero, since integers look like addresses now and then. */

typedef struct word_count {
    int64_t addresses, numbers;
} word_count;

typedef struct word_counter {
    mappings addresses;
    tile_mask values;    /* of the present tile */
    word_count **counts; /* for each type that could hold a pointer, one for each word */
} word_counter;

static void count_word(void *user, const row_type *type, int64_t word, int64_t at,
                       const char *host) {
    word_counter *self = user;
    const uint64_t value = LOAD_AS(uint64_t, host);
    if (!value || (uint8_t)(self->values.words[at / 64] >> at % 64) != UINT8_MAX) return;
    word_count *count = &self->counts[type->number][word];
    ++*(mappings_hold(&self->addresses, value) ? &count->addresses : &count->numbers);
}

static ferry_status report(const row_type *type, const word_count *words) {
    for (int64_t word = 0; words && word < type->size / POINTER_BYTES; word++) {
        if (!words[word].addresses || words[word].addresses < words[word].numbers) continue;
        if (type->described)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "%s holds a host address at offset %" PRId64 " (%" PRId64
                        " found), but has no line for it",
                        type->struct_name, word * POINTER_BYTES, words[word].addresses);
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the elements of %s in %s hold a host address at offset %" PRId64 " (%" PRId64
                    " found), but are described as plain values",
                    type->member, type->struct_name, word * POINTER_BYTES, words[word].addresses);
    }
    return FERRY_OK;
}

static ferry_status count_and_report(word_counter *self, const ferry_deep *copy) {
    for (int number = 0; number < copy->type_count; number++) {
        const row_type *type = schema_type(&copy->types, number);
        if (!type->votes) continue;
        self->counts[number] = calloc((size_t)(type->size / POINTER_BYTES), sizeof(word_count));
        if (!self->counts[number]) return FAIL_BOOKKEEPING();
    }
    for (int64_t at = 0; at < copy->map.bytes; at += TILE_BYTES) {
        tile part = tile_open(&copy->map, 0, NULL, at, min64(TILE_BYTES, copy->map.bytes - at));
        tile_mark_values(&part, &self->values, NULL);
        unlisted_read_words(&part, count_word, self);
    }
    /* A struct in a union comes after its holder, sees the same words, and lacks the line. */
    for (int number = copy->type_count; number--;)
        TRY(report(schema_type(&copy->types, number), self->counts[number]));
    return FERRY_OK;
}

static ferry_status check(ferry_deep *copy, const ferry_work *work, const ferry_graph *graph) {
    TRY(copy_map(copy, work, graph));
    TRY(copy_refuse_unlisted(copy, &copy->map, work));
    word_counter self = {MAPPINGS(false),
                         .counts = calloc((size_t)copy->type_count, sizeof(word_count *))};
    if (!self.counts) return FAIL_BOOKKEEPING();
    const ferry_status status = count_and_report(&self, copy);
    for (int number = 0; number < copy->type_count; number++) free(self.counts[number]);
    free(self.counts);
    mappings_free(&self.addresses);
    return status;
}

ferry_status ferry_deep_check(const ferry_graph *graph, const ferry_options *options) {
    ferry_work work;
    ferry_deep *copy;
    TRY(copy_enter_new(&work, &copy, options));
    const ferry_status status = check(copy, &work, graph);
    copy_release_host_side(copy);
    return work_leave(&work, status);
}
