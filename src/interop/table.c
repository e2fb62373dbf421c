/* Opens and closes a table, and answers queries about it. */
#include "interop/table.h"

#include "base/error.h"
#include "tuning/arrow.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

ferry_status column_blame(const table_column *self, const char *place, ferry_status status) {
    if (!self->table->has_fields)
        return FAIL(status, "the Arrow data%s: %s", place, ferry_last_error());
    return FAIL(status, "column \"%.200s\"%s: %s", self->name, place, ferry_last_error());
}

ferry_status column_keep_problem(table_column *self, ferry_status status) {
    self->status = status;
    const size_t bytes = strlen(ferry_last_error()) + 1;
    self->problem = malloc(bytes);
    if (!self->problem) return FAIL_HOST_MEMORY("a table's columns");
    memcpy(self->problem, ferry_last_error(), bytes);
    return FERRY_OK;
}

unsigned column_jagged_axes(const table_column *self) {
    unsigned axes = 0;
    for (int axis = 1; axis < self->rank; axis++)
        axes |= (unsigned)(column_step_above(self, axis)->kind != STEP_FIXED) << axis;
    return axes;
}

bool column_has_plain_runs(const table_column *self) {
    for (int i = 0; i < self->step_count; i++)
        if (self->steps[i].has_nulls || self->steps[i].kind == STEP_DICTIONARY) return false;
    return self->steps[self->step_count - 1].kind == STEP_NUMBERS;
}

/* ---- Opening ---- */

/* A producer's callback may call Ferry, as the release of Ferry's own export does. */
#define RELEASE(held)                                                                              \
    do {                                                                                           \
        if (!(held) || !(held)->release) break;                                                    \
        saved_error before_;                                                                       \
        error_set_aside(&before_);                                                                 \
        (held)->release(held);                                                                     \
        (held)->release = NULL;                                                                    \
        error_put_back(&before_);                                                                  \
    } while (0)

/* Copies the struct, unless the chunk is empty. The array of chunks doubles when it is full. */
static ferry_status add_chunk(ferry_table *self, const struct ArrowArray *data) {
    REQUIRE(data);
    if (!data->release) return FAIL(FERRY_ERROR_ARGUMENT, "the Arrow array has been released");
    if (data->length < 0 || data->length > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "an Arrow array has length %" PRId64, data->length);
    if (!data->length) return FERRY_OK;
    const size_t count = (size_t)self->chunk_count;
    if (!count || is_power_of_two(count)) {
        struct ArrowArray *grown = realloc(self->chunks, (count ? 2 * count : 1) * sizeof *grown);
        if (!grown) return FAIL_HOST_MEMORY("a table's chunks");
        self->chunks = grown;
    }
    self->chunks[self->chunk_count++] = *data;
    return FERRY_OK;
}

/* Moves the chunk into the table, or else releases it. */
static ferry_status take_chunk(ferry_table *self, struct ArrowArray *data) {
    const ferry_status status = add_chunk(self, data);
    if (!status && data->length) data->release = NULL;
    RELEASE(data);
    return status;
}

static ferry_status index_rows(ferry_table *self) {
    const int64_t count = self->chunk_count;
    self->starts = calloc((size_t)count + 1, sizeof *self->starts);
    if (!self->starts) return FAIL_HOST_MEMORY("a table's chunks");
    for (int64_t i = 0; i < count; i++) {
        self->starts[i + 1] = self->starts[i] + (uint64_t)self->chunks[i].length;
        if (self->starts[i + 1] > SIZE_LIMIT)
            return FAIL(FERRY_ERROR_ARGUMENT, "the chunks overflow the limit of 2^48 rows");
    }
    while (table_rows(self) >> self->guide_shift > GUIDE_ENTRIES_A_CHUNK * count)
        self->guide_shift++;
    const int64_t entries = (table_rows(self) >> self->guide_shift) + 2;
    self->guide = malloc((size_t)entries * sizeof *self->guide);
    if (!self->guide) return FAIL_HOST_MEMORY("a table's chunks");
    for (int64_t i = 0, chunk = 0; i < entries; i++) {
        while (chunk + 1 < count && self->starts[chunk + 1] <= (uint64_t)i << self->guide_shift)
            chunk++;
        self->guide[i] = chunk;
    }
    return FERRY_OK;
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const table_column *const *)a)->name, (*(const table_column *const *)b)->name);
}

static ferry_status index_names(ferry_table *self) {
    self->by_name = malloc((size_t)self->column_count * sizeof *self->by_name + 1);
    if (!self->by_name) return FAIL_HOST_MEMORY("a table's columns");
    for (int64_t i = 0; i < self->column_count; i++) self->by_name[i] = &self->columns[i];
    qsort(self->by_name, (size_t)self->column_count, sizeof *self->by_name, compare_names);
    return FERRY_OK;
}

/* `before` keeps the thread's last error from the messages of columns that cannot be read. */
static ferry_status begin_table(ferry_table **table, saved_error *before) {
    error_set_aside(before);
    REQUIRE(table);
    *table = calloc(1, sizeof **table);
    return *table ? FERRY_OK : FAIL_HOST_MEMORY("a table");
}

static ferry_status index_table(ferry_table *self) {
    TRY(index_rows(self));
    for (int64_t i = 0; i < self->column_count; i++) TRY(column_make_nodes(&self->columns[i]));
    return index_names(self);
}

/* Takes the status so far, and returns the call's. */
static ferry_status finish_table(ferry_table **table, const saved_error *before,
                                 ferry_status status) {
    if (!status) status = index_table(*table);
    if (!status) error_put_back(before);
    if (!status || !table) return status;
    ferry_table_close(*table);
    *table = NULL;
    return status;
}

ferry_status table_borrow(ferry_table **table, const struct ArrowSchema *schema,
                          const struct ArrowArray *data) {
    saved_error before;
    TRY(begin_table(table, &before));
    (*table)->is_borrowed = true;
    ferry_status status = table_read_schema(*table, schema);
    if (!status) status = add_chunk(*table, data);
    return finish_table(table, &before, status);
}

ferry_status ferry_table_open(ferry_table **table, struct ArrowSchema *schema,
                              struct ArrowArray *data) {
    saved_error before;
    ferry_status status = begin_table(table, &before);
    if (!status) status = table_read_schema(*table, schema);
    if (!status) status = take_chunk(*table, data);
    RELEASE(schema);
    RELEASE(data);
    return finish_table(table, &before, status);
}

static ferry_status check_stream_code(struct ArrowArrayStream *stream, int code) {
    if (!code) return FERRY_OK;
    const char *message = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    return FAIL(code == ENOMEM ? FERRY_ERROR_HOST_MEMORY : FERRY_ERROR_ARGUMENT,
                "the Arrow stream failed with errno %d: %s", code,
                message ? message : "it gave no message");
}

static ferry_status read_stream(ferry_table *self, struct ArrowArrayStream *stream) {
    REQUIRE(stream);
    if (!stream->release) return FAIL(FERRY_ERROR_ARGUMENT, "the Arrow stream has been released");
    if (!stream->get_schema || !stream->get_next)
        return FAIL(FERRY_ERROR_ARGUMENT, "the Arrow stream has a NULL callback");
    struct ArrowSchema *schema = &(struct ArrowSchema){0};
    TRY(check_stream_code(stream, stream->get_schema(stream, schema)));
    const ferry_status status = table_read_schema(self, schema);
    RELEASE(schema);
    TRY(status);
    for (;;) {
        struct ArrowArray chunk = {0};
        TRY(check_stream_code(stream, stream->get_next(stream, &chunk)));
        if (!chunk.release) return FERRY_OK;
        TRY(take_chunk(self, &chunk));
    }
}

ferry_status ferry_table_open_stream(ferry_table **table, struct ArrowArrayStream *stream) {
    saved_error before;
    ferry_status status = begin_table(table, &before);
    if (!status) status = read_stream(*table, stream);
    RELEASE(stream);
    return finish_table(table, &before, status);
}

void ferry_table_close(ferry_table *table) {
    if (!table) return;
    for (int64_t i = 0; i < table->chunk_count && !table->is_borrowed; i++) {
        struct ArrowArray *chunk = &table->chunks[i];
        RELEASE(chunk);
    }
    for (int64_t i = 0; i < table->column_count; i++) {
        const table_column *column = &table->columns[i];
        free(column->name);
        free(column->problem);
        free(column->steps);
        free(column->nodes);
    }
    free(table->columns);
    free(table->by_name);
    free(table->chunks);
    free(table->starts);
    free(table->guide);
    free(table);
}

/* ---- Queries ---- */

static ferry_status refuse_name(const ferry_table *self, const char *name) {
    const size_t length = strlen(name);
    for (const table_column *column = self->columns; column < self->columns + self->column_count;
         column++)
        if (!strncmp(column->name, name, length) && column->name[length] == '.')
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "\"%.200s\" is a struct: select its fields, such as \"%.200s\"", name,
                        column->name);
    return FAIL(FERRY_ERROR_ARGUMENT, "the table has no column \"%.200s\"", name);
}

static ferry_status find_name(const table_column **found, const ferry_table *self,
                              const char *name) {
    const table_column *wanted = &(table_column){.name = (char *)name};
    const table_column **first = self->by_name, **last = first + self->column_count - 1;
    const table_column **at =
        bsearch(&wanted, first, (size_t)self->column_count, sizeof *first, compare_names);
    if (!at) return refuse_name(self, name);
    if ((at > first && !compare_names(at - 1, at)) || (at < last && !compare_names(at + 1, at)))
        return FAIL(FERRY_ERROR_ARGUMENT, "the table has several columns named \"%.200s\"", name);
    *found = *at;
    return FERRY_OK;
}

ferry_status table_find_column(const table_column **found, const ferry_table *self,
                               const char *name) {
    *found = self->columns;
    if (name && self->column_count)
        TRY(find_name(found, self, name));
    else if (self->column_count != 1)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the Arrow data has %" PRId64 " columns; ferry_table_select takes one by name",
                    self->column_count);
    return (*found)->problem ? FAIL((*found)->status, "%s", (*found)->problem) : FERRY_OK;
}

ferry_table_info ferry_table_info_of(const ferry_table *table) {
    if (!table) return (ferry_table_info){0};
    return (ferry_table_info){.rows = table_rows(table),
                              .columns = table->column_count,
                              .chunks = table->chunk_count,
                              .has_fields = table->has_fields};
}

ferry_column ferry_table_column(const ferry_table *table, int64_t number) {
    if (!table || number < 0 || number >= table->column_count) return (ferry_column){0};
    const table_column *column = &table->columns[number];
    if (column->problem) return (ferry_column){.name = column->name, .problem = column->problem};
    return (ferry_column){.name = column->name,
                          .element = ferry_element_of(column->type),
                          .rank = column->rank,
                          .jagged_axes = column_jagged_axes(column),
                          .text = column->is_text};
}
