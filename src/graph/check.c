/* ferry_deep_check, which looks for pointers that have no line. A word of a struct is reported if
 * it holds an address that this process can read in at least half of the objects where it is not
 * zero, since integers look like addresses now and then. */
#include "graph/copy.h"

#include <inttypes.h>
#include <stdlib.h>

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
        tile part = copy_tile(copy, NULL, at, min64(TILE_BYTES, copy->map.bytes - at));
        tile_mark_values(&part, &self->values, NULL, 0);
        unlisted_read_words(&part, count_word, self);
    }
    /* A struct in a union comes after its holder, sees the same words, and lacks the line. */
    for (int number = copy->type_count; number--;)
        TRY(report(schema_type(&copy->types, number), self->counts[number]));
    return FERRY_OK;
}

static ferry_status check(ferry_deep *copy, const ferry_work *work, const ferry_graph *graph) {
    TRY(copy_map(copy, work, graph));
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
    copy_free_host_side(copy);
    return work_leave(&work, status);
}
