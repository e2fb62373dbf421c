#include "tally.h"

#include "example.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_ITEMS = 5 };

static int compare_ints(const void *a, const void *b) {
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

tally tally_make(const rows_file *file) {
    const size_t total = (size_t)file->item_count;
    tally known = {.items = allocate(total, sizeof(int)),
                   .counts = allocate(total, sizeof(int64_t)),
                   .original = allocate(total, sizeof(int))};
    for (int64_t i = 0, at = 0; i < file->row_count; i++)
        for (int j = 0; j < file->lengths[i]; j++) known.original[at++] = file->rows[i][j];
    memcpy(known.items, known.original, total * sizeof(int));
    qsort(known.items, total, sizeof(int), compare_ints);
    for (size_t at = 0; at < total; at++) {
        if (!at || known.items[at] != known.items[known.item_count - 1])
            known.items[known.item_count++] = known.items[at];
        known.counts[known.item_count - 1]++;
    }
    return known;
}

void tally_free(tally *known) {
    free(known->items);
    free(known->counts);
    free(known->original);
}

bool tally_agrees(const tally *known, const rows_file *file, const int64_t *counts) {
    for (int64_t i = 0, at = 0; i < file->row_count; i++) {
        for (int j = 0; j < file->lengths[i]; j++, at++) {
            const unsigned place = (unsigned)file->rows[i][j];
            if (place >= known->item_count || known->items[place] != known->original[at])
                return false;
        }
    }
    return memcmp(counts, known->counts, (size_t)known->item_count * sizeof *counts) == 0;
}

void tally_print_summary(const rows_file *file) {
    int64_t empty = 0, sum = 0;
    int longest = 0;
    for (int64_t i = 0; i < file->row_count; i++) {
        empty += file->lengths[i] == 0;
        if (file->lengths[i] > longest) longest = file->lengths[i];
        for (int j = 0; j < file->lengths[i]; j++) sum += file->rows[i][j];
    }
    printf("input: %" PRId64 " rows, %" PRId64 " empty, %" PRId64 " items, longest %d, sum %" PRId64
           "\n",
           file->row_count, empty, file->item_count, longest, sum);
}

static bool ranks_before(const int64_t *counts, int64_t a, int64_t b) {
    return counts[a] > counts[b] || (counts[a] == counts[b] && a < b);
}

void tally_print_most_frequent(const tally *known, const int64_t *counts) {
    puts(known->item_count ? "most frequent:" : "most frequent: none");
    for (int64_t rank = 0, last = -1; rank < SHOWN_ITEMS && rank < known->item_count; rank++) {
        int64_t best = -1;
        for (int64_t k = 0; k < known->item_count; k++)
            if ((last < 0 || ranks_before(counts, last, k)) &&
                (best < 0 || ranks_before(counts, k, best)))
                best = k;
        printf("  item %d: %" PRId64 " %s\n", known->items[best], counts[best],
               counts[best] == 1 ? "time" : "times");
        last = best;
    }
}
