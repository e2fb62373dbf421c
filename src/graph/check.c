/* Looks for pointers that have no line. A word counts as one if it holds an address that this
 * process can read, and a member is reported unless more of its words hold other numbers: padding
 * and integers look like addresses now and then. */
#include "graph/copy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A larger mapping is a sanitizer's, and would make most pairs of ints look like addresses. */
#define LARGEST_MAPPING_BYTES ((uint64_t)1 << 40)

typedef struct mappings {
    uint64_t *bounds; /* the start and end of each, rising */
    int64_t count;
} mappings;

static bool add_mapping(mappings *self, uint64_t start, uint64_t end) {
    uint64_t *bounds = realloc(self->bounds, (size_t)(self->count + 1) * 2 * sizeof *bounds);
    if (!bounds) return false;
    self->bounds = bounds;
    bounds[2 * self->count] = start;
    bounds[2 * self->count++ + 1] = end;
    return true;
}

static ferry_status read_mappings(mappings *self) {
    FILE *file = fopen("/proc/self/maps", "re");
    if (!file) return FAIL(FERRY_ERROR_UNSUPPORTED, "the check cannot read /proc/self/maps");
    char *text = NULL, *rest;
    size_t room = 0;
    bool has_memory = true;
    while (has_memory && getline(&text, &room, file) > 0) {
        const uint64_t start = strtoull(text, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (rest[1] == 'r' && end - start < LARGEST_MAPPING_BYTES && !strstr(rest, "/dev/nvidia"))
            has_memory = add_mapping(self, start, end);
    }
    free(text);
    fclose(file);
    return has_memory ? FERRY_OK : FAIL_BOOKKEEPING();
}

static bool is_mapped(const mappings *self, uint64_t address) {
    if (!self->count) return false;
    const uint64_t *near = self->bounds + 2 * last_at_most(self->bounds, 2, self->count, address);
    return near[0] <= address && address < near[1];
}

typedef struct tally {
    int64_t addresses, numbers;
} tally;

typedef struct census {
    const ferry_deep *copy;
    mappings memory;
    tally **tallies; /* for each kind that could hold a pointer, one for each word */
} census;

static void count_word(void *user, const kind *own, int64_t offset, uint64_t value) {
    const census *self = user;
    tally *words = self->tallies[own->number];
    if (!words || !value) return;
    tally *word = &words[offset / POINTER_BYTES];
    ++*(is_mapped(&self->memory, value) ? &word->addresses : &word->numbers);
}

static ferry_status report(const kind *own, const tally *words) {
    for (int64_t word = 0; words && word < own->size / POINTER_BYTES; word++) {
        if (!words[word].addresses || words[word].addresses < words[word].numbers) continue;
        if (own->type)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "%s holds a host address at offset %" PRId64 " (%" PRId64
                        " found), but has no line for it",
                        own->name, word * POINTER_BYTES, words[word].addresses);
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the elements of %s in %s hold a host address at offset %" PRId64 " (%" PRId64
                    " found), but are described as plain values",
                    own->member, own->name, word * POINTER_BYTES, words[word].addresses);
    }
    return FERRY_OK;
}

static ferry_status take_census(census *self) {
    const ferry_deep *copy = self->copy;
    TRY(read_mappings(&self->memory));
    for (int number = 0; number < copy->kind_count; number++) {
        const kind *own = schema_kind(&copy->kinds, (unsigned)number);
        if (!own->is_opaque || own->alignment < POINTER_BYTES) continue;
        self->tallies[number] = calloc((size_t)(own->size / POINTER_BYTES), sizeof(tally));
        if (!self->tallies[number]) return FAIL_BOOKKEEPING();
    }
    for (int64_t at = 0; at < copy->places.bytes; at += TILE_BYTES) {
        tile part = copy_tile(copy, at, min64(TILE_BYTES, copy->places.bytes - at));
        tile_read_words(&part, count_word, self);
    }
    /* An embedded struct's kind comes after its holder's, and is the one that lacks the line. */
    for (int number = copy->kind_count; number--;)
        TRY(report(schema_kind(&copy->kinds, (unsigned)number), self->tallies[number]));
    return FERRY_OK;
}

static ferry_status check(ferry_deep *copy, const ferry_work *work, const ferry_graph *graph) {
    TRY(copy_survey(copy, work, graph));
    census self = {.copy = copy, .tallies = calloc((size_t)copy->kind_count, sizeof(tally *))};
    if (!self.tallies) return FAIL_BOOKKEEPING();
    const ferry_status status = take_census(&self);
    for (int number = 0; number < copy->kind_count; number++) free(self.tallies[number]);
    free(self.tallies);
    free(self.memory.bounds);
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
