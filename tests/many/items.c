/* ferry_upload_all, ferry_refresh_all and ferry_download_all. */
#include "fixtures.h"

#include <stdio.h>

enum { PLAIN, JAGGED, PADDED, WIDENED, KINDS };

/* A mixed list, where each item has rows of its own. A plain item is its first row alone. */
typedef struct mixture {
    int count;
    int_rows *rows;
    ferry_item *items;
} mixture;

static const ferry_options padded = {.layout = FERRY_PADDED, .fill = -7};
static const ferry_options widened = {.type = FERRY_INT64};

static mixture mixture_make(uint64_t seed, int count, int longest) {
    mixture self = {count, host_allocate(count, sizeof(int_rows)),
                    host_allocate(count, sizeof(ferry_item))};
    for (int k = 0; k < count; k++) {
        const int kind = test_between(&seed, 0, 1) ? PLAIN : (int)test_between(&seed, 0, KINDS - 1);
        int_rows *rows = &self.rows[k];
        *rows = kind == PLAIN
                    ? rows_make(test_random(&seed), 1, 0, longest)
                    : rows_make(test_random(&seed), test_between(&seed, 0, 9), 0, longest / 4);
        self.items[k].host =
            kind == PLAIN ? ferry_dense1(rows->data[0], rows->lengths[0]) : rows_host(rows);
        self.items[k].options = kind == PADDED ? &padded : kind == WIDENED ? &widened : NULL;
    }
    return self;
}

static void mixture_write(const mixture *self, int edition) {
    for (int k = 0; k < self->count; k++) rows_write(&self->rows[k], edition + k % 5);
}

static void mixture_free(mixture *self) {
    for (int k = 0; k < self->count; k++) {
        CHECK_OK(ferry_free(self->items[k].array));
        rows_free(&self->rows[k]);
    }
    free(self->rows);
    free(self->items);
}

/* Follows the device's own pointers. */
static void check_item(const ferry_item *item, const int_rows *rows, int edition) {
    const ferry_shape shape = ferry_shape_of(item->array);
    const size_t size = (size_t)shape.element_size;
    CHECK_EQUAL(size, item->options == &widened ? sizeof(int64_t) : sizeof(int));
    void *table = shape.rank == 1       ? NULL
                  : size == sizeof(int) ? (void *)ferry_pointer(item->array, int, 2)
                                        : (void *)ferry_pointer(item->array, int64_t, 2);
    for (int64_t i = 0; i < rows->count; i++) {
        const int64_t width = item->options == &padded ? shape.axes[0].stride : rows->lengths[i];
        void *row =
            host_copy_of(table ? device_pointer_at(table, i) : shape.values, (size_t)width * size);
        for (int64_t j = 0; j < width; j++)
            CHECK_EQUAL(size == sizeof(int) ? ((int *)row)[j] : ((int64_t *)row)[j],
                        j < rows->lengths[i] ? rows_value(i, j, edition) : -7);
        free(row);
    }
}

static void check_device(const mixture *self, int edition) {
    for (int k = 0; k < self->count; k++)
        check_item(&self->items[k], &self->rows[k], edition + k % 5);
}

static void round_trip(int count, int longest, struct CUstream_st *stream) {
    mixture all = mixture_make((uint64_t)count, count, longest);
    const ferry_options options = {.stream = stream};
    mixture_write(&all, 1);
    CHECK_OK(ferry_upload_all(all.items, count, &options));
    mixture_write(&all, 10);
    stream_wait(stream);
    check_device(&all, 1);
    CHECK_OK(ferry_refresh_all(all.items, count, &options));
    mixture_write(&all, 20);
    stream_wait(stream);
    check_device(&all, 10);
    CHECK_OK(ferry_download_all(all.items, count, &options));
    for (int k = 0; k < count; k++) CHECK(rows_hold(&all.rows[k], 10 + k % 5));

    /* Any of them, in any order, and each outlives the others. */
    for (int k = 0; k < count; k += 2) {
        CHECK_OK(ferry_free(all.items[k].array));
        all.items[k].array = NULL;
    }
    ferry_item *rest = host_allocate(count, sizeof *rest);
    int left = 0;
    for (int k = count - 1; k >= 0; k--)
        if (k % 2 && k % 3) rest[left++] = all.items[k];
    mixture_write(&all, 30);
    CHECK_OK(ferry_refresh_all(rest, left, NULL));
    for (int k = 1; k < count; k += 2)
        check_item(&all.items[k], &all.rows[k], (k % 3 ? 30 : 10) + k % 5);
    free(rest);
    mixture_free(&all);
}

static void one_allocation_and_few_copies(void) {
    enum { COUNT = 1000, LENGTH = 100 };
    ferry_context *context = test_context(&(ferry_context_options){0});
    int_rows rows = rows_make(1, COUNT, LENGTH, LENGTH);
    ferry_item *items = host_allocate(COUNT, sizeof *items);
    for (int k = 0; k < COUNT; k++) items[k].host = ferry_dense1(rows.data[k], LENGTH);
    const ferry_counters before = ferry_counters_of(context);
    CHECK_OK(ferry_upload_all(items, COUNT, &(ferry_options){.context = context}));
    CHECK_OK(ferry_download_all(items, COUNT, NULL));
    const ferry_counters spent = counters_since(context, before);
    CHECK_EQUAL(spent.allocations, 1);
    CHECK(spent.copies < COUNT / 20);
    for (int k = 0; k < COUNT; k++) {
        CHECK_EQUAL((uintptr_t)ferry_values(items[k].array) % 256, 0);
        CHECK_OK(ferry_free(items[k].array));
    }
    ferry_context_destroy(context);
    free(items);
    rows_free(&rows);
}

static void callers_memory(void) {
    enum { COUNT = 40 };
    mixture all = mixture_make(5, COUNT, 300);
    mixture_write(&all, 1);
    size_t bytes;
    CHECK_OK(ferry_measure_all(&bytes, all.items, COUNT, NULL));
    char *room = gpu_allocate(bytes);
    CHECK_FAILS(
        ferry_upload_all(all.items, COUNT, &(ferry_options){.into = room, .into_bytes = bytes - 1}),
        FERRY_ERROR_CAPACITY, "options.into_bytes");
    CHECK_EQUAL(ferry_last_needed(), bytes);
    CHECK_OK(
        ferry_upload_all(all.items, COUNT, &(ferry_options){.into = room, .into_bytes = bytes}));
    for (int k = 0; k < COUNT; k++)
        CHECK((size_t)((char *)ferry_values(all.items[k].array) - room) < bytes);
    check_device(&all, 1);
    mixture_free(&all);
    gpu_free(room);
}

/* The bytes between arrays that the caller placed are the caller's. */
static void memory_for_each_item(void) {
    int first[] = {1, 2, 3}, second[] = {4, 5}, start[] = {9, 9, 9, 9, 9, 9, 9};
    int *room = device_copy_of(start, sizeof start), *missing[] = {NULL};
    const ferry_options at_0 = {.into = room, .into_bytes = sizeof first};
    const ferry_options at_4 = {.into = room + 4, .into_bytes = sizeof second};
    ferry_item items[] = {{.host = ferry_dense1(&first[0], 3), .options = &at_0},
                          {.host = ferry_dense1(&second[0], 2), .options = &at_4},
                          {.host = ferry_rows2(&missing[0], 1, 2)}};
    CHECK_FAILS(ferry_upload_all(items, 3, NULL), FERRY_ERROR_ARGUMENT,
                "items[2]: rows[0] is NULL");
    CHECK(device_equals(room, start, sizeof start));
    CHECK_OK(ferry_upload_all(items, 2, NULL));
    CHECK(device_equals(room, (int[]){1, 2, 3, 9, 4, 5, 9}, sizeof start));
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
    gpu_free(room);
}

static void a_wrong_item_stops_all(int count) {
    mixture all = mixture_make(7, count, 40);
    int_rows *last = &all.rows[count - 1];
    rows_free(last);
    *last = rows_make(3, 4, 2, 9);
    all.items[count - 1] = (ferry_item){.host = rows_host(last)};
    char message[64];
    snprintf(message, sizeof message, "items[%d]: rows[2] is NULL", count - 1);
    int *kept = last->data[2];

    mixture_write(&all, 1);
    last->data[2] = NULL;
    CHECK_FAILS(ferry_upload_all(all.items, count, NULL), FERRY_ERROR_ARGUMENT, message);
    for (int k = 0; k < count; k++) CHECK(!all.items[k].array);
    last->data[2] = kept;
    CHECK_OK(ferry_upload_all(all.items, count, NULL));
    mixture_write(&all, 10);
    last->data[2] = NULL;
    CHECK_FAILS(ferry_refresh_all(all.items, count, NULL), FERRY_ERROR_ARGUMENT, message);
    CHECK_FAILS(ferry_download_all(all.items, count, NULL), FERRY_ERROR_ARGUMENT, message);
    last->data[2] = kept;
    check_device(&all, 1);
    for (int k = 0; k < count; k++) CHECK(rows_hold(&all.rows[k], 10 + k % 5));
    mixture_free(&all);
}

static void a_value_that_does_not_fit_stops_all(void) {
    int plain[] = {1, 2}, wide[] = {3, 400};
    ferry_item items[] = {
        {.host = ferry_dense1(&plain[0], 2)},
        {.host = ferry_dense1(&wide[0], 2), .options = &(ferry_options){.type = FERRY_INT8}}};
    CHECK_FAILS(ferry_upload_all(items, 2, NULL), FERRY_ERROR_RANGE,
                "items[1]: the int32 at rows[1]");
    wide[1] = 4;
    CHECK_OK(ferry_upload_all(items, 2, NULL));
    plain[0] = wide[0] = 500;
    CHECK_FAILS(ferry_refresh_all(items, 2, NULL), FERRY_ERROR_RANGE,
                "items[1]: the int32 at rows[0]");
    CHECK(device_equals(ferry_values(items[0].array), (int[]){1, 2}, sizeof plain));
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
}

static void parts_of_one_array(void) {
    int grid[4][3] = {{0}}, top[] = {1, 2, 3}, side[] = {7, 8, 9};
    const ferry_host whole = ferry_dense2(&grid[0][0], 4, 3);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &whole, NULL));
    ferry_item items[] = {
        {.host = ferry_dense2(&top[0], 1, 3), .array = array, .is_part = 1},
        {.host = ferry_dense2(&side[0], 3, 1), .array = array, .origin = (int64_t[]){1, 2}},
        {.host = whole, .array = array}};
    CHECK_FAILS(ferry_refresh_all(items, 3, NULL), FERRY_ERROR_ARGUMENT,
                "items[2]: an earlier item refreshes the same array");
    CHECK_OK(ferry_refresh_all(items, 2, NULL));
    const int expected[] = {1, 2, 3, 0, 0, 7, 0, 0, 8, 0, 0, 9};
    CHECK(device_equals(ferry_values(array), expected, sizeof expected));
    top[1] = side[1] = 0;
    CHECK_OK(ferry_download_all(items, 3, NULL));
    CHECK(top[1] == 2 && side[1] == 8 && !memcmp(grid, expected, sizeof grid));
    ferry_item wrong = {.host = ferry_crop(whole, 1, 0, 1), .array = array};
    CHECK_FAILS(ferry_download_all(&wrong, 1, NULL), FERRY_ERROR_SHAPE, "or an item's is_part");
    wrong = (ferry_item){.host = ferry_dense1(&top[0], 3), .array = array, .is_part = 1};
    CHECK_FAILS(ferry_refresh_all(&wrong, 1, NULL), FERRY_ERROR_SHAPE,
                "has rank 2; a part has every axis, so give a face one of length 1");
    CHECK_FAILS(ferry_upload_all(items, 2, NULL), FERRY_ERROR_ARGUMENT,
                "items[0]: an upload makes a whole");
    CHECK_OK(ferry_free(array));
}

static void wrong_calls(void) {
    int value = 1;
    ferry_item items[] = {{.host = ferry_dense1(&value, 1)}, {.host = ferry_dense1(&value, 1)}};
    CHECK_OK(ferry_upload_all(NULL, 0, NULL));
    CHECK_OK(ferry_download_all(NULL, 0, NULL));
    CHECK_FAILS(ferry_upload_all(NULL, 1, NULL), FERRY_ERROR_ARGUMENT, "items is NULL");
    CHECK_FAILS(ferry_upload_all(items, -1, NULL), FERRY_ERROR_ARGUMENT, "count of items");
    CHECK_FAILS(ferry_refresh_all(items, 2, NULL), FERRY_ERROR_ARGUMENT,
                "items[0]: its array is NULL: set it, or make one with ferry_upload_all");
    ferry_context *other = test_context(&(ferry_context_options){0});
    CHECK_OK(ferry_upload_all(items, 1, NULL));
    CHECK_FAILS(ferry_download_all(items, 2, NULL), FERRY_ERROR_ARGUMENT,
                "items[1]: its array is NULL");
    CHECK_OK(ferry_upload_all(items + 1, 1, &(ferry_options){.context = other}));
    CHECK_FAILS(ferry_download_all(items, 2, NULL), FERRY_ERROR_ARGUMENT,
                "items[1]: the array is not in the context");
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
    ferry_context_destroy(other);
    items[0].options = &padded;
    CHECK_FAILS(ferry_upload_all(items, 1, &widened), FERRY_ERROR_ARGUMENT, "options.type");
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    struct CUstream_st *stream = stream_create();
    round_trip(1, 50, NULL);
    round_trip(8, 500, NULL);
    round_trip(9, 500, stream);
    round_trip(700, 60, NULL);
    round_trip(300, 20000, stream);
    round_trip(12, 1500000, NULL);
    stream_destroy(stream);
    one_allocation_and_few_copies();
    callers_memory();
    memory_for_each_item();
    a_wrong_item_stops_all(5);
    a_wrong_item_stops_all(600);
    a_value_that_does_not_fit_stops_all();
    parts_of_one_array();
    wrong_calls();
    return test_finish();
}
