/* The model as Arrow data. Every array is a slice, with other values before and after it. */
#include "model.h"

static void release_schema(struct ArrowSchema *schema) {
    ((model *)schema->private_data)->unreleased--;
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array) {
    ((model *)array->private_data)->unreleased--;
    array->release = NULL;
}

static struct ArrowSchema *encode_schema(model *self, const field *type, int member) {
    static const char bool8[] = "\2\0\0\0\1\0\0\0k\1\0\0\0v"
                                "\24\0\0\0ARROW:extension:name\13\0\0\0arrow.bool8";
    static const char *const names[MOST_MEMBERS] = {"c", "a", "b"};
    struct ArrowSchema *schema = model_allocate(self, sizeof *schema);
    *schema = (struct ArrowSchema){type->format, names[member], type->kind == BOOL8 ? bool8 : NULL,
                                   .release = release_schema, .private_data = self};
    if (type->kind == DICTIONARY) {
        schema->dictionary = encode_schema(self, type->children[0], 0);
        return schema;
    }
    schema->n_children = type->child_count;
    schema->children = model_allocate(self, (size_t)type->child_count * sizeof *schema->children);
    for (int i = 0; i < type->child_count; i++)
        schema->children[i] = encode_schema(self, type->children[i], i);
    return schema;
}

typedef struct value_list {
    value *values;
    int count;
} value_list;

static struct ArrowArray *encode(model *self, const field *type, value_list list);

static value_list new_list(model *self, int count) {
    return (value_list){model_allocate(self, (size_t)count * sizeof(value)), count};
}

static value_list between_others(model *self, const field *type, value_list list, int before,
                                 int after) {
    const value_list all = new_list(self, before + list.count + after);
    const value other = before + after ? model_value(self, type) : (value){0};
    for (int i = 0; i < all.count; i++) {
        const bool is_own = i >= before && i < before + list.count;
        all.values[i] = is_own ? list.values[i - before] : other;
        if (!is_own) all.values[i].is_null = type->nulls_in_256;
    }
    return all;
}

static void *encode_bits(model *self, value_list list, bool of_validity) {
    uint8_t *bits = model_allocate(self, (size_t)(list.count + 7) / 8);
    for (int i = 0; i < list.count; i++)
        if (of_validity ? !list.values[i].is_null : list.values[i].bits != 0)
            bits[i / 8] |= 1 << i % 8;
    return bits;
}

/* The index under a null is out of range. */
static void *encode_numbers(model *self, const field *type, value_list list, size_t size) {
    char *numbers = model_allocate(self, (size_t)list.count * size);
    for (int i = 0; i < list.count; i++) {
        const value *own = &list.values[i];
        const uint64_t bits = type->kind == DICTIONARY && own->is_null ? 127 : own->bits;
        memcpy(numbers + (size_t)i * size, &bits, size);
    }
    return numbers;
}

static void *encode_offsets(model *self, const field *type, value_list list, int64_t next) {
    const size_t size = ferry_element_of(type->type).size;
    char *offsets = model_allocate(self, (size_t)(list.count + 1) * size);
    for (int i = 0; i <= list.count; i++) {
        memcpy(offsets + (size_t)i * size, &next, size);
        if (i < list.count) next += list.values[i].count;
    }
    return offsets;
}

static int total_count(value_list list) {
    int total = 0;
    for (int i = 0; i < list.count; i++) total += list.values[i].count;
    return total;
}

static void *join_bytes(model *self, value_list list, int before) {
    char *bytes = model_allocate(self, (size_t)before + (size_t)total_count(list));
    for (int i = 0, at = before; i < list.count; at += list.values[i++].count)
        memcpy(bytes + at, list.values[i].bytes, (size_t)list.values[i].count);
    return bytes;
}

static value_list join_items(model *self, value_list list) {
    const value_list items = new_list(self, total_count(list));
    for (int i = 0, at = 0; i < list.count; i++)
        for (int j = 0; j < list.values[i].count; j++) items.values[at++] = list.values[i].items[j];
    return items;
}

/* Long strings take turns between two buffers, and fill them from the back. */
static void encode_views(model *self, const void **buffers, value_list list) {
    int32_t(*views)[4] = model_allocate(self, (size_t)list.count * sizeof *views);
    int64_t *sizes = model_allocate(self, 2 * sizeof *sizes);
    for (int i = 0; i < list.count; i++)
        if (list.values[i].count > 12) sizes[i % 2] += list.values[i].count;
    char *data[] = {model_allocate(self, (size_t)sizes[0]), model_allocate(self, (size_t)sizes[1])};
    int64_t left[] = {sizes[0], sizes[1]};
    for (int i = 0; i < list.count; i++) {
        const value *own = &list.values[i];
        views[i][0] = own->is_null ? -1 : own->count;
        memcpy(&views[i][1], own->bytes, own->count > 12 ? 4 : (size_t)own->count);
        if (own->count <= 12) continue;
        views[i][2] = i % 2;
        views[i][3] = (int32_t)(left[i % 2] -= own->count);
        memcpy(data[i % 2] + left[i % 2], own->bytes, (size_t)own->count);
    }
    memcpy(buffers + 1, (const void *[]){views, data[0], data[1], sizes}, 4 * sizeof *buffers);
}

static void encode_children(model *self, struct ArrowArray *array, const field *type,
                            value_list list, int before) {
    array->n_children = type->child_count;
    array->children = model_allocate(self, (size_t)type->child_count * sizeof *array->children);
    for (int i = 0; i < type->child_count; i++) {
        const value_list items =
            type->kind == STRUCT ? new_list(self, list.count) : join_items(self, list);
        for (int j = 0; type->kind == STRUCT && j < list.count; j++)
            items.values[j] = list.values[j].items[i];
        const field *child = type->children[i];
        array->children[i] =
            encode(self, child, between_others(self, child, items, before, model_pick(self, 2)));
    }
}

static void encode_contents(model *self, struct ArrowArray *array, const field *type,
                            value_list list) {
    const void **buffers = array->buffers;
    const int before = type->kind == LIST || type->kind == BYTES ? model_pick(self, 3) : 0;
    if (type->kind == NUMBER || type->kind == DICTIONARY)
        buffers[1] = encode_numbers(self, type, list, ferry_element_of(type->type).size);
    if (type->kind == BOOL8) buffers[1] = encode_numbers(self, type, list, 1);
    if (type->kind == BITS) buffers[1] = encode_bits(self, list, false);
    if (type->kind == LIST || type->kind == BYTES)
        buffers[1] = encode_offsets(self, type, list, before);
    if (type->kind == BYTES || type->kind == FIXED_BYTES)
        buffers[array->n_buffers - 1] = join_bytes(self, list, before);
    if (type->kind == VIEWS) encode_views(self, buffers, list);
    if (type->kind == DICTIONARY)
        array->dictionary =
            encode(self, type->children[0], (value_list){type->dictionary, type->size});
    else if (type->child_count)
        encode_children(self, array, type, list, before);
}

static struct ArrowArray *encode(model *self, const field *type, value_list list) {
    static const int offsets[] = {0, 0, 1, 3, 8, 13};
    const int offset = offsets[model_pick(self, 6)];
    const int buffers = type->kind == STRUCT || type->kind == FIXED_LIST ? 1
                        : type->kind == BYTES                            ? 3
                        : type->kind == VIEWS                            ? 5
                                                                         : 2;
    struct ArrowArray *array = model_allocate(self, sizeof *array);
    *array = (struct ArrowArray){.length = list.count,
                                 .offset = offset,
                                 .n_buffers = buffers,
                                 .buffers = model_allocate(self, (size_t)buffers * sizeof(void *)),
                                 .release = release_array,
                                 .private_data = self};
    for (int i = 0; i < list.count; i++) array->null_count += list.values[i].is_null;
    const value_list all = between_others(self, type, list, offset, 0);
    if (array->null_count || model_pick(self, 4) == 1)
        array->buffers[0] = encode_bits(self, all, true);
    if (model_pick(self, 4) == 1) array->null_count = -1;
    if (list.count || offset || model_pick(self, 2) || type->kind >= VIEWS)
        encode_contents(self, array, type, all);
    encoded_array *entry = model_allocate(self, sizeof *entry);
    *entry = (encoded_array){type, array, self->arrays};
    self->arrays = entry;
    self->array_count++;
    return array;
}

/* The chunks are of very different lengths, and some are empty. */
void model_encode(model *self) {
    static const int counts[] = {1, 1, 2, 5, 12};
    self->schema = encode_schema(self, self->root, 0);
    self->chunk_count = counts[model_pick(self, 5)] - !self->row_count;
    self->chunks = model_allocate(self, (size_t)self->chunk_count * sizeof *self->chunks);
    for (int i = 0, first = 0; i < self->chunk_count; i++) {
        const int left = self->row_count - first, most = left > 3 && model_pick(self, 2) ? 3 : left;
        const int count = i == self->chunk_count - 1 ? left : model_pick(self, most + 1);
        self->chunks[i] = encode(self, self->root, (value_list){self->rows + first, count});
        first += count;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    model *self = stream->private_data;
    *schema = *self->schema;
    self->unreleased++;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *chunk) {
    model *self = stream->private_data;
    *chunk = self->next_chunk < self->chunk_count ? *self->chunks[self->next_chunk++]
                                                  : (struct ArrowArray){0};
    self->unreleased += chunk->release != NULL;
    return 0;
}

static void release_stream(struct ArrowArrayStream *stream) {
    ((model *)stream->private_data)->unreleased--;
    stream->release = NULL;
}

ferry_status model_open(ferry_table **table, model *self) {
    struct ArrowArrayStream stream = {get_schema, get_next, NULL, release_stream, self};
    self->next_chunk = 0;
    if (self->chunk_count != 1 || model_pick(self, 2)) {
        self->unreleased++;
        return ferry_table_open_stream(table, &stream);
    }
    struct ArrowSchema schema;
    struct ArrowArray array;
    get_schema(&stream, &schema);
    get_next(&stream, &array);
    return ferry_table_open(table, &schema, &array);
}
