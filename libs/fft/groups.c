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

static ferry_status make_room(grouping *self, int64_t rows) {
    if (rows <= self->row_room) return FERRY_OK;
    free(self->row_starts);
    self->row_starts = malloc((size_t)rows * sizeof *self->row_starts);
    self->row_room = self->row_starts ? rows : 0;
    return self->row_starts ? FERRY_OK : FAIL_HOST_MEMORY("the lengths of a transform");
}

ferry_status grouping_sort(grouping *self, const side *logical) {
    const int last = logical->shape.rank - 1;
    const int64_t rows = rows_in(logical, last);
    TRY(make_room(self, rows));
    /* Each row's place holds its length until its start is known. */
    int64_t *lengths = self->row_starts;
    TRY(ferry_read_lengths(lengths, logical->array, last, 0, rows));
    self->group_count = self->stage_bytes = 0;
    for (int64_t row = 0; row < rows; row++)
        if (lengths[row]) TRY(count_row(self, lengths[row]));

    /* A group fills from its end, which leaves its start behind. */
    for (row_group *group = self->groups; group < self->groups + self->group_count; group++)
        group->start_bytes = self->stage_bytes +=
            group->rows * staged_row_bytes(logical, group->length);
    for (int64_t row = rows - 1; row >= 0; row--) {
        if (!lengths[row]) continue;
        row_group *group = &self->groups[group_at(self, lengths[row])];
        self->row_starts[row] = group->start_bytes -= staged_row_bytes(logical, group->length);
    }
    return FERRY_OK;
}

void grouping_release(grouping *self) {
    free(self->groups);
    free(self->row_starts);
    *self = (grouping){0};
}
