#include "specimen.h"

#include "base/integer.h"

enum { MOST_ROWS = 400, MOST_BYTES = 200000, MOST_BLOCKS = 4096, FILLER = 0x5a, END_MARK = 111 };

void specimen_value(void *to, ferry_element element, int64_t ordinal) {
    const int value = (int)(ordinal * 7 % 101);
    if (element.type == FERRY_FLOAT32)
        STORE_AS(float, to, value);
    else if (element.type == FERRY_FLOAT64)
        STORE_AS(double, to, value);
    else if (type_is_integer(element.type))
        store_unsigned(to, (int)element.size, (uint64_t)value);
    else
        for (size_t i = 0; i < element.size; i++) ((char *)to)[i] = (char)(value ^ (int)i % 8);
}

static void *own(specimen *self, int64_t bytes) {
    char *first = malloc((size_t)max64(bytes, 1));
    EXPECT(first && self->block_count < MOST_BLOCKS);
    self->blocks[self->block_count++] = (heap_block){first, (size_t)bytes};
    return memset(first, FILLER, (size_t)bytes);
}

static int64_t length_of(const specimen *self, int axis, int64_t row) {
    return self->axes[axis].offsets[row + 1] - self->axes[axis].offsets[row];
}

static int64_t ask_length(int axis, const int64_t *index, const void *entry, void *user) {
    (void)entry;
    const specimen *self = user;
    int64_t row = 0;
    for (int above = 0; above < axis; above++) {
        const ferry_axis *each = &self->host.axes[above];
        const int64_t position = index[above] - each->lower - each->skip;
        EXPECT(position >= 0 && position < length_of(self, above, row));
        row = self->axes[above].offsets[row] + position;
    }
    return length_of(self, axis, row);
}

static bool is_behind_pointer(const specimen *self, int axis) {
    return axis && self->host.axes[axis - 1].indirect;
}

static ferry_element choose_element(fuzz_input *input) {
    static const size_t struct_sizes[] = {3, 12, 16, 40};
    const ferry_type type = (ferry_type)fuzz_pick(input, FERRY_COMPLEX128 + 1);
    if (type != FERRY_OPAQUE && (type < FERRY_BOOL || type > FERRY_BFLOAT16))
        return ferry_element_of(type);
    return ferry_make_element(struct_sizes[fuzz_pick(input, 4)], 1, FERRY_OPAQUE);
}

/* Axis 0 has no entry above it, and offsets would also place rows that lie inline. */
static void choose_rule(specimen *self, int axis, fuzz_input *input) {
    ferry_length_kind kind = (ferry_length_kind)fuzz_pick(input, FERRY_LENGTH_CALLBACK + 1);
    const bool reads_entry = kind == FERRY_LENGTH_FIELD || kind == FERRY_LENGTH_END_POINTER;
    if ((reads_entry && !axis) || (kind == FERRY_LENGTH_OFFSETS && !is_behind_pointer(self, axis)))
        kind = FERRY_LENGTH_FIXED;
    static const ferry_type types[] = {FERRY_INT32, FERRY_UINT32, FERRY_INT64, FERRY_UINT64};
    ferry_length_rule *rule = &self->host.axes[axis].length;
    *rule = ferry_make_rule_(kind, types[fuzz_pick(input, 4)], 0, 0);
    if (kind == FERRY_LENGTH_CALLBACK) *rule = ferry_length_callback(ask_length, self);
    if (kind == FERRY_LENGTH_SENTINEL) *rule = ferry_make_rule_(kind, FERRY_UINT8, 0, END_MARK);
    if (kind == FERRY_LENGTH_HEAD) rule->head_bytes = 8;
    if (kind == FERRY_LENGTH_FIELD || kind == FERRY_LENGTH_ARRAY) rule->plus = -fuzz_pick(input, 2);
}

static void choose_lengths(specimen *self, int axis, int64_t rows, fuzz_input *input) {
    specimen_axis *own_axis = &self->axes[axis];
    ferry_length_rule *rule = &self->host.axes[axis].length;
    const bool is_long = axis == self->host.rank - 1 && fuzz_pick(input, 32) == 1;
    const int64_t most = is_long ? MOST_BYTES / (int64_t)self->host.element.size : MOST_ROWS;
    const int64_t longest = min64(most / max64(rows, 1), is_long ? most : 5);
    own_axis->rows = rows;
    own_axis->offsets = own(self, (rows + 1) * (int64_t)sizeof(int64_t));
    own_axis->offsets[0] = 0;
    int64_t length = longest - longest * fuzz_pick(input, 6) / 5;
    if (rule->kind == FERRY_LENGTH_FIXED) own_axis->room = rule->count = length;
    for (int64_t row = 0; row < rows; row++) {
        if (rule->kind != FERRY_LENGTH_FIXED) length = longest - longest * fuzz_pick(input, 6) / 5;
        own_axis->offsets[row + 1] = own_axis->offsets[row] + length;
        own_axis->room = max64(own_axis->room, length);
    }
    const bool has_offsets = rule->kind == FERRY_LENGTH_OFFSETS;
    if (!has_offsets && rule->kind != FERRY_LENGTH_ARRAY) return;
    const int size = integer_bytes(rule->type);
    char *table = own(self, (rows + has_offsets) * size);
    for (int64_t i = 0; i < rows + has_offsets; i++)
        store_unsigned(
            table + i * size, size,
            (uint64_t)(has_offsets ? own_axis->offsets[i] : length_of(self, axis, i) - rule->plus));
    rule->data = table;
}

static int64_t row_bytes(const specimen *self, int axis, int64_t length) {
    const ferry_axis *described = &self->host.axes[axis];
    const int64_t extra = described->skip + (described->length.kind == FERRY_LENGTH_SENTINEL);
    return (int64_t)described->length.head_bytes +
           (length + extra) * abs64(self->axes[axis].step_bytes);
}

/* An entry is: a sentinel's tag, the next axis's length, the payload and a gap, each if needed. The
 * axes below have been laid out. */
static void choose_entry(specimen *self, int axis, bool may_skip, fuzz_input *input) {
    ferry_axis *described = &self->host.axes[axis], *below = described + 1;
    specimen_axis *own_axis = &self->axes[axis];
    const bool is_last = axis == self->host.rank - 1;
    own_axis->field_at = described->offset_bytes = described->length.kind == FERRY_LENGTH_SENTINEL;
    if (!is_last && (below->length.kind == FERRY_LENGTH_FIELD ||
                     below->length.kind == FERRY_LENGTH_END_POINTER)) {
        below->length.offset_bytes = own_axis->field_at;
        described->offset_bytes += 8;
    }
    const int64_t payload = is_last               ? (int64_t)self->host.element.size
                            : described->indirect ? (int64_t)sizeof(void *)
                                                  : row_bytes(self, axis + 1, own_axis[1].room);
    const int64_t gap = max64(fuzz_pick(input, 8) - 5, !payload);
    own_axis->step_bytes = (int64_t)described->offset_bytes + payload + gap;
    const bool has_head = described->length.head_bytes != 0;
    if (!has_head && (!axis || is_behind_pointer(self, axis)) && fuzz_pick(input, 6) == 1)
        own_axis->step_bytes *= -1;
    const bool is_usual = own_axis->step_bytes == payload && (is_last || described->indirect);
    described->step_bytes = is_usual ? 0 : own_axis->step_bytes;
    if (!has_head && fuzz_pick(input, 4) == 1) described->lower = fuzz_pick(input, 7) - 3;
    if (may_skip && described->length.kind == FERRY_LENGTH_FIXED)
        described->skip = max64(0, fuzz_pick(input, 8) - 5);
}

static char *new_row(specimen *self, int axis, int64_t row, bool is_biased, char **end);

/* Writes a row that starts at `start`, and returns the address one past its last entry. */
static char *write_row(specimen *self, int axis, int64_t row, char *start) {
    const ferry_axis *described = &self->host.axes[axis];
    const ferry_length_rule *rule = &described->length, *below = &described[1].length;
    const specimen_axis *own_axis = &self->axes[axis];
    const int64_t length = length_of(self, axis, row), step = own_axis->step_bytes;
    if (rule->head_bytes) store_unsigned(start, integer_bytes(rule->type), (uint64_t)length);
    char *entry = address_plus(start, (int64_t)rule->head_bytes + described->skip * step);
    for (int64_t i = 0; i < length; i++, entry = address_plus(entry, step)) {
        const int64_t ordinal = own_axis->offsets[row] + i;
        char *payload = entry + described->offset_bytes, *end;
        if (axis == self->host.rank - 1) {
            specimen_value(self->elements[ordinal] = payload, self->host.element, ordinal);
            continue;
        }
        if (described->indirect)
            STORE_AS(char *, payload, new_row(self, axis + 1, ordinal, true, &end));
        else
            end = write_row(self, axis + 1, ordinal, payload);
        const int64_t inner_length = length_of(self, axis + 1, ordinal);
        if (described->indirect && inner_length && axis == self->host.rank - 2)
            self->row_pointer = payload;
        if (below->kind == FERRY_LENGTH_END_POINTER)
            STORE_AS(char *, entry + below->offset_bytes, end);
        if (below->kind == FERRY_LENGTH_FIELD)
            store_unsigned(entry + below->offset_bytes, integer_bytes(below->type),
                           (uint64_t)(inner_length - below->plus));
    }
    if (rule->kind == FERRY_LENGTH_SENTINEL) *entry = END_MARK;
    return entry;
}

/* Returns the pointer that a program would hold. */
static char *new_row(specimen *self, int axis, int64_t row, bool is_biased, char **end) {
    const int64_t bytes = row_bytes(self, axis, length_of(self, axis, row));
    const int64_t step = self->axes[axis].step_bytes;
    char *start = address_plus(own(self, bytes), step < 0 ? bytes + step : 0);
    *end = write_row(self, axis, row, start);
    return address_plus(start, is_biased ? -self->host.axes[axis].lower * step : 0);
}

void specimen_make(specimen *self, fuzz_input *input) {
    static const int ranks[] = {2, 1, 2, 3, 3, 4, 5, 8};
    *self = (specimen){.blocks = malloc(MOST_BLOCKS * sizeof(heap_block))};
    const int rank = self->host.rank = ranks[fuzz_pick(input, 8)];
    self->host.element = choose_element(input);
    self->count = 1;
    bool has_pointers = false, may_skip = true;
    for (int axis = 0; axis < rank; axis++) {
        choose_rule(self, axis, input);
        choose_lengths(self, axis, self->count, input);
        self->count = self->axes[axis].offsets[self->count];
        /* Inline rows all take the room of the longest, which must not multiply far. */
        has_pointers |= self->host.axes[axis].indirect =
            axis < rank - 1 && (fuzz_pick(input, 2) == 0 || (rank > 3 && axis % 2 == rank % 2));
    }
    for (int axis = rank - 1; axis >= 0; axis--) {
        choose_entry(self, axis, may_skip, input);
        may_skip &= !self->host.axes[axis].length.data;
    }
    self->elements = own(self, self->count * (int64_t)sizeof(char *));
    char *end;
    self->host.root = new_row(self, 0, 0, has_pointers, &end);
}

void specimen_free(specimen *self) {
    for (int64_t i = 0; i < self->block_count; i++) free(self->blocks[i].first);
    free(self->blocks);
}

void specimen_subscripts(const specimen *self, int64_t *subscripts, int64_t ordinal) {
    for (int axis = self->host.rank - 1; axis >= 0; axis--) {
        int64_t row = 0;
        while (self->axes[axis].offsets[row + 1] <= ordinal) row++;
        subscripts[axis] = ordinal - self->axes[axis].offsets[row] + self->host.axes[axis].lower;
        ordinal = row;
    }
}

uint64_t specimen_hash(const specimen *self) {
    uint64_t hash = 0;
    for (const heap_block *each = self->blocks; each < self->blocks + self->block_count; each++)
        for (size_t i = 0; i < each->bytes; i++)
            hash = hash * 1099511628211 + (uint8_t)each->first[i];
    return hash;
}
