/* Every way to read an array, against what it should hold. */
#include "chains.h"

#include <ferry/batches.h>
#include <ferry/interop.h>
#include <ferry/ops.h>

static double number_at(const void *address, ferry_type type) {
    switch (type) {
    case FERRY_UINT8: return *(const uint8_t *)address;
    case FERRY_INT16: return *(const int16_t *)address;
    case FERRY_INT32: return *(const int32_t *)address;
    case FERRY_INT64: return (double)*(const int64_t *)address;
    case FERRY_FLOAT32: return *(const float *)address;
    default: return *(const double *)address;
    }
}

static void check_block(const void *values, ferry_element element, const expected *data) {
    for (int64_t i = 0; i < count_of(data); i++)
        CHECK(number_at((const char *)values + (size_t)i * element.size, element.type) ==
              data->values[i]);
}

void check_download(const chain *self, const ferry_array *array, const expected *data) {
    static expected copy;
    copy = *data;
    memset(copy.values, 0xff, sizeof copy.values);
    const ferry_host host = describe(&copy);
    const ferry_options options = in_stream(self, FERRY_FLOAT64);
    CHECK_OK(ferry_download(&host, array, &options));
    check_block(copy.values, host.element, data);
}

/* The address that a kernel's a[i][j]... finds, or NULL if the tables do not reach the elements. */
static const char *follow_tables(const ferry_array *array, const int64_t *index) {
    const ferry_info info = ferry_info_of(array);
    if (info.depth != info.rank || ferry_shape_of(array).axes[info.rank - 1].stride != 1)
        return NULL;
    uintptr_t row = (uintptr_t)ferry_typed_pointer(array, info.element, info.depth);
    for (int axis = 0; axis < info.rank - 1; axis++)
        test_read_device(&row, (void *)(row + (uintptr_t)index[axis] * sizeof row), sizeof row);
    return (const char *)(row + (uintptr_t)index[info.rank - 1] * info.element.size);
}

/* Looks up one element by every means that gives an address. */
static void check_addresses(chain *self, const ferry_array *array, const expected *data) {
    const ferry_info info = ferry_info_of(array);
    const ferry_shape shape = ferry_shape_of(array);
    int64_t index[MOST_AXES] = {0}, ordinal = 0, last = 0;
    ferry_row row = {0};
    for (int axis = 0; axis < data->rank; axis++) {
        CHECK_OK(ferry_row_of(&row, array, axis, index));
        CHECK_EQUAL(row.length, length_in(data, axis, ordinal));
        if (!row.length) return;
        last = pick(self, 0, row.length - 1);
        index[axis] = data->lower[axis] + last;
        ordinal = data->offsets[axis][ordinal] + last;
    }
    const char *address = (char *)row.address + last * row.stride * shape.element_size;
    double value;
    test_read_device(&value, address, info.element.size);
    CHECK(number_at(&value, info.element.type) == data->values[ordinal]);
    if (!test_backend_is("cuda")) CHECK(ferry_address_at(shape, data->rank, index) == address);
    if (!test_backend_is("cuda") && data->rank == 3)
        CHECK(ferry_address3(shape, index[0], index[1], index[2]) == address);
    const char *found = follow_tables(array, index);
    CHECK(!found || found == address);
}

static void check_new_rows(const chain *self, const ferry_array *array, const expected *data) {
    const ferry_options options = in_stream(self, FERRY_OPAQUE);
    ferry_array *rows;
    CHECK_OK(ferry_download_new(&rows, array, &options));
    check_block(ferry_values(rows), ferry_info_of(rows).element, data);
    CHECK(strcmp(ferry_backend_name(ferry_info_of(rows).backend), "cpu") == 0);
    CHECK_OK(ferry_free(rows));
}

static void check_arrow(chain *self, const ferry_array *array, const expected *data) {
    ferry_options options = in_stream(self, FERRY_OPAQUE);
    options.offsets32 = one_in(self, 2);
    struct ArrowArray root;
    CHECK_OK(ferry_to_arrow(NULL, &root, array, &options));
    const struct ArrowArray *node = &root;
    for (int axis = 1; axis < data->rank; axis++, node = node->children[0]) {
        CHECK_EQUAL(node->length, entries_in(data, axis - 1));
        CHECK_EQUAL(node->n_buffers, 1 + data->is_jagged[axis]);
        for (int64_t row = 0; data->is_jagged[axis] && row <= node->length; row++)
            CHECK_EQUAL(options.offsets32 ? ((const int32_t *)node->buffers[1])[row]
                                          : ((const int64_t *)node->buffers[1])[row],
                        data->offsets[axis][row]);
    }
    CHECK_EQUAL(node->length, count_of(data));
    check_block(node->buffers[1], ferry_info_of(array).element, data);
    root.release(&root);
}

static void check_sums(chain *self, const ferry_array *array, const expected *data) {
    static expected sums;
    const int last = data->rank - 1;
    sums = *data;
    sums.rank = last;
    if (!last) sums = (expected){.rank = 1, .fixed_length = {1}, .offsets = {{0, 1}}};
    for (int64_t row = 0; row < count_of(&sums); row++) {
        sums.values[row] = 0;
        for (int64_t i = data->offsets[last][row]; i < data->offsets[last][row + 1]; i++)
            sums.values[row] += data->values[i];
    }
    const ferry_options options = choose_layout(self, &sums);
    ferry_array *result;
    CHECK_OK(ferry_reduce_rows(&result, array, FERRY_SUM, &options));
    check_download(self, result, &sums);
    CHECK_OK(ferry_free(result));
}

/* What is printed below the heading does not depend on the layout. */
static void check_print(const chain *self, const ferry_array *array, const expected *data) {
    const ferry_host host = describe(data);
    const ferry_options options = in_stream(self, FERRY_OPAQUE);
    ferry_array *plain;
    CHECK_OK(ferry_upload(&plain, &host, NULL));
    char *texts[2];
    for (int i = 0; i < 2; i++) {
        size_t bytes;
        FILE *file = open_memstream(&texts[i], &bytes);
        CHECK_OK(ferry_print(file, i ? plain : array, &options));
        CHECK_EQUAL(fclose(file), 0);
    }
    CHECK_EQUAL(strcmp(strchr(texts[0], '\n'), strchr(texts[1], '\n')), 0);
    free(texts[0]);
    free(texts[1]);
    CHECK_OK(ferry_free(plain));
}

typedef struct batch_check {
    const chain *chain;
    const expected *data;
} batch_check;

static ferry_status check_and_double(const ferry_batch *batch, void *user) {
    static expected part;
    const batch_check *check = user;
    take_rows(&part, check->data, batch->first_row - check->data->lower[0], batch->rows);
    check_download(check->chain, batch->array, &part);
    return ferry_scale(batch->array, batch->array, 2, batch->options);
}

static void check_batches(chain *self, const expected *data) {
    static expected doubled;
    doubled = *data;
    const ferry_host host = describe(&doubled);
    ferry_options options = choose_layout(self, data);
    options.type = choose_type(self);
    const ferry_batch_job job = {.function = check_and_double,
                                 .user = &(batch_check){self, data},
                                 .most_rows = pick(self, 0, 3),
                                 .write_back = 1};
    CHECK_OK(ferry_for_batches(NULL, &host, &job, &options));
    for (int64_t i = 0; i < count_of(data); i++) CHECK(doubled.values[i] == 2 * data->values[i]);
}

void check_every_reader(chain *self, const ferry_array *array, const expected *data) {
    CHECK_EQUAL(ferry_info_of(array).count, count_of(data));
    check_download(self, array, data);
    for (int i = 0; i < 3; i++) check_addresses(self, array, data);
    check_new_rows(self, array, data);
    check_arrow(self, array, data);
    check_sums(self, array, data);
    if (one_in(self, 4)) check_print(self, array, data);
    if (one_in(self, 8)) check_batches(self, data);
}
