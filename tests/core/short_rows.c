/* Short rows under long pointer tables, which are copied without being listed first. */
#include "fixtures.h"

#include <stdio.h>

enum { PLANES = 5, GUARD = -1 };

typedef struct volume {
    int counts[PLANES];
    int *lengths[PLANES];
    int **planes[PLANES];
    int *arena; /* every row, with a guard on either side */
    int64_t total, arena_count;
    int lower; /* the first subscript of a row */
} volume;

/* Most rows take one move, some none, and a few are longer than any short move. */
static int random_length(uint64_t *seed) {
    const uint64_t kind = test_random(seed) % 20;
    return kind < 4 ? 0
                    : (int)(kind < 19 ? test_between(seed, 1, 33) : test_between(seed, 34, 255));
}

/* The element of ordinal k holds k + 1. The middle plane has no rows. */
static volume volume_make(uint64_t seed, int most_rows, int lower) {
    volume self = {.lower = lower};
    self.arena = host_allocate((int64_t)PLANES * most_rows * 256 + 1, sizeof(int));
    self.arena[self.arena_count++] = GUARD;
    for (int plane = 0; plane < PLANES; plane++) {
        const int count =
            plane == PLANES / 2 ? 0 : (int)test_between(&seed, most_rows / 2, most_rows);
        self.counts[plane] = count;
        self.lengths[plane] = host_allocate(count, sizeof(int));
        self.planes[plane] = host_allocate(count, sizeof(int *));
        for (int row = 0; row < count; row++) {
            const int length = self.lengths[plane][row] = random_length(&seed);
            if (length || row % 2) self.planes[plane][row] = self.arena + self.arena_count - lower;
            for (int at = 0; at < length; at++) self.arena[self.arena_count++] = (int)++self.total;
            self.arena[self.arena_count++] = GUARD;
        }
    }
    return self;
}

static void volume_free(volume *self) {
    for (int plane = 0; plane < PLANES; plane++) {
        free(self->lengths[plane]);
        free(self->planes[plane]);
    }
    free(self->arena);
}

static ferry_host volume_host(volume *self) {
    int ***planes = self->planes, **lengths = self->lengths, *counts = self->counts;
    return ferry_based(ferry_jagged3(planes, PLANES, counts, lengths), 2, self->lower);
}

static void round_trip(volume *self, const ferry_options *options) {
    const ferry_host host = volume_host(self);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, options));
    int *values = host_copy_of(ferry_values(array), (size_t)self->total * sizeof *values);
    for (int64_t at = 0; at < self->total; at++) CHECK_EQUAL(values[at], at + 1);

    const size_t bytes = (size_t)self->arena_count * sizeof(int);
    int *expected = memcpy(host_allocate(self->arena_count, sizeof(int)), self->arena, bytes);
    for (int64_t at = 0; at < self->arena_count; at++)
        if (self->arena[at] != GUARD) self->arena[at] = 0;
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(memcmp(self->arena, expected, bytes) == 0);
    CHECK_OK(ferry_free(array));
    free(expected);
    free(values);
}

/* A new array's rows are checked only as they are copied. */
static void null_row_is_named(volume *self, const ferry_options *options) {
    const ferry_host host = volume_host(self);
    ferry_array *array, *refused;
    CHECK_OK(ferry_upload(&array, &host, options));
    int row = self->counts[3] / 2;
    while (!self->lengths[3][row]) row++;
    self->planes[3][row] = NULL;
    char message[64];
    snprintf(message, sizeof message, "rows[3][%d] is NULL but its length is %d", row,
             self->lengths[3][row]);
    CHECK_FAILS(ferry_upload(&refused, &host, options), FERRY_ERROR_ARGUMENT, message);
    CHECK_FAILS(ferry_download(&host, array, NULL), FERRY_ERROR_ARGUMENT, message);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const ferry_context_options setups[] = {{.threads = 1, .ring_bytes = 64 << 10}, {.threads = 9}};
    for (int setup = 0; setup < COUNT_OF(setups); setup++) {
        const ferry_options options = {.context = test_context(&setups[setup])};
        for (int seed = 0; seed < 8; seed++) {
            volume rows = volume_make((uint64_t)seed, seed < 6 ? 900 : 20000, -(seed % 2));
            round_trip(&rows, &options);
            null_row_is_named(&rows, &options);
            volume_free(&rows);
        }
        ferry_context_destroy(options.context);
    }
    return test_finish();
}
