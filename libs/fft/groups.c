#include "fft/groups.h"

#include <stdlib.h>

/* The first group whose rows are at least this long. */
static int64_t group_at(const grouping *self, int64_t length) {
    int64_t low = 0, high = self->group_count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (self->groups[middle].length < length)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Inserting is cheap enough: n elements make at most sqrt(2n) different lengths. */
static ferry_status count_row(grouping *self, int64_t length) {
    const int64_t at = group_at(self, length);
    if (at < self->group_count && self->groups[at].length == length) {
        self->groups[at].rows++;
        return FERRY_OK;
    }
    if (self->group_count == self->group_room) {
        const int64_t room = max64(64, 2 * self->group_room);
        row_group *groups = realloc(self->groups, (size_t)room * sizeof *groups);
        if (!groups) return FAIL_HOST_MEMORY("the lengths of a transform");
        self->groups = groups;
        self->group_room = room;
    }
    memmove(&self->groups[at + 1], &self->groups[at],
            (size_t)(self->group_count++ - at) * sizeof(row_group));
    self->groups[at] = (row_group){.length = length, .rows = 1};
    return FERRY_OK;
}

ferry_status grouping_resize_tables(grouping *self, int64_t words) {
    self->table_words = words;
    if (words <= self->table_room) return FERRY_OK;
    int64_t *tables = realloc(self->tables, (size_t)words * sizeof *tables);
    if (!tables) return FAIL_HOST_MEMORY("the lengths of a transform");
    self->tables = tables;
    self->table_room = words;
    return FERRY_OK;
}

/* Lays the groups end to end, and leaves each one's `start` at its end. */
static void place_groups(grouping *self, const side *logical) {
    int64_t *offsets = self->tables + self->group_offsets_at;
    char *factors = (char *)(self->tables + self->group_factors_at);
    offsets[0] = self->stage_size = 0;
    for (int64_t i = 0; i < self->group_count; i++) {
        row_group *group = &self->groups[i];
        group->start = self->stage_size += group->rows * staged_row_size(logical, group->length);
        offsets[i + 1] = 2 * self->stage_size;
        if (side_is_double(logical))
            STORE_AS(double, factors + i * sizeof(double), 1 / (double)group->length);
        else
            STORE_AS(float, factors + i * sizeof(float), 1 / (double)group->length);
    }
}

/* Replaces each row's length in the first table by its start. Each group is filled from its end,
 * which moves its `start` back to where it begins. */
static void place_rows(grouping *self, const side *logical, int64_t rows) {
    for (int64_t row = rows - 1; row >= 0; row--) {
        const int64_t length = self->tables[row];
        if (length)
            self->tables[row] = self->groups[group_at(self, length)].start -=
                staged_row_size(logical, length);
        if (side_is_real(logical)) self->tables[self->real_starts_at + row] = 2 * self->tables[row];
    }
}

ferry_status grouping_sort(grouping *self, const side *logical) {
    const int last = last_axis(logical);
    const int64_t rows = rows_in(logical, last);
    TRY(grouping_resize_tables(self, rows));
    TRY(ferry_read_lengths(self->tables, logical->array, last, 0, rows));
    self->group_count = 0;
    for (int64_t row = 0; row < rows; row++)
        if (self->tables[row]) TRY(count_row(self, self->tables[row]));

    self->real_starts_at = rows;
    self->group_offsets_at = side_is_real(logical) ? 2 * rows : rows;
    self->group_factors_at = self->group_offsets_at + self->group_count + 1;
    TRY(grouping_resize_tables(self, self->group_factors_at + self->group_count));
    place_groups(self, logical);
    place_rows(self, logical, rows);
    return FERRY_OK;
}

void grouping_release(grouping *self) {
    free(self->groups);
    free(self->tables);
    *self = (grouping){0};
}
