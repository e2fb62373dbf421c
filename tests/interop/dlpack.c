/* DLPack tensors, in and out. */
#include "samples.h"

#include "extend.h"

static void check_axes(const DLTensor *tensor, int count, const int64_t *shape,
                       const int64_t *strides) {
    CHECK_EQUAL(tensor->ndim, count);
    CHECK_EQUAL(tensor->byte_offset, 0);
    CHECK_EQUAL((uintptr_t)tensor->data % 256, 0);
    CHECK_EQUAL(tensor->device.device_type, test_backend_is("cuda") ? 2 : 1);
    for (int axis = 0; axis < count; axis++) {
        CHECK_EQUAL(tensor->shape[axis], shape[axis]);
        CHECK_EQUAL(tensor->strides[axis], strides[axis]);
    }
}

/* Frees the array, so that only the tensor keeps it alive. */
static DLManagedTensorVersioned *hand_over(ferry_array *array) {
    DLManagedTensorVersioned *values;
    CHECK_OK(ferry_to_dlpack(&values, array, NULL));
    CHECK_EQUAL(values->version.major, 1);
    CHECK_EQUAL(values->flags, 0);
    CHECK(values->dl_tensor.data == (ferry_info_of(array).count ? ferry_values(array) : NULL));
    CHECK_OK(ferry_free(array));
    return values;
}

static void exports_jagged_rows(void) {
    ferry_array *array = upload_three_rows(NULL);
    /* [export] */
    DLManagedTensorVersioned *values, *offsets;
    CHECK_OK(ferry_to_dlpack(&values, array, NULL));
    CHECK_OK(ferry_offsets_to_dlpack(&offsets, array, 1, NULL));
    CHECK_OK(ferry_free(array)); /* the tensors keep the memory alive */
    /* [/export] */
    check_axes(&values->dl_tensor, 1, (int64_t[]){5}, (int64_t[]){1});
    check_axes(&offsets->dl_tensor, 1, (int64_t[]){4}, (int64_t[]){1});
    CHECK_HOLDS(values->dl_tensor.data, int, 1, 2, 3, 4, 5);
    values->deleter(values);
    CHECK_HOLDS(offsets->dl_tensor.data, int64_t, 0, 3, 3, 5);
    offsets->deleter(offsets);
}

static void exports_narrow_offsets(int are_built) {
    ferry_array *array = upload_three_rows(&(ferry_options){.offsets32 = are_built});
    DLManagedTensorVersioned *offsets;
    CHECK_OK(ferry_offsets_to_dlpack(&offsets, array, 1, &(ferry_options){.offsets32 = 1}));
    CHECK(offsets->dl_tensor.data != NULL);
    CHECK_EQUAL(offsets->dl_tensor.data == ferry_offsets32(array, 1), are_built);
    CHECK_OK(ferry_free(array));
    CHECK_EQUAL(offsets->dl_tensor.dtype.bits, 32);
    CHECK_HOLDS(offsets->dl_tensor.data, int32_t, 0, 3, 3, 5);
    offsets->deleter(offsets);
}

static void exports_layouts(void) {
    DLManagedTensorVersioned *values =
        hand_over(upload_three_rows(&(ferry_options){.width = 4, .fill = -1}));
    check_axes(&values->dl_tensor, 2, (int64_t[]){3, 4}, (int64_t[]){4, 1});
    CHECK_HOLDS(values->dl_tensor.data, int, 1, 2, 3, -1, -1, -1, -1, -1, 4, 5, -1, -1);
    values->deleter(values);

    float matrix[] = {1, 2, 3, 4, 5, 6};
    values = hand_over(
        upload_sample(ferry_dense2(matrix, 2, 3), &(ferry_options){.layout = FERRY_COLUMN_MAJOR}));
    check_axes(&values->dl_tensor, 2, (int64_t[]){2, 3}, (int64_t[]){1, 2});
    CHECK_HOLDS(values->dl_tensor.data, float, 1, 4, 2, 5, 3, 6);
    values->deleter(values);

    float pairs[][2] = {{1, 2}, {3, 4}, {5, 6}}, (*rows[])[2] = {pairs + 1, pairs};
    const int lengths[] = {2, 1};
    values = hand_over(upload_sample(ferry_tuples(rows, 2, ferry_lengths(lengths)), NULL));
    check_axes(&values->dl_tensor, 2, (int64_t[]){3, 2}, (int64_t[]){2, 1});
    CHECK_HOLDS(values->dl_tensor.data, float, 3, 4, 5, 6, 1, 2);
    values->deleter(values);

    values = hand_over(upload_sample(ferry_jagged((int **)NULL, 0, lengths), NULL));
    check_axes(&values->dl_tensor, 1, (int64_t[]){0}, (int64_t[]){1});
    values->deleter(values);
}

static void names_every_type(void) {
    static const struct {
        ferry_type type;
        int code, bits;
    } types[] = {{FERRY_INT8, 0, 8},     {FERRY_INT16, 0, 16},     {FERRY_INT32, 0, 32},
                 {FERRY_INT64, 0, 64},   {FERRY_UINT8, 1, 8},      {FERRY_UINT16, 1, 16},
                 {FERRY_UINT32, 1, 32},  {FERRY_UINT64, 1, 64},    {FERRY_BOOL, 6, 8},
                 {FERRY_FLOAT16, 2, 16}, {FERRY_BFLOAT16, 4, 16},  {FERRY_FLOAT32, 2, 32},
                 {FERRY_FLOAT64, 2, 64}, {FERRY_COMPLEX64, 5, 64}, {FERRY_COMPLEX128, 5, 128}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        double zeros[2] = {0};
        ferry_host host = ferry_dense1(zeros, 1);
        host.element = ferry_element_of(types[i].type);
        DLManagedTensorVersioned *values = hand_over(upload_sample(host, NULL));
        const DLDataType type = values->dl_tensor.dtype;
        CHECK(type.code == types[i].code && type.bits == types[i].bits && type.lanes == 1);
        CHECK_EQUAL(ferry_dlpack_type(type), types[i].type);
        values->deleter(values);
    }
    CHECK_EQUAL(ferry_dlpack_type((DLDataType){kDLFloat, 32, 4}), FERRY_OPAQUE);
}

static void refuses_to_export(void) {
    struct point {
        float x, y, z;
    } points[1] = {{0}};
    DLManagedTensorVersioned *tensor;
    ferry_array *array = upload_sample(ferry_dense1(points, 1), NULL);
    CHECK_FAILS(ferry_to_dlpack(&tensor, array, NULL), FERRY_ERROR_TYPE,
                "DLPack has no type for 12-byte structs");
    CHECK(!tensor);
    CHECK_FAILS(ferry_offsets_to_dlpack(&tensor, array, 0, NULL), FERRY_ERROR_ARGUMENT,
                "axis 0 has a fixed length");
    CHECK_FAILS(ferry_offsets_to_dlpack(&tensor, array, 1, NULL), FERRY_ERROR_ARGUMENT,
                "there is no axis 1");
    CHECK_OK(ferry_free(array));

    array = upload_three_rows(&(ferry_options){.row_alignment = 64});
    CHECK_FAILS(ferry_to_dlpack(&tensor, array, NULL), FERRY_ERROR_UNSUPPORTED, "ferry_convert");
    CHECK_FAILS(ferry_to_dlpack(NULL, array, NULL), FERRY_ERROR_ARGUMENT, "values is NULL");
    CHECK_FAILS(ferry_to_dlpack(&tensor, NULL, NULL), FERRY_ERROR_ARGUMENT, "array is NULL");
    CHECK_OK(ferry_free(array));
}

/* Rows of empty tuples have many entries and take no memory. */
static void refuses_offsets_that_overflow(void) {
    const int64_t lengths[] = {INT32_MAX, 1};
    ferry_host shape = ferry_jagged((char **)NULL, 2, lengths);
    shape.axes[shape.rank++].length = ferry_fixed(0);
    ferry_array *array;
    CHECK_OK(ferry_create(&array, &shape, NULL));
    DLManagedTensorVersioned *offsets;
    CHECK_FAILS(ferry_offsets_to_dlpack(&offsets, array, 1, &(ferry_options){.offsets32 = 1}),
                FERRY_ERROR_RANGE, "2147483648 entries, too many for 32-bit offsets");
    CHECK_OK(ferry_offsets_to_dlpack(&offsets, array, 1, NULL));
    CHECK_HOLDS(offsets->dl_tensor.data, int64_t, 0, INT32_MAX, (int64_t)1 << 31);
    offsets->deleter(offsets);
    CHECK_OK(ferry_free(array));
}

/* ---- Import ---- */

/* Another library's tensor, over the numbers 0 to 11 on the device. */
typedef struct foreign {
    DLManagedTensorVersioned managed;
    int64_t shape[2], strides[2];
    ferry_array *memory;
    int deletions;
} foreign;

static void count_deletion(DLManagedTensorVersioned *tensor) {
    ((foreign *)tensor->manager_ctx)->deletions++;
}

static DLTensor *make_foreign(foreign *self, const int *numbers, int count) {
    *self = (foreign){.shape = {count}, .strides = {1}};
    self->memory = upload_sample(ferry_dense1(numbers, count), NULL);
    self->managed = (DLManagedTensorVersioned){
        .version = {1, 3},
        .manager_ctx = self,
        .deleter = count_deletion,
        .dl_tensor = {.data = ferry_values(self->memory),
                      .device = {test_backend_is("cuda") ? kDLCUDA : kDLCPU, 0},
                      .ndim = 1,
                      .dtype = {kDLInt, 32, 1},
                      .shape = self->shape,
                      .strides = self->strides}};
    return &self->managed.dl_tensor;
}

static const int twelve[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

static void imports_a_matrix(const int64_t *strides, int first, const int *expected) {
    foreign values;
    DLTensor *tensor = make_foreign(&values, twelve, 12);
    tensor->ndim = 2;
    tensor->shape = (int64_t[]){2, 3};
    tensor->strides = (int64_t *)strides;
    tensor->byte_offset = (size_t)first * sizeof(int);
    ferry_array *array;
    CHECK_OK(ferry_from_dlpack(&array, &values.managed, NULL, NULL));
    CHECK(ferry_values(array) == (int *)tensor->data + first);
    int actual[6];
    const ferry_host host = ferry_dense2(actual, 2, 3);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(memcmp(actual, expected, sizeof actual) == 0);
    CHECK_OK(ferry_free(ferry_retain(array)));
    CHECK_EQUAL(values.deletions, 0);
    CHECK_OK(ferry_free(array));
    CHECK_EQUAL(values.deletions, 1);
    CHECK_OK(ferry_free(values.memory));
}

static void imports_rows(void) {
    foreign values, offsets;
    DLTensor *tensor = make_foreign(&values, twelve, 12);
    tensor->ndim = 2;
    tensor->shape = (int64_t[]){5, 2};
    tensor->strides = NULL;
    make_foreign(&offsets, (int[]){1, 2, 2, 6}, 4);
    ferry_array *array;
    CHECK_FAILS(ferry_from_dlpack(&array, &values.managed, &offsets.managed, NULL),
                FERRY_ERROR_ARGUMENT, "the offsets end at 6, but the values have length 5");
    CHECK(!array && !values.deletions && !offsets.deletions);

    tensor->shape[0] = 6;
    CHECK_OK(ferry_from_dlpack(&array, &values.managed, &offsets.managed, NULL));
    CHECK_HOLDS(ferry_offsets(array, 1), int64_t, 0, 1, 1, 5);
    int first[1][2], last[4][2], (*rows[])[2] = {first, NULL, last}, lengths[] = {1, 0, 4};
    const ferry_host host = ferry_tuples(rows, 3, ferry_lengths(lengths));
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(memcmp(first, twelve + 2, sizeof first) == 0);
    CHECK(memcmp(last, twelve + 4, sizeof last) == 0);
    CHECK_OK(ferry_free(array));
    CHECK(values.deletions == 1 && offsets.deletions == 1);
    CHECK_OK(ferry_free(values.memory));
    CHECK_OK(ferry_free(offsets.memory));
}

static void copies_read_only_offsets(unsigned flags) {
    foreign values, offsets;
    make_foreign(&values, twelve, 12);
    DLTensor *tensor = make_foreign(&offsets, twelve, 1);
    CHECK_OK(ferry_free(offsets.memory));
    const int64_t starts[] = {0, 5, 12};
    offsets.memory = upload_sample(ferry_dense1(starts, 3), NULL);
    tensor->data = ferry_values(offsets.memory);
    tensor->dtype.bits = 64;
    tensor->shape[0] = 3;
    offsets.managed.flags = flags;
    ferry_array *array;
    CHECK_OK(ferry_from_dlpack(&array, &values.managed, &offsets.managed, NULL));
    CHECK_EQUAL(ferry_offsets(array, 1) == tensor->data, !flags);
    CHECK_HOLDS(ferry_offsets(array, 1), int64_t, 0, 5, 12);
    CHECK_OK(ferry_free(array));
    CHECK(!ferry_free(values.memory) && !ferry_free(offsets.memory));
}

/* Changes a good pair of tensors in one way. */
#define CHECK_REFUSED(change, with_offsets, status, message)                                       \
    do {                                                                                           \
        foreign values, offsets;                                                                   \
        ferry_array *array;                                                                        \
        make_foreign(&values, twelve, 12);                                                         \
        make_foreign(&offsets, (int[]){0, 7, 5}, 3);                                               \
        change;                                                                                    \
        CHECK_FAILS(ferry_from_dlpack(&array, &values.managed,                                     \
                                      (with_offsets) ? &offsets.managed : NULL, NULL),             \
                    status, message);                                                              \
        CHECK(!array && !values.deletions && !offsets.deletions);                                  \
        CHECK(!ferry_free(values.memory) && !ferry_free(offsets.memory));                          \
    } while (0)

static void refuses_values(void) {
    CHECK_REFUSED(values.managed.version.major = 2, 0, FERRY_ERROR_UNSUPPORTED, "version 2");
    CHECK_REFUSED(values.managed.flags = 1, 0, FERRY_ERROR_UNSUPPORTED, "read-only");
    CHECK_REFUSED(values.managed.dl_tensor.ndim = 0, 0, FERRY_ERROR_SHAPE, "have 0 axes");
    CHECK_REFUSED(values.managed.dl_tensor.dtype.bits = 4, 0, FERRY_ERROR_TYPE, "4 bits");
    CHECK_REFUSED(values.managed.dl_tensor.device.device_type = 10, 0, FERRY_ERROR_UNSUPPORTED,
                  "device type 10");
    CHECK_REFUSED(values.strides[0] = 0, 0, FERRY_ERROR_UNSUPPORTED, "broadcast");
    CHECK_REFUSED(values.strides[0] = INT64_MAX, 0, FERRY_ERROR_ARGUMENT, "overflows");
    CHECK_REFUSED(values.shape[0] = -1, 0, FERRY_ERROR_ARGUMENT, "-1");
    if (test_backend_is("cuda")) return;
    CHECK_REFUSED(values.managed.dl_tensor.device.device_type = kDLCUDA, 0, FERRY_ERROR_ARGUMENT,
                  "in GPU memory, but the backend is cpu");
    CHECK_REFUSED(values.managed.dl_tensor.device.device_type = kDLCUDAManaged, 0,
                  FERRY_ERROR_ARGUMENT, "in GPU memory, but the backend is cpu");
}

static void refuses_other_devices(void) {
    const DLDevice host = {kDLCPU, 0}, first = {kDLCUDA, 0}, second = {kDLCUDA, 1};
    CHECK_REFUSED(
        (values.managed.dl_tensor.device = host, offsets.managed.dl_tensor.device = first), 1,
        FERRY_ERROR_ARGUMENT, "the offsets are on a GPU, but the values are not");
    CHECK_REFUSED(
        (values.managed.dl_tensor.device = first, offsets.managed.dl_tensor.device = second), 1,
        FERRY_ERROR_ARGUMENT, "the offsets are on device 1, but the array is to be on device 0");
    foreign values;
    make_foreign(&values, twelve, 12)->device = first;
    ferry_array *array;
    const ferry_options options = {.device = FERRY_DEVICE(1)};
    CHECK_FAILS(ferry_from_dlpack(&array, &values.managed, NULL, &options), FERRY_ERROR_ARGUMENT,
                "the values are on device 0, but the array is to be on device 1");
    CHECK_OK(ferry_free(values.memory));
}

/* Programs keep one struct of options for all the calls on an array. */
static void exports_with_the_options_of_the_upload(void) {
    const ferry_options options = {.width = 4, .fill = -1, .type = FERRY_INT16, .offsets32 = 1};
    ferry_array *array = upload_three_rows(&options);
    DLManagedTensorVersioned *tensor;
    CHECK_OK(ferry_offsets_to_dlpack(&tensor, array, 1, &options));
    CHECK_HOLDS(tensor->dl_tensor.data, int32_t, 0, 3, 3, 5);
    tensor->deleter(tensor);
    struct ArrowArray lists;
    CHECK_OK(ferry_to_arrow(NULL, &lists, array, &options));
    CHECK(memcmp(lists.children[0]->buffers[1], (int16_t[]){1, 2, 3, 4, 5}, 10) == 0);
    lists.release(&lists);
    CHECK_FAILS(ferry_to_dlpack(&tensor, array, &(ferry_options){.type = FERRY_FLOAT32}),
                FERRY_ERROR_ARGUMENT, "options.type does nothing");
    CHECK_OK(ferry_free(array));
}

static void refuses_offsets(void) {
    CHECK_REFUSED((void)0, 1, FERRY_ERROR_ARGUMENT, "rows[1]");
    CHECK_REFUSED(offsets.shape[0] = 0, 1, FERRY_ERROR_ARGUMENT, "at least one");
    CHECK_REFUSED(offsets.strides[0] = 2, 1, FERRY_ERROR_ARGUMENT, "adjacent");
    CHECK_REFUSED(offsets.managed.dl_tensor.dtype.code = kDLFloat, 1, FERRY_ERROR_TYPE,
                  "float32, not integers");
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    exports_jagged_rows();
    exports_narrow_offsets(0);
    exports_narrow_offsets(1);
    exports_layouts();
    names_every_type();
    refuses_to_export();
    refuses_offsets_that_overflow();
    imports_a_matrix(NULL, 1, (int[]){1, 2, 3, 4, 5, 6});
    imports_a_matrix((int64_t[]){1, 4}, 2, (int[]){2, 6, 10, 3, 7, 11});
    imports_a_matrix((int64_t[]){-6, 2}, 6, (int[]){6, 8, 10, 0, 2, 4});
    imports_rows();
    copies_read_only_offsets(0);
    copies_read_only_offsets(DLPACK_FLAG_BITMASK_READ_ONLY);
    exports_with_the_options_of_the_upload();
    refuses_other_devices();
    refuses_values();
    refuses_offsets();
    return test_finish();
}
