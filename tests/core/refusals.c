/* Wrong descriptions and options: each gives its status and message, and writes nothing. */
#include "fixtures.h"

#include "extend.h"

enum { ROWS = 40000, BAD_ROW = 31841, ON_DEVICE = 1, ON_HOST = 2 };

/* The rows are many enough for several threads to check them. `target` holds another edition, so
 * that a write in either direction shows. */
static int_rows rows;
static ferry_array *target;

static void check_untouched(ferry_counters before) {
    CHECK(ferry_info_of(target).valid && packed_holds(ferry_values(target), &rows, ON_DEVICE));
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, before.device_bytes);
}

#define CHECK_NOT_MADE(host, options, status, message)                                             \
    do {                                                                                           \
        const ferry_host host_ = host;                                                             \
        ferry_array *made_ = target;                                                               \
        CHECK_FAILS(ferry_upload(&made_, &host_, options), status, message);                       \
        CHECK(!made_);                                                                             \
    } while (0)

#define CHECK_MISMATCH(host, status, message)                                                      \
    do {                                                                                           \
        const ferry_host host_ = host;                                                             \
        const ferry_counters before_ = ferry_counters_of(NULL);                                    \
        CHECK_FAILS(ferry_refresh(target, &host_, NULL), status, message);                         \
        CHECK_FAILS(ferry_download(&host_, target, NULL), status, message);                        \
        check_untouched(before_);                                                                  \
    } while (0)

#define CHECK_WRONG(host, message)                                                                 \
    do {                                                                                           \
        CHECK_NOT_MADE(host, NULL, FERRY_ERROR_ARGUMENT, message);                                 \
        CHECK_MISMATCH(host, FERRY_ERROR_ARGUMENT, message);                                       \
    } while (0)

/* The rows' description, with one field changed. */
#define CHECK_WRONG_FIELD(assignment, message)                                                     \
    do {                                                                                           \
        ferry_host host = rows_host(&rows);                                                        \
        host.assignment;                                                                           \
        CHECK_WRONG(host, message);                                                                \
    } while (0)

#define CHECK_WRONG_OPTIONS(status, message, ...)                                                  \
    CHECK_NOT_MADE(rows_host(&rows), (&(ferry_options){__VA_ARGS__}), status, message)

static void wrong_fields(void) {
    CHECK_WRONG_FIELD(rank = 0, "the rank is 0; it must be 1 to 8");
    CHECK_WRONG_FIELD(rank = 9, "the rank is 9");
    CHECK_WRONG_FIELD(root = NULL, "rows is NULL but its length is 40000");
    CHECK_WRONG_FIELD(reserved[2] = 1, "ferry_host has reserved fields set");
    CHECK_WRONG_FIELD(element.size = 8, "the element's size is 8, but int32 has 4 bytes");
    CHECK_WRONG_FIELD(element.alignment = 3, "alignment, 3, must be a power of two");
    CHECK_WRONG_FIELD(element.type = (ferry_type)99, "99, is no ferry_type");
    CHECK_WRONG_FIELD(element = ferry_element_of(FERRY_OPAQUE), "the element's size is 0");
    CHECK_WRONG_FIELD(axes[0].reserved[0] = 1, "ferry_axis has reserved fields set");
    CHECK_WRONG_FIELD(axes[0].step_bytes = INT64_MIN, "axis 0 has a step, lower bound or offset");
    CHECK_WRONG_FIELD(axes[1].lower = INT64_MAX, "axis 1 has a step, lower bound or offset");
    CHECK_WRONG_FIELD(axes[0].step_bytes = (int64_t)1 << 40, "the size of axis 0 overflows");
    CHECK_WRONG_FIELD(axes[0].skip = -1, "axis 0 has a skip out of range");
    CHECK_WRONG_FIELD(axes[1].skip = 1, "axis 1 has a skip but no fixed length");
    CHECK_WRONG_FIELD(axes[1].indirect = 1, "axis 1 is the last");
    CHECK_WRONG_FIELD(axes[0].indirect = 0, "axis 0 holds jagged rows inline, so it needs a step");
    CHECK_WRONG_FIELD(axes[0].length.keep_end = 1, "axis 0 cannot keep its sentinel");
    CHECK_WRONG_FIELD(axes[0].length.kind = FERRY_LENGTH_END_POINTER, "no entry above it");
    CHECK_WRONG_FIELD(axes[1].length.kind = (ferry_length_kind)50, "length has an unknown kind");
    CHECK_WRONG_FIELD(axes[1].length.type = FERRY_FLOAT32, "axes[1].length needs an integer type");
    CHECK_WRONG_FIELD(axes[1].length.depth = 2, "more pointer levels than there are axes above");
    CHECK_WRONG_FIELD(axes[1].length.longest = -2, "has a longest length out of range");
    CHECK_WRONG_FIELD(axes[1].length.head_bytes = SIZE_MAX, "has a byte offset that overflows");
    CHECK_WRONG_FIELD(axes[1].length.reserved[1] = 1, "axes[1].length has reserved fields set");
}

static void wrong_builders(void) {
    struct pair {
        int a, b;
    };
    int *block = rows.data[0];
    const ferry_host square = ferry_rows2(rows.data, 4, 1);
    CHECK_WRONG(ferry_crop(square, 0, 2, 3), "ferry_crop was given a range that lies outside");
    CHECK_WRONG(ferry_crop(square, 0, -1, 2), "ferry_crop was given a range that lies outside");
    CHECK_WRONG(ferry_crop(square, 2, 0, 1), "need an axis of fixed length");
    CHECK_WRONG(ferry_crop(rows_host(&rows), 1, 0, 1), "need an axis of fixed length");
    CHECK_WRONG(ferry_ghosts(square, -1), "ferry_ghosts was given a negative width");
    CHECK_WRONG(ferry_based(square, 2, 1), "ferry_based was given an axis");
    CHECK_WRONG(ferry_strided(block, 2, 1, 0), "ferry_strided was given a step of 0");
    CHECK_WRONG(ferry_block(block, 2, NULL, NULL), "ferry_block was given no extents");
    CHECK_WRONG(ferry_block(block, 1, &(int64_t){2}, &(int64_t){0}), "given a step of 0");
    CHECK_WRONG(ferry_split(square, -2), "axis 2 has a negative length, -2");
    CHECK_WRONG(ferry_split(ferry_field(ferry_dense1((struct pair *)block, 1), struct pair, b), 2),
                "ferry_split was given");
    CHECK_WRONG(ferry_padded(block, 2, -1, rows.lengths), "a longest length out of range");
    CHECK_WRONG(ferry_field(square, struct pair, b), "a struct that is not the data's element");
    CHECK_WRONG(ferry_rows(rows.data, 1, ferry_until(int64_t, 0)),
                "the sentinel of axis 1 ends 8 bytes into entries that have only 4");
    CHECK_WRONG(ferry_padded(block, 2, 0, rows.lengths),
                "has length 3, but there is room for only 0");
    CHECK_WRONG(ferry_rows(rows.data, 1, ferry_length_callback(NULL, NULL)), "a NULL function");
    CHECK_WRONG(ferry_rows(rows.data, 1, ferry_until(int8_t, 256)), "a sentinel that its type");
}

static void wrong_lengths(void) {
    const int64_t huge = (int64_t)1 << 40, many[] = {1, INT64_MAX}, falling[] = {0, 2, 1};
    const int64_t negative_start[] = {-2, -1, 0};
    const uint64_t wrapped[] = {1, UINT64_MAX};
    int *block = rows.data[0];
    CHECK_WRONG(ferry_rows2(rows.data, -1, 1), "rows has a negative length, -1");
    CHECK_WRONG(ferry_rows2(rows.data, 2, -5), "has a negative length, -5");
    CHECK_WRONG(ferry_dense2(block, huge, huge), "overflow");
    CHECK_WRONG(ferry_dense3(block, 1 << 20, 1 << 20, 1 << 20), "overflow");
    CHECK_WRONG(ferry_dense1(block, SIZE_MAX), "negative length");
    CHECK_WRONG(ferry_jagged(rows.data, 2, many), "rows[1] has length 9223372036854775807, which");
    CHECK_WRONG(ferry_jagged(rows.data, 2, wrapped), "rows[1] has a negative length, -1");
    CHECK_WRONG(ferry_jagged(rows.data, 2, (int *)NULL), "the lengths array is NULL for rows[0]");
    CHECK_WRONG(ferry_csr(block, 2, falling), "rows[1] has a negative length, -1");
    CHECK_WRONG(ferry_csr(block, 2, negative_start), "the offsets of axis 1 start at -2");
    CHECK_WRONG(ferry_rows(rows.data, 2, ferry_scaled(ferry_lengths(many), 2, 0)), "rows[1] has");

    const int length = rows.lengths[BAD_ROW];
    rows.lengths[BAD_ROW] = rows.lengths[BAD_ROW + 5000] = -7;
    CHECK_NOT_MADE(rows_host(&rows), NULL, FERRY_ERROR_ARGUMENT,
                   "rows[31841] has a negative length, -7");
    CHECK_NOT_MADE(ferry_based(rows_host(&rows), 0, 1), NULL, FERRY_ERROR_ARGUMENT, "rows[31842] ");
    rows.lengths[BAD_ROW] = rows.lengths[BAD_ROW + 5000] = length;
}

static void wrong_in_three_axes(void) {
    const int64_t negative_start[] = {-2, -1}, huge[] = {(int64_t)1 << 46, (int64_t)1 << 46};
    int **planes[] = {rows.data, rows.data};
    ferry_host host = ferry_rows3(planes, 2, 2, 1);
    host.axes[2].length = ferry_lengths(rows.lengths);
    CHECK_NOT_MADE(ferry_crop(host, 1, 1, 1), NULL, FERRY_ERROR_UNSUPPORTED,
                   "use nested lengths or a callback");
    host.axes[0].length = ferry_fixed(1);
    host.axes[1].length = ferry_offset_array(negative_start);
    CHECK_NOT_MADE(host, NULL, FERRY_ERROR_ARGUMENT, "offsets of axis 1 start out of range");
    CHECK_NOT_MADE(ferry_split(rows_host(&rows), 1),
                   (&(ferry_options){.layout = FERRY_FFT, .type = FERRY_FLOAT32}),
                   FERRY_ERROR_UNSUPPORTED, "one whose last axis is jagged");
    CHECK_WRONG(ferry_jagged(rows.data, 2, huge), "the data's size overflows");
    CHECK_WRONG(ferry_based(rows_host(&rows), 1, (int64_t)1 << 47), "the size of axis 1 overflows");

    size_t bytes = 1;
    host = rows_host(&rows);
    CHECK_FAILS(ferry_measure(&bytes, &host, &(ferry_options){.width = (int64_t)1 << 47}),
                FERRY_ERROR_ARGUMENT, "the layout's size overflows");
    CHECK_EQUAL(bytes, 0);
}

static void wrong_rows(void) {
    struct span {
        int *begin, *end;
    } backwards[] = {{rows.data[0] + 1, rows.data[0]}};
    const char *strings[] = {"fine", NULL}, *unended[] = {"ok", "too long"};
    const int widths[] = {1, 3}, counts[] = {1, 2}, *lengths[] = {widths, widths};
    int *second[] = {rows.data[0], NULL}, **planes[] = {rows.data, second};
    CHECK_WRONG(ferry_strings(strings, 2), "rows[1] is NULL, so its length cannot be read");
    CHECK_WRONG(ferry_rows(unended, 2, ferry_at_most(ferry_until(char, 0), 4)),
                "rows[1] has no sentinel in its first 4 entries");
    CHECK_WRONG(ferry_padded(rows.data[0], 2, 2, widths),
                "rows[1] has length 3, but there is room for only 2");
    CHECK_WRONG(ferry_spans(backwards, 1, begin, end), "rows[0] has a negative length, -1");
    backwards[0].begin = rows.data[0];
    backwards[0].end = (int *)((uintptr_t)rows.data[0] + 2);
    CHECK_WRONG(ferry_spans(backwards, 1, begin, end), "an end pointer that falls between");
    backwards[0].begin = NULL;
    CHECK_WRONG(ferry_spans(backwards, 1, begin, end), "rows[0] is NULL, so its length cannot be");
    CHECK_NOT_MADE(ferry_jagged3(planes, 2, counts, lengths), NULL, FERRY_ERROR_ARGUMENT,
                   "rows[1][1] is NULL but its length is 3");
    planes[1] = NULL;
    CHECK_NOT_MADE(ferry_jagged3(planes, 2, counts, lengths), NULL, FERRY_ERROR_ARGUMENT,
                   "rows[1] is NULL but its length is 2");
}

static void null_row(void) {
    const size_t bytes = (size_t)rows.total * sizeof(int);
    int *own = rows_on_device(&rows, ON_DEVICE), *first = rows.data[BAD_ROW],
        *second = rows.data[ROWS - 1];
    rows.data[BAD_ROW] = rows.data[ROWS - 1] = NULL;
    CHECK_WRONG(rows_host(&rows), "rows[31841] is NULL but its length is 3");
    CHECK_WRONG_OPTIONS(FERRY_ERROR_ARGUMENT, "rows[31841] is NULL", .into = own,
                        .into_bytes = bytes);
    rows.data[BAD_ROW] = first;
    rows.data[ROWS - 1] = second;
    CHECK(packed_holds(own, &rows, ON_DEVICE));
    gpu_free(own);
}

static void device_pointers(void) {
    int *on_device = ferry_values(target), *table[] = {NULL, on_device};
    CHECK_WRONG(ferry_nested(on_device, ferry_until(int, 0)), "the root is a device pointer");
    CHECK_WRONG(ferry_rows(table + 1, 1, ferry_until(int, 0)), "rows[0] is a device pointer");
    CHECK_WRONG(ferry_blocks(rows.data, 1, ferry_lengths(on_device)),
                "the lengths array is a device pointer");
    CHECK_WRONG_OPTIONS(FERRY_ERROR_ARGUMENT, "options.into is not memory of device",
                        .into = rows.data, .into_bytes = SIZE_MAX);
}

static void mismatches(void) {
    struct word {
        int bits;
    };
    CHECK_MISMATCH(ferry_dense1(rows.data[0], 1), FERRY_ERROR_SHAPE,
                   "the host data has rank 1, but the array has rank 2");
    CHECK_MISMATCH(ferry_based(rows_host(&rows), 1, 1), FERRY_ERROR_SHAPE,
                   "axis 1 starts at 1 on the host, but at 0 in the array");
    CHECK_MISMATCH(ferry_jagged((float **)rows.data, ROWS, rows.lengths), FERRY_ERROR_TYPE,
                   "the host data holds float32, but the array holds int32; to convert");
    CHECK_MISMATCH(ferry_jagged((struct word **)rows.data, ROWS, rows.lengths), FERRY_ERROR_TYPE,
                   "the host data holds 4-byte structs, but the array holds int32");

    ferry_host host = ferry_jagged(rows.data, ROWS - 1, rows.lengths);
    CHECK_FAILS(ferry_download(&host, target, NULL), FERRY_ERROR_SHAPE,
                "the host data has 39999 rows, but the array has 40000");
    CHECK(!strstr(ferry_last_error(), "crop"));
    host = ferry_crop(rows_host(&rows), 0, 5, 2);
    CHECK_FAILS(ferry_download(&host, target, NULL), FERRY_ERROR_SHAPE,
                "has 40000; for a crop, use ferry_download_part");
    host = rows_host(&rows);
    rows.lengths[BAD_ROW] = 2;
    CHECK_FAILS(ferry_download(&host, target, NULL), FERRY_ERROR_SHAPE,
                "rows[31841] has length 2 on the host, but 3 in the array");
    rows.lengths[BAD_ROW] = 3;
    host = ferry_jagged((const int **)rows.data, ROWS, rows.lengths);
    CHECK_FAILS(ferry_download(&host, target, NULL), FERRY_ERROR_ARGUMENT,
                "the host data is const");
}

static void wrong_options(void) {
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    char *own = ferry_values(target);
    CHECK_WRONG_OPTIONS(wrong, "ferry_options has reserved fields set", .reserved = {[7] = 1});
    CHECK_WRONG_OPTIONS(wrong, "options.layout, 17, is no ferry_layout",
                        .layout = (ferry_layout)17);
    CHECK_WRONG_OPTIONS(wrong, "options.type, 77, is no ferry_type", .type = (ferry_type)77);
    CHECK_WRONG_OPTIONS(wrong, "options.width is -1", .width = -1);
    CHECK_WRONG_OPTIONS(wrong, "options.capacity is -2", .capacity = -2);
    CHECK_WRONG_OPTIONS(wrong, "options.row_capacity is", .row_capacity = INT64_MAX);
    CHECK_WRONG_OPTIONS(wrong, "options.row_alignment is 48", .row_alignment = 48);
    CHECK_WRONG_OPTIONS(wrong, "options.depth is 3, but the data has rank 2", .depth = 3);
    CHECK_WRONG_OPTIONS(wrong, "must name each of the 2 axes once", .layout = FERRY_PERMUTED);
    CHECK_WRONG_OPTIONS(wrong, "options.into is not aligned to 4", .into = own + 1,
                        .into_bytes = SIZE_MAX);
    CHECK_WRONG_OPTIONS(wrong, "options.device is 1; write FERRY_DEVICE(k)", .device = 1);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_NO_DEVICE, "no device 900", .device = FERRY_DEVICE(900));
    CHECK_WRONG_OPTIONS(FERRY_ERROR_TYPE, "FERRY_FFT pads rows of float32", .layout = FERRY_FFT);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_TYPE, "int32 cannot be converted to complex64",
                        .type = FERRY_COMPLEX64);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_RANGE, "options.fill, 0.5, does not fit int32", .fill = 0.5);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_UNSUPPORTED, "not contiguous", .layout = FERRY_INTERLEAVED,
                        .depth = 2);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_CAPACITY, "rows[0] has length 3, but the array has room for 2",
                        .width = 2);
    CHECK_EQUAL(ferry_last_needed(), 3);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_CAPACITY,
                        "the values need 480000 bytes, but options.into_bytes is 479999",
                        .into = own, .into_bytes = 479999);
    CHECK_EQUAL(ferry_last_needed(), 480000);
}

static void options_that_would_be_ignored(void) {
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    CHECK_WRONG_OPTIONS(wrong, "options.order goes with no layout but", .layout = FERRY_PADDED,
                        .order = {1, 0});
    CHECK_WRONG_OPTIONS(wrong, "options.into is NULL", .into_bytes = 1 << 20);
    CHECK_WRONG_OPTIONS(wrong, "are both set", .fill = 1, .fill_element = rows.lengths);
    CHECK_WRONG_OPTIONS(wrong, "use width and row_capacity", .width = 5, .capacity = 1 << 20);
    CHECK_NOT_MADE(ferry_dense1(rows.lengths, 2), (&(ferry_options){.width = 3, .capacity = 9}),
                   wrong, "leave out the capacities");

    ferry_context *other = test_context(&(ferry_context_options){0});
    ferry_array *made;
    CHECK_FAILS(ferry_convert(&made, target, &(ferry_options){.context = other}), wrong,
                "stays in its data's context");
    if (!test_backend_is("cpu"))
        CHECK_FAILS(ferry_create_like(&made, target, &(ferry_options){.device = FERRY_DEVICE(1)}),
                    wrong, "stays on its data's device, 0");
    CHECK_FAILS(
        ferry_create_appendable(&made, FERRY_ELEMENT(int), 2, 2, &(ferry_options){.order = {1, 0}}),
        wrong, "have their own layout");
    ferry_context_destroy(other);
}

static void too_large_for_the_device(void) {
    int64_t *lengths = host_allocate(ROWS, sizeof *lengths);
    lengths[BAD_ROW] = (int64_t)1 << 30;
    const ferry_host shape = ferry_jagged((int **)NULL, ROWS, lengths);
    ferry_array *made;
    CHECK_FAILS(ferry_create(&made, &shape, &(ferry_options){.layout = FERRY_PADDED}),
                FERRY_ERROR_DEVICE_MEMORY, "as long as rows[31841], which has length 1073741824");
    CHECK(!made && strstr(ferry_last_error(), "171798692"));
    CHECK_WRONG_OPTIONS(FERRY_ERROR_DEVICE_MEMORY, "options.width pads every row to 1073741824",
                        .width = 1 << 30);
    CHECK_WRONG_OPTIONS(FERRY_ERROR_DEVICE_MEMORY, "more than 2^48 bytes",
                        .width = (int64_t)1 << 47);
    free(lengths);
}

static void null_arguments(void) {
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    const ferry_host host = rows_host(&rows);
    ferry_array *made;
    ferry_task *task;
    CHECK_FAILS(ferry_upload(NULL, &host, NULL), wrong, "the argument array is NULL");
    CHECK_FAILS(ferry_upload(&made, NULL, NULL), wrong, "the argument host is NULL");
    CHECK_FAILS(ferry_download(NULL, target, NULL), wrong, "the argument host is NULL");
    CHECK_FAILS(ferry_download(&host, NULL, NULL), wrong, "the argument array is NULL");
    CHECK_FAILS(ferry_download_part(NULL, target, NULL, NULL), wrong, "host is NULL");
    CHECK_FAILS(ferry_download_new(NULL, target, NULL), wrong, "rows is NULL");
    CHECK_FAILS(ferry_refresh(NULL, &host, NULL), wrong, "array is NULL");
    CHECK_FAILS(ferry_refresh(target, NULL, NULL), wrong, "host is NULL");
    CHECK_FAILS(ferry_refresh_part(NULL, &host, NULL, NULL), wrong, "array is NULL");
    CHECK_FAILS(ferry_create(&made, NULL, NULL), wrong, "the argument shape is NULL");
    CHECK_FAILS(ferry_create_like(&made, NULL, NULL), wrong, "the argument model is NULL");
    CHECK_FAILS(ferry_convert(&made, NULL, NULL), wrong, "the argument source is NULL");
    CHECK_FAILS(ferry_convert(NULL, target, NULL), wrong, "the argument array is NULL");
    CHECK_FAILS(ferry_wrap(&made, NULL, NULL), wrong, "the argument memory is NULL");
    CHECK_FAILS(ferry_compact(&made, NULL, NULL), wrong, "the argument appendable is NULL");
    CHECK_FAILS(ferry_measure(NULL, &host, NULL), wrong, "bytes is NULL");
    CHECK_FAILS(ferry_upload_async(NULL, &made, &host, NULL), wrong, "task is NULL");
    CHECK_FAILS(ferry_upload_async(&task, NULL, &host, NULL), wrong, "array is NULL");
    CHECK_FAILS(ferry_download_async(&task, NULL, target, NULL), wrong, "host is NULL");
    CHECK_FAILS(ferry_wait(NULL), wrong, "task is NULL");
    CHECK_OK(ferry_free(NULL));
}

static void wrong_queries(void) {
    ferry_row row;
    int64_t length;
    const int64_t failures = ferry_pointer_failures_();
    CHECK_REFUSED(ferry_pointer(target, float, 2), FERRY_ERROR_TYPE,
                  "a pointer to float32 was asked for, but the array holds int32");
    CHECK_REFUSED(ferry_pointer(target, unsigned, 1), FERRY_ERROR_TYPE,
                  "a pointer to uint32 was asked for");
    CHECK_REFUSED(ferry_pointer(target, int, 3), FERRY_ERROR_SHAPE,
                  "depth 3 was asked for, but the array has rank 2");
    CHECK(ferry_pointer(target, int, 2) && ferry_pointer_failures_() == failures + 3);
    CHECK_REFUSED(ferry_offsets(target, 0), FERRY_ERROR_ARGUMENT, "axis 0 has a fixed length");
    CHECK_REFUSED(ferry_offsets(target, 2), FERRY_ERROR_ARGUMENT, "there is no axis 2");
    CHECK_REFUSED(ferry_offsets32(target, 1), FERRY_ERROR_ARGUMENT, "set options.offsets32");
    CHECK_REFUSED(ferry_values(NULL), FERRY_ERROR_ARGUMENT, "array is NULL");
    CHECK_REFUSED(ferry_appender_of(target).values, FERRY_ERROR_ARGUMENT,
                  "not made by ferry_create_appendable");
    CHECK_REFUSED(ferry_shape_of(NULL).rank, FERRY_ERROR_ARGUMENT, "array is NULL");
    CHECK_EQUAL(ferry_info_of(NULL).rank, 0);
    CHECK_FAILS(ferry_row_of(&row, target, 1, &(int64_t){ROWS}), FERRY_ERROR_ARGUMENT,
                "there is no rows[40000]: rows has length 40000");
    CHECK_FAILS(ferry_row_of(&row, target, 1, &(int64_t){-1}), FERRY_ERROR_ARGUMENT, "no rows[-1]");
    CHECK_FAILS(ferry_row_of(&row, target, 1, NULL), FERRY_ERROR_ARGUMENT, "index is NULL");
    CHECK_FAILS(ferry_read_lengths(&length, target, 1, ROWS, 1), FERRY_ERROR_ARGUMENT,
                "1 rows from row 40000 were asked for, but axis 1 has 40000");
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 3}));
    rows = rows_make(1, ROWS, 3, 3);
    const ferry_host host = rows_host(&rows);
    rows_write(&rows, ON_DEVICE);
    CHECK_OK(ferry_upload(&target, &host, NULL));
    rows_write(&rows, ON_HOST);
    const ferry_counters before = ferry_counters_of(NULL);

    wrong_fields();
    wrong_builders();
    wrong_lengths();
    wrong_in_three_axes();
    wrong_rows();
    null_row();
    if (!test_backend_is("cpu")) device_pointers();
    mismatches();
    wrong_options();
    options_that_would_be_ignored();
    too_large_for_the_device();
    null_arguments();
    wrong_queries();

    check_untouched(before);
    CHECK(rows_hold(&rows, ON_HOST));
    CHECK_OK(ferry_download(&host, target, NULL));
    CHECK(rows_hold(&rows, ON_DEVICE));
    CHECK_OK(ferry_free(target));
    rows_free(&rows);
    return test_finish();
}
