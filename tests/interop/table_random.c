/* Random Arrow data of every type, sliced and in chunks, against its plain values. */
#include "array/source.h"
#include "model.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

static const long double one = 1;

static void check_array(const expectation *expected, const ferry_array *array) {
    const char *difference = expectation_difference(expected, array);
    if (difference) test_fail(__FILE__, __LINE__, "%s differ from the model's", difference);
}

/* The engine starts its ranges on whole elements, which a source may not rely on. */
static void check_byte_ranges(model *data, const ferry_item *item, const expectation *expected) {
    plan measured;
    outline *lengths;
    segment elements;
    CHECK_OK(outline_create(&lengths));
    CHECK_OK(item->source->measure(&measured, lengths, &item->host,
                                   &(plan_tools){.workers = &(workers){1}}));
    CHECK_OK(item->source->open(&elements, &measured));
    CHECK_EQUAL(elements.bytes, expected->values.count);
    for (int i = 0; i < 8 && elements.bytes; i++) {
        const int64_t first = test_between(&data->seed, 0, elements.bytes - 1),
                      left = elements.bytes - first,
                      bytes = test_between(&data->seed, 1, i % 2 && left > 40 ? 40 : left);
        char *buffer = malloc((size_t)bytes + 1);
        CHECK(buffer != NULL);
        buffer[bytes] = '!';
        CHECK_OK(elements.move(elements.host, &(host_range){first, bytes, buffer, UPLOAD, i > 5}));
        CHECK(!memcmp(buffer, expected->values.bytes + first, (size_t)bytes) &&
              buffer[bytes] == '!');
        free(buffer);
    }
    outline_release(lengths);
}

/* With no fill, a refresh either brings the rows or names their first null and changes nothing. */
static void check_refresh(model *data, const ferry_table *table, const model_column *column,
                          ferry_item *item, const expectation *before) {
    const ferry_selection rows = model_selection(data);
    expectation expected = expect_rows(data, column, &rows);
    CHECK_OK(ferry_table_select(item, table, column->name, &rows, NULL));
    const ferry_status status = ferry_refresh_all(item, 1, NULL);
    if (*expected.null_place)
        CHECK_FAILS(status, FERRY_ERROR_ARGUMENT, expected.null_place);
    else if (status != FERRY_ERROR_CAPACITY)
        CHECK_OK(status);
    check_array(status ? before : &expected, item->array);
    expectation_free(&expected);
}

static void check_description(ferry_column described, const expectation *expected) {
    CHECK(!described.problem && described.element.type == expected->type);
    CHECK(described.rank == expected->rank && described.text == expected->is_text);
    CHECK_EQUAL(described.jagged_axes, expected->jagged_axes);
}

/* All the columns that can be read go up in one call. Returns their number. */
static int check_table(model *data, const ferry_table *table, const model_column *columns,
                       int count) {
    ferry_item *items = model_allocate(data, (size_t)count * sizeof *items);
    const ferry_selection rows = model_selection(data);
    int readable = 0;
    for (int i = 0; i < count; i++) {
        const ferry_column described = ferry_table_column(table, i);
        CHECK(strcmp(described.name, columns[i].name) == 0);
        const ferry_status status =
            ferry_table_select(&items[readable], table, columns[i].name, &rows, &one);
        CHECK_EQUAL(status == FERRY_OK, columns[i].is_readable);
        CHECK(!status || strcmp(described.problem, ferry_last_error()) == 0);
        readable += !status;
    }
    CHECK_OK(ferry_upload_all(items, readable, NULL));
    for (int i = 0; i < count; i++) {
        if (!columns[i].is_readable) continue;
        expectation expected = expect_rows(data, &columns[i], &rows);
        check_description(ferry_table_column(table, i), &expected);
        check_array(&expected, items->array);
        check_byte_ranges(data, items, &expected);
        check_refresh(data, table, &columns[i], items, &expected);
        expectation_free(&expected);
        CHECK_OK(ferry_free(items++->array));
    }
    return readable;
}

typedef struct shared_table {
    model own; /* a copy, with its own seed and memory */
    const ferry_table *table;
    const model_column *columns;
    int count;
} shared_table;

static void *check_shared(void *user) {
    shared_table *self = user;
    for (int i = 0; i < 3; i++) check_table(&self->own, self->table, self->columns, self->count);
    model_free(&self->own);
    return NULL;
}

/* Each thread has the small stack that Ferry promises to work on. */
static void check_on_threads(shared_table shared) {
    enum { THREADS = 3 };
    shared_table each[THREADS];
    pthread_t threads[THREADS];
    pthread_attr_t small;
    pthread_attr_init(&small);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    if (!test_backend_is("cuda")) pthread_attr_setstacksize(&small, 64 << 10);
#endif
    shared.own.blocks = NULL;
    shared.own.unreleased = 0;
    for (int i = 0; i < THREADS; i++, shared.own.seed++) {
        each[i] = shared;
        CHECK_EQUAL(pthread_create(&threads[i], &small, check_shared, &each[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    pthread_attr_destroy(&small);
}

/* Returns the columns that it checked. */
static int check_model(uint64_t seed) {
    static const int row_counts[] = {0, 1, 2, 9, 9, 70, 70, 600};
    model data = {.seed = seed};
    const bool is_large = seed % 16 == 0, is_deep = seed % 16 == 1;
    model_make(&data, is_large ? 20000 : row_counts[model_pick(&data, is_deep ? 5 : 8)],
               is_deep ? 14 : model_pick(&data, is_large ? 3 : 5));
    model_column *columns;
    const int count = model_columns(&columns, &data);
    ferry_table *table;
    CHECK_OK(model_open(&table, &data));
    const ferry_table_info info = ferry_table_info_of(table);
    CHECK(info.rows == data.row_count && info.columns == count);
    CHECK(info.chunks == data.unreleased && info.has_fields == (*columns->name != 0));
    const int checked = check_table(&data, table, columns, count);
    if (seed % 64 < 3) check_on_threads((shared_table){data, table, columns, count});
    ferry_table_close(table);
    model_free(&data);
    return checked;
}

/* A second argument is the number of models. */
int main(int argc, char **argv) {
    test_start(argc, argv);
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 4, .ring_bytes = 64 << 10}));
    const uint64_t models = argc > 2 ? strtoull(argv[2], NULL, 10) : 400;
    uint64_t columns = 0;
    for (uint64_t seed = 0; seed < models; seed++) columns += (uint64_t)check_model(seed);
    printf("%" PRIu64 " columns\n", columns);
    CHECK(columns >= models);
    return test_finish();
}
