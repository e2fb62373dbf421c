/* Arrow data that is whole gives its plain values. Data with one fault is refused with a reason, or
 * read within its buffers. Arrow does not say how long those are, so no fault here claims more of a
 * buffer than it has. */
#include "../interop/literals.h"
#include "../interop/model.h"
#include "fuzz.h"

static void spoil_integer(const struct ArrowArray *array, size_t size, int64_t at, int64_t wild) {
    memcpy((char *)array->buffers[1] + at * (int64_t)size, &wild, size);
}

static void spoil_contents(model *data, const encoded_array *victim, int64_t wild) {
    const struct ArrowArray *array = victim->array;
    if (!array->length) return;
    const int64_t slot = array->offset + model_pick(data, (int)array->length);
    const size_t size = ferry_element_of(victim->field->type).size;
    switch (victim->field->kind) {
    case LIST: spoil_integer(array, size, slot + model_pick(data, 2), wild); break;
    case BYTES: /* never the last offset, which stands for the length of the bytes */
    case DICTIONARY: spoil_integer(array, size, slot, wild); break;
    case VIEWS: spoil_integer(array, sizeof(int32_t), 4 * slot + model_pick(data, 4), wild); break;
    default: break;
    }
}

static void spoil(model *data, int fault, int64_t wild) {
    const encoded_array *victim = data->arrays;
    for (int i = model_pick(data, data->array_count); i; i--) victim = victim->next;
    struct ArrowArray *array = victim->array;
    const bool is_possible = wild > 0 && wild <= (int64_t)1 << 48;
    switch (fault) {
    case 1: array->length = wild < array->length || !is_possible ? wild : 0; break;
    case 2: array->offset = wild < array->offset || !is_possible ? wild : 0; break;
    case 3: array->null_count = wild; break;
    case 4: array->n_buffers = victim->field->kind == VIEWS && wild > 2 ? 2 : wild; break;
    case 5: array->n_children = wild; break;
    case 6: array->buffers[model_pick(data, (int)array->n_buffers)] = NULL; break;
    case 7: array->buffers = NULL; break;
    case 8: array->children = NULL; break;
    case 9: array->dictionary = array->dictionary ? NULL : array; break;
    case 10: array->release = NULL; break;
    case 11:
        if (array->n_children) array->children[model_pick(data, (int)array->n_children)] = NULL;
        break;
    default: spoil_contents(data, victim, wild);
    }
}

static void try_column(model *data, const ferry_table *table, const model_column *column,
                       bool is_whole) {
    const ferry_selection rows = model_selection(data);
    const long double *fill = model_pick(data, 3) ? &(long double){1} : NULL;
    ferry_item item = FERRY_DEFAULTS;
    ferry_status status = ferry_table_select(&item, table, column->name, &rows, fill);
    EXPECT(!is_whole || !status == column->is_readable);
    if (status) return;
    status = ferry_upload_all(&item, 1, NULL);
    EXPECT(status ? status == FERRY_ERROR_ARGUMENT && !item.array : item.array != NULL);
    if (is_whole) {
        expectation expected = expect_rows(data, column, &rows);
        if (*expected.null_place && !fill)
            EXPECT(status && strstr(ferry_last_error(), expected.null_place));
        else
            EXPECT(!status && !expectation_difference(&expected, item.array));
        expectation_free(&expected);
    }
    EXPECT(ferry_free(item.array) == FERRY_OK);
}

static void try_model(fuzz_input *input) {
    enum { MOST_COLUMNS = 6 };
    const int fault = fuzz_pick(input, 20), rows = fuzz_pick(input, 40),
              depth = fuzz_pick(input, 6);
    const int64_t wild = fuzz_wild(input);
    model data = {.seed = (uint64_t)fuzz_pick(input, 256)};
    data.choices = input->next;
    data.choices_end = input->end;
    model_make(&data, rows, depth);
    const bool is_whole = !fault || fault > 16 || !data.arrays;
    if (!is_whole) spoil(&data, fault, wild);
    model_column *columns;
    const int count = model_columns(&columns, &data);
    ferry_table *table;
    const ferry_status status = model_open(&table, &data);
    EXPECT(status ? !is_whole && !table : ferry_table_info_of(table).columns == count);
    for (int i = 0; table && i < count && i < MOST_COLUMNS; i++)
        try_column(&data, table, &columns[i], is_whole);
    ferry_table_close(table);
    model_free(&data);
}

/* The input is a format, and after a NUL the details of a tensor type. */
static void try_schema(const fuzz_input *input) {
    char text[160] = "";
    const size_t bytes = (size_t)(input->end - input->next);
    memcpy(text, input->next, bytes < sizeof text - 2 ? bytes : sizeof text - 2);
    struct ArrowSchema *schema =
        FIELD(text, "", extension("arrow.fixed_shape_tensor", text + strlen(text) + 1));
    struct ArrowSchema *child = FIELD("f", "");
    schema->children = &child;
    schema->n_children = *text == '+';
    ferry_array *array;
    const ferry_status status = ferry_upload_arrow(&array, schema, ARRAY(.length = 0), NULL);
    EXPECT(status ? !array && *ferry_last_error() : !ferry_info_of(array).count);
    EXPECT(ferry_free(array) == FERRY_OK);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    static bool is_started;
    if (!is_started) test_start(2, (char *[]){"fuzz_arrow", "cpu"});
    is_started = true;
    fuzz_input input = {bytes, bytes + count};
    if (fuzz_pick(&input, 8) == 7)
        try_schema(&input);
    else
        try_model(&input);
    return 0;
}
