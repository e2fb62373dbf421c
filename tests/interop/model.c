/* The model's fields and plain values. */
#include "model.h"

#include <stdio.h>

typedef struct owned_block {
    struct owned_block *next;
    max_align_t bytes[];
} owned_block;

int model_pick(model *self, int choices) {
    if (self->choices != self->choices_end && choices <= 256) return *self->choices++ % choices;
    return (int)(test_random(&self->seed) % (uint64_t)choices);
}

void *model_allocate(model *self, size_t bytes) {
    owned_block *block = calloc(1, sizeof *block + bytes);
    CHECK(block != NULL);
    block->next = self->blocks;
    self->blocks = block;
    return block->bytes;
}

void model_free(model *self) {
    CHECK_EQUAL(self->unreleased, 0);
    for (owned_block *block = self->blocks, *next; block; block = next) {
        next = block->next;
        free(block);
    }
}

static const struct {
    const char *format;
    ferry_type type;
} numbers[] = {{"c", FERRY_INT8},        {"C", FERRY_UINT8},   {"s", FERRY_INT16},
               {"S", FERRY_UINT16},      {"i", FERRY_INT32},   {"I", FERRY_UINT32},
               {"l", FERRY_INT64},       {"L", FERRY_UINT64},  {"e", FERRY_FLOAT16},
               {"f", FERRY_FLOAT32},     {"g", FERRY_FLOAT64}, {"tdD", FERRY_INT32},
               {"tsu:UTC", FERRY_INT64}, {"tDn", FERRY_INT64}};

enum { INTEGER_TYPES = 8, NUMBER_TYPES = sizeof numbers / sizeof *numbers };

static void choose_format(model *self, field *made) {
    static const char *const bytes[] = {"z", "Z", "u", "U"};
    const int number = model_pick(self, made->kind == DICTIONARY ? INTEGER_TYPES : NUMBER_TYPES);
    const int is_large = model_pick(self, 2);
    const char *format = "+s";
    made->type = is_large ? FERRY_INT64 : FERRY_INT32;
    made->is_text = (made->kind == BYTES || made->kind == VIEWS) && model_pick(self, 3);
    switch (made->kind) {
    case NUMBER:
    case DICTIONARY:
        format = numbers[number].format;
        made->type = numbers[number].type;
        break;
    case BITS: format = "b"; break;
    case BOOL8: format = "c"; break;
    case BYTES: format = bytes[2 * made->is_text + is_large]; break;
    case VIEWS: format = made->is_text ? "vu" : "vz"; break;
    case FIXED_BYTES: format = "w:"; break;
    case UNREADABLE: format = "d:9,2"; break;
    case LIST: format = is_large ? "+L" : "+l"; break;
    case FIXED_LIST: format = "+w:"; break;
    case STRUCT: break;
    }
    const bool has_size = made->kind == FIXED_BYTES || made->kind == FIXED_LIST;
    snprintf(made->format, sizeof made->format, has_size ? "%s%d" : "%s", format, made->size);
}

/* `room` bounds the values in one value of the field, so that deep fields stay small. */
static field *make_field(model *self, int depth, int room) {
    static const field_kind kinds[] = {NUMBER, NUMBER, NUMBER, BITS,        BOOL8,     BYTES,
                                       BYTES,  VIEWS,  VIEWS,  FIXED_BYTES, UNREADABLE};
    static const field_kind nested[] = {LIST, LIST, LIST, FIXED_LIST, STRUCT, STRUCT, DICTIONARY};
    static const int null_rates[] = {0, 0, 0, 0, 0, 1, 40, 250},
                     sizes[] = {0, 1, 2, 2, 3, 3, 20, 300};
    field *made = model_allocate(self, sizeof *made);
    made->kind = depth && model_pick(self, depth + 1) ? nested[model_pick(self, 7)]
                                                      : kinds[model_pick(self, 11)];
    made->nulls_in_256 = null_rates[model_pick(self, 8)];
    made->size = sizes[model_pick(self, 8)];
    if (made->kind == BYTES || made->kind == VIEWS) made->size *= made->size < 20 ? 15 : 1;
    if (made->kind == DICTIONARY) made->size = made->size % 100 + 1;
    if (made->kind == LIST || made->kind == FIXED_LIST) {
        if (made->size > room) made->size = room;
        room /= made->size ? made->size : 1;
    }
    choose_format(self, made);
    if (made->kind >= LIST)
        made->child_count = made->kind == STRUCT ? 1 + model_pick(self, MOST_MEMBERS) : 1;
    for (int i = 0; i < made->child_count; i++)
        made->children[i] =
            make_field(self, depth - 1, (room + made->child_count - 1) / made->child_count);
    if (made->kind != DICTIONARY) return made;
    made->dictionary = model_allocate(self, (size_t)made->size * sizeof *made->dictionary);
    for (int i = 0; i < made->size; i++) made->dictionary[i] = model_value(self, made->children[0]);
    return made;
}

value model_value(model *self, const field *type) {
    const uint64_t random = test_random(&self->seed);
    value made = {.is_null = (int)(random % 256) < type->nulls_in_256,
                  .bits = test_random(&self->seed)};
    const bool varies = type->kind == LIST || type->kind == BYTES || type->kind == VIEWS;
    made.count = varies ? (int)((random >> 8) % (uint64_t)(type->size + 1)) : type->size;
    if (type->kind == STRUCT) made.count = type->child_count;
    if (type->kind == BITS || type->kind == BOOL8)
        made.bits = random >> 63 ? made.bits | 1 << (random >> 60 & 7) : 0;
    if (type->kind == DICTIONARY) made.bits %= (uint64_t)type->size;
    if (type->kind >= BYTES && type->kind <= FIXED_BYTES) {
        made.bytes = model_allocate(self, (size_t)made.count);
        for (int i = 0; i < made.count; i++) made.bytes[i] = (char)test_random(&self->seed);
    } else if (type->kind >= LIST && type->kind <= STRUCT) {
        made.items = model_allocate(self, (size_t)made.count * sizeof *made.items);
        for (int i = 0; i < made.count; i++)
            made.items[i] = model_value(self, type->children[type->kind == STRUCT ? i : 0]);
    }
    return made;
}

void model_make(model *self, int rows, int depth) {
    enum { MOST_VALUES = 60000, MOST_IN_A_ROW = 400 };
    const int room = MOST_VALUES / (rows + 1);
    self->root = make_field(self, depth, room < MOST_IN_A_ROW ? room + 1 : MOST_IN_A_ROW);
    self->row_count = rows;
    self->rows = model_allocate(self, (size_t)rows * sizeof *self->rows);
    for (int i = 0; i < rows; i++) self->rows[i] = model_value(self, self->root);
    model_encode(self);
}

ferry_selection model_selection(model *self) {
    ferry_selection rows = {.count = self->row_count};
    const int kind = model_pick(self, 4);
    if (!kind || !self->row_count) return rows;
    if (kind == 1) {
        rows.first = model_pick(self, self->row_count + 1);
        rows.count = model_pick(self, self->row_count - (int)rows.first + 1);
        return rows;
    }
    rows.first = model_pick(self, 2);
    rows.count = model_pick(self, kind == 2 ? 5 : 2 * self->row_count);
    int64_t *indexes = model_allocate(self, (size_t)(rows.first + rows.count) * sizeof *indexes);
    if (rows.first) indexes[0] = -1;
    for (int64_t i = 0; i < rows.count; i++)
        indexes[rows.first + i] = test_between(&self->seed, 0, self->row_count - 1);
    rows.indexes = indexes;
    return rows;
}
