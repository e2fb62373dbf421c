#include "lengths.h"

#include "bench.h"

#include <stdio.h>
#include <stdlib.h>

static void add_row(row_lengths *self, int length) {
    if (!(self->rows & (self->rows - 1))) {
        int *grown = realloc(self->lengths, (size_t)(2 * self->rows + 1) * sizeof *grown);
        BENCH_CHECK(grown);
        self->lengths = grown;
    }
    self->lengths[self->rows++] = length;
}

row_lengths lengths_between(int shortest, int longest, int64_t elements) {
    row_lengths made = {0};
    for (; elements > 0; elements -= made.lengths[made.rows - 1])
        add_row(&made, shortest + (int)(bench_hash((uint64_t)made.rows) %
                                        (uint64_t)(longest - shortest + 1)));
    return made;
}

row_lengths lengths_of_file(const char *name, int64_t elements) {
    row_lengths made = {0};
    const char *folder = getenv("FERRY_DATA");
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);
    FILE *file = folder ? fopen(path, "r") : NULL;
    if (!file) return made;
    int64_t total = 0;
    for (int c, before = '\n', length = 0; (c = getc(file)) != EOF; before = c) {
        length += c > ' ' && before <= ' ';
        if (c != '\n') continue;
        add_row(&made, length);
        total += length;
        length = 0;
    }
    fclose(file);
    BENCH_CHECK(total > 0);
    for (int64_t row = 0; total < elements; total += made.lengths[row++])
        add_row(&made, made.lengths[row]);
    return made;
}
