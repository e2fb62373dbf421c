#include "host_form.h"

enum { GUARD = 0x5a, WORD = 8, MARGIN = 256 };
static char arena[256 << 20];

static char *take(host_form *self, int64_t bytes) {
    bytes += self->gap_bytes;
    char *memory = self->descending ? (self->low -= bytes) : (self->high += bytes) - bytes;
    CHECK(self->low >= arena + MARGIN && self->high <= arena + sizeof arena - MARGIN);
    memset(memory, GUARD, (size_t)bytes);
    return memory;
}

static char *moved(const void *address, int64_t bytes) {
    return (char *)((uintptr_t)address + (uintptr_t)bytes);
}

static int64_t size_of(ferry_type type) {
    return (int64_t)ferry_element_of(type).size;
}

static void store(char *to, ferry_type type, int64_t value) {
    memcpy(to, &value, (size_t)size_of(type));
}

static void store_pointer(void *to, const void *pointer) {
    memcpy(to, &pointer, sizeof pointer);
}

/* ---- Choosing the description ---- */

static ferry_type integer_for(uint64_t *seed, int64_t largest) {
    const int least = (largest > INT8_MAX) + (largest > INT16_MAX);
    return (ferry_type)((one_in(seed, 2) ? FERRY_INT8 : FERRY_UINT8) +
                        test_between(seed, least, 3));
}

static int64_t length_by_path(int axis, const int64_t *index, const void *entry, void *user) {
    const host_form *self = user;
    int64_t row = 0;
    CHECK(!entry == !axis);
    for (int above = 0; above < axis; above++) {
        const int64_t i = index[above] - self->data->lower[above] - self->host.axes[above].skip;
        CHECK(i >= 0 && i < model_length(self->data, above, row));
        row = self->data->offsets[above][row] + i;
    }
    return model_length(self->data, axis, row);
}

/* Such an entry starts with its pointer, inverted. */
static const void *follow_inverted(const void *entry, void *user) {
    uintptr_t inverted;
    CHECK(user != NULL);
    memcpy(&inverted, entry, sizeof inverted);
    return (const void *)~inverted;
}

static bool is_flat(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_OFFSETS ||
           (rule->kind == FERRY_LENGTH_ARRAY && rule->depth <= 1);
}

static bool is_behind_pointer(const host_form *self, int axis) {
    return axis && self->host.axes[axis - 1].indirect;
}

static bool rule_suits(const host_form *self, int axis, const ferry_length_rule *rule) {
    if (is_flat(rule) && self->axes[axis].first_number < 0) return false;
    if (axis && axis <= self->pooled) return rule->kind == FERRY_LENGTH_OFFSETS;
    if (!self->data->jagged[axis] && (axis || self->pooled))
        return rule->kind == FERRY_LENGTH_FIXED;
    switch (rule->kind) {
    case FERRY_LENGTH_FIXED: return !axis;
    case FERRY_LENGTH_OFFSETS: return is_behind_pointer(self, axis);
    case FERRY_LENGTH_FIELD:
    case FERRY_LENGTH_END_POINTER: return axis != 0;
    default: return true;
    }
}

static void choose_rule(host_form *self, uint64_t *seed, int axis) {
    const model *data = self->data;
    ferry_length_rule *rule = &self->host.axes[axis].length;
    do {
        rule->kind = (ferry_length_kind)test_between(seed, 0, FERRY_LENGTH_CALLBACK);
        if (!axis && !one_in(seed, 4)) rule->kind = FERRY_LENGTH_FIXED;
        rule->depth = rule->kind == FERRY_LENGTH_ARRAY && one_in(seed, 2) ? axis : 0;
    } while (!rule_suits(self, axis, rule));
    const bool is_sum = rule->kind == FERRY_LENGTH_OFFSETS;
    rule->type = integer_for(seed, 3 + (is_sum ? data->rows[axis + 1] : data->longest[axis]));
    rule->count = rule->kind == FERRY_LENGTH_SENTINEL ? -1 : data->longest[axis];
    rule->function = length_by_path;
    rule->user = self;
    if (rule->kind == FERRY_LENGTH_HEAD) {
        rule->offset_bytes = (size_t)test_between(seed, 0, 1) * 4;
        rule->head_bytes = rule->offset_bytes + (size_t)size_of(rule->type);
    }
    const bool is_stored = rule->kind == FERRY_LENGTH_ARRAY || rule->kind == FERRY_LENGTH_FIELD ||
                           rule->kind == FERRY_LENGTH_HEAD;
    if (is_stored && one_in(seed, 4)) rule->plus = -3;
}

/* A fixed axis may be a crop of a longer one. */
static void choose_room(host_form *self, uint64_t *seed, int axis) {
    ferry_axis *own = &self->host.axes[axis];
    int64_t *room = &self->axes[axis].room;
    *room = self->data->longest[axis];
    if (own->length.kind != FERRY_LENGTH_FIXED) {
        *room += own->length.kind == FERRY_LENGTH_SENTINEL || !*room;
        if (!is_behind_pointer(self, axis) && axis > self->pooled) own->length.longest = *room;
    } else if (one_in(seed, 2 * self->data->rank)) {
        own->skip = test_between(seed, 0, 2);
        own->length.longest = *room += own->skip + test_between(seed, 0, 1);
    }
}

/* Flat arrays also number the rows that a crop of axis 0 leaves out, which here have one entry
 * each. Gives -1 where rows cannot be numbered. */
static int64_t number_below(const host_form *self, int axis) {
    const ferry_length_rule *rule = &self->host.axes[axis].length;
    const host_axis *own = &self->axes[axis];
    if (!axis) return self->host.axes[0].skip;
    if (own->first_number < 0) return -1;
    if (rule->kind == FERRY_LENGTH_FIXED)
        return own->room > rule->count ? -1 : own->first_number * rule->count;
    if (rule->kind == FERRY_LENGTH_OFFSETS) return own->first_offset;
    return !own->first_number || (is_flat(rule) && !rule->plus) ? own->first_number : -1;
}

static void choose_axes(host_form *self, uint64_t *seed) {
    const model *data = self->data;
    const bool may_inline = model_pads_well(data), all_inline = one_in(seed, 5);
    while (self->pooled + 1 < data->rank && data->jagged[self->pooled + 1] && one_in(seed, 4))
        self->pooled++;
    for (int axis = 0; axis < data->rank; axis++) {
        ferry_axis *own = &self->host.axes[axis];
        own->lower = data->lower[axis];
        own->indirect = axis >= self->pooled && axis < data->rank - 1 &&
                        (!may_inline || (!all_inline && !one_in(seed, 3)));
        if (own->indirect) self->depth = axis + 2;
        if (own->indirect && one_in(seed, 8)) own->follow = follow_inverted;
        if (axis) self->axes[axis].first_number = number_below(self, axis - 1);
        self->axes[axis].first_offset = test_between(seed, 0, 1) * 3;
        choose_rule(self, seed, axis);
        choose_room(self, seed, axis);
    }
}

static int64_t row_bytes(const host_form *self, int axis, int64_t entries) {
    return (int64_t)self->host.axes[axis].length.head_bytes +
           entries * llabs(self->axes[axis].step);
}

/* From the start of a row's memory to its address. */
static int64_t row_lead(const host_form *self, int axis, int64_t entries) {
    return self->axes[axis].step < 0 && entries ? (1 - entries) * self->axes[axis].step : 0;
}

/* An entry holds its payload, with perhaps a gap before it, and after it perhaps the length of the
 * row below and a tag for the sentinel. */
static void place_entry(host_form *self, uint64_t *seed, int axis) {
    ferry_axis *own = &self->host.axes[axis];
    const bool is_last = axis == self->data->rank - 1;
    int64_t payload = is_last ? (int64_t)self->host.element.size : WORD, lead = 0;
    if (!is_last && !own->indirect) {
        payload = row_bytes(self, axis + 1, self->axes[axis + 1].room);
        lead = row_lead(self, axis + 1, self->axes[axis + 1].room);
    }
    const int64_t gap =
        !payload || (!own->follow && one_in(seed, 6)) ? test_between(seed, 1, 8) : 0;
    int64_t bytes = gap + payload;
    own->offset_bytes = (size_t)(gap + lead);
    const ferry_length_kind below = is_last ? FERRY_LENGTH_FIXED : own[1].length.kind;
    if (below == FERRY_LENGTH_FIELD || below == FERRY_LENGTH_END_POINTER) {
        own[1].length.offset_bytes = (size_t)bytes;
        bytes += WORD;
    }
    if (own->length.kind == FERRY_LENGTH_SENTINEL) {
        const bool is_bare = is_last && size_of(own->length.type) <= payload;
        own->length.offset_bytes = (size_t)(is_bare ? gap : bytes);
        if (!is_bare) bytes += size_of(own->length.type);
    }
    const bool flips = !own->length.head_bytes && one_in(seed, 8);
    self->axes[axis].step = flips ? -bytes : bytes;
    own->step_bytes =
        self->axes[axis].step == payload && !one_in(seed, 4) ? 0 : self->axes[axis].step;
}

/* One block with its axes in any order. */
static char *place_permuted(host_form *self, uint64_t *seed) {
    int order[FERRY_MAX_RANK];
    shuffle_axes(seed, order, self->data->rank);
    int64_t bytes = (int64_t)self->host.element.size, lead = 0;
    for (int place = 0; place < self->data->rank; place++) {
        const int axis = order[place];
        self->host.axes[axis].lower = self->data->lower[axis];
        self->host.axes[axis].length = ferry_fixed(self->data->longest[axis]);
        choose_room(self, seed, axis);
        self->host.axes[axis].step_bytes = self->axes[axis].step = one_in(seed, 6) ? -bytes : bytes;
        lead += row_lead(self, axis, self->axes[axis].room);
        bytes = bytes * larger(1, self->axes[axis].room) + (one_in(seed, 4) ? 3 : 0);
    }
    return take(self, bytes) + lead;
}

/* ---- Building the data ---- */

static void build_flat(host_form *self, int axis) {
    ferry_length_rule *rule = &self->host.axes[axis].length;
    const host_axis *own = &self->axes[axis];
    const int64_t rows = self->data->rows[axis], size = size_of(rule->type);
    const bool is_sum = rule->kind == FERRY_LENGTH_OFFSETS;
    char *flat = take(self, (own->first_number + rows + is_sum) * size);
    rule->data = flat;
    for (int64_t row = 0; row < own->first_number; row++, flat += size) store(flat, rule->type, 1);
    for (int64_t row = 0; row < rows + is_sum; row++, flat += size)
        store(flat, rule->type,
              is_sum ? own->first_offset + self->data->offsets[axis][row]
                     : model_length(self->data, axis, row) - rule->plus);
}

/* The table of lengths[i][j]... for the rows of axis `target` that lie under one row of `axis`. */
static char *build_nested(host_form *self, int target, int axis, int64_t row) {
    const model *data = self->data;
    const ferry_length_rule *rule = &self->host.axes[target].length;
    const int64_t size = axis == target - 1 ? size_of(rule->type) : WORD;
    const int64_t skip = self->host.axes[axis].skip, length = model_length(data, axis, row);
    char *table = take(self, (skip + length) * size);
    for (int64_t i = 0, below = data->offsets[axis][row]; i < length; i++, below++) {
        char *entry = table + (skip + i) * size;
        if (axis == target - 1)
            store(entry, rule->type, model_length(data, target, below) - rule->plus);
        else
            store_pointer(entry, build_nested(self, target, axis + 1, below));
    }
    return table;
}

static char *new_row(host_form *self, int axis, int64_t length) {
    const ferry_length_kind kind = self->host.axes[axis].length.kind;
    const int64_t entries = kind == FERRY_LENGTH_FIXED ? self->axes[axis].room
                                                       : length + (kind == FERRY_LENGTH_SENTINEL);
    return take(self, row_bytes(self, axis, entries)) + row_lead(self, axis, entries);
}

static char *as_pointer(const host_form *self, int axis, const char *address) {
    return moved(address, -self->data->lower[axis] * self->axes[axis].step);
}

static void build_entry(host_form *self, int axis, int64_t ordinal, char *entry);

/* `address` is that of the first subscript, and `pointer` what the program holds. Returns the end.
 */
static char *build_row(host_form *self, int axis, int64_t row, char *address, char *pointer) {
    const ferry_axis *own = &self->host.axes[axis];
    const ferry_length_rule *rule = &own->length;
    const int64_t length = model_length(self->data, axis, row), step = self->axes[axis].step;
    char *entry = moved(address, (int64_t)rule->head_bytes + own->skip * step);
    CHECK(entry && (pointer || rule->kind != FERRY_LENGTH_HEAD));
    for (int64_t i = 0; i < length; i++, entry = moved(entry, step))
        build_entry(self, axis, self->data->offsets[axis][row] + i, entry);
    if (rule->kind == FERRY_LENGTH_SENTINEL) store(entry + rule->offset_bytes, rule->type, -1);
    if (rule->kind == FERRY_LENGTH_HEAD)
        store(pointer + rule->offset_bytes, rule->type, length - rule->plus);
    return entry;
}

static void build_entry(host_form *self, int axis, int64_t ordinal, char *entry) {
    const ferry_axis *own = &self->host.axes[axis];
    CHECK(entry != NULL);
    char *payload = entry + own->offset_bytes, *address = payload, *pointer = payload, *end = NULL;
    if (axis == self->data->rank - 1) {
        self->elements[ordinal] = payload;
        return;
    }
    const ferry_length_rule *rule = &own[1].length;
    const int64_t length = model_length(self->data, axis + 1, ordinal);
    if (own->indirect) {
        const bool is_read = rule->kind == FERRY_LENGTH_HEAD || rule->kind == FERRY_LENGTH_SENTINEL;
        address = length || is_read || ordinal % 2 ? new_row(self, axis + 1, length) : NULL;
        pointer = address ? as_pointer(self, axis + 1, address) : NULL;
        store_pointer(payload, own->follow ? (char *)~(uintptr_t)pointer : pointer);
    }
    if (address) end = build_row(self, axis + 1, ordinal, address, pointer);
    if (rule->kind == FERRY_LENGTH_END_POINTER) store_pointer(entry + rule->offset_bytes, end);
    if (rule->kind == FERRY_LENGTH_FIELD)
        store(entry + rule->offset_bytes, rule->type, length - rule->plus);
}

/* All the entries of the last axis that offsets place lie in one run. */
static char *build_pool(host_form *self) {
    const int axis = self->pooled;
    const int64_t first = self->axes[axis].first_offset, count = self->data->rows[axis + 1];
    char *pool = new_row(self, axis, first + count);
    for (int64_t i = 0; i < count; i++)
        build_entry(self, axis, i, pool + (first + i) * self->axes[axis].step);
    return pool;
}

static char *build_nested_form(host_form *self, uint64_t *seed) {
    choose_axes(self, seed);
    for (int axis = self->data->rank - 1; axis >= 0; axis--) {
        ferry_length_rule *rule = &self->host.axes[axis].length;
        /* A count lies where the pointer points, which with a lower bound is not the row's head. */
        const bool is_pointed_at = axis ? is_behind_pointer(self, axis) : self->depth > 1;
        if (rule->kind == FERRY_LENGTH_HEAD && is_pointed_at && self->data->lower[axis]) {
            rule->kind = FERRY_LENGTH_CALLBACK;
            rule->head_bytes = (size_t)(rule->plus = 0);
        }
        if (axis >= self->pooled) place_entry(self, seed, axis);
        if (is_flat(rule))
            build_flat(self, axis);
        else if (rule->kind == FERRY_LENGTH_ARRAY)
            rule->data = build_nested(self, axis, 0, 0);
    }
    if (self->pooled) return build_pool(self);
    char *address = new_row(self, 0, self->data->longest[0]);
    build_row(self, 0, 0, address, address);
    return self->depth > 1 ? as_pointer(self, 0, address) : address;
}

void host_form_make(host_form *self, uint64_t *seed, const model *data, ferry_element element) {
    *self = (host_form){.host = {.element = element, .rank = data->rank}, .data = data, .depth = 1};
    self->gap_bytes = one_in(seed, 2) ? 0 : (int)test_between(seed, 1, 16);
    self->descending = one_in(seed, 4);
    self->elements = host_allocate(model_count(data), sizeof *self->elements);
    self->low = self->high = self->descending ? arena + sizeof arena - MARGIN : arena + MARGIN;
    if (!model_last_jagged(data) && one_in(seed, 3)) {
        char *block = place_permuted(self, seed);
        build_row(self, 0, 0, block, block);
        self->host.root = block;
    } else {
        self->host.root = build_nested_form(self, seed);
    }
    memset(self->low -= MARGIN, GUARD, MARGIN);
    memset((self->high += MARGIN) - MARGIN, GUARD, MARGIN);
    host_form_write(self, 0);
}

void host_form_write(const host_form *self, uint32_t shift) {
    for (int64_t i = 0; i < model_count(self->data); i++)
        element_from_key(self->elements[i], self->host.element, self->data->keys[i] + shift);
}

void host_form_free(host_form *self) {
    free(self->elements);
}
