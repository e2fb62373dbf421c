/* The snippets of docs/arrow.md. */
#include "../docs/expect.h"
#include "literals.h"

static void one_array(struct ArrowSchema schema, struct ArrowArray data) {
    /* [array] */
    ferry_array *rows;
    check(ferry_upload_arrow(&rows, &schema, &data, NULL));
    /* [/array] */
    EXPECT(ferry_offsets(rows, 1), int64_t, 0, 3, 3, 5);
    EXPECT_AND_FREE(rows, int, 1, 2, 3, 4, 5);
}

static void whole_columns(struct ArrowArrayStream stream) {
    /* [columns] */
    ferry_table *table;
    ferry_item items[2] = FERRY_DEFAULTS;
    check(ferry_table_open_stream(&table, &stream));
    check(ferry_table_select(&items[0], table, "tokens", NULL, NULL));
    check(ferry_table_select(&items[1], table, "user.name", NULL, NULL));
    check(ferry_upload_all(items, 2, NULL));
    ferry_table_close(table);
    /* [/columns] */
    EXPECT_AND_FREE(items[0].array, int, 1, 2, 3, 4, 5);
    EXPECT_AND_FREE(items[1].array, char, 'a', 0, 'b', 'c', 0, 0);
}

enum { BATCH = 2 };

static void choose_rows(int64_t *indexes, int step) {
    indexes[0] = step + 1;
    indexes[1] = step;
}

static void batches(const ferry_table *table, int steps) {
    /* [batches] */
    int64_t indexes[BATCH] = {0};
    ferry_selection rows = {.indexes = indexes, .count = BATCH};
    ferry_options padded = {.width = 4};
    long double no_label = -100;
    ferry_item items[2] = {{.options = &padded}};
    check(ferry_table_select(&items[0], table, "tokens", &rows, NULL));
    check(ferry_table_select(&items[1], table, "label", &rows, &no_label));
    check(ferry_upload_all(items, 2, NULL));

    for (int step = 0; step < steps; step++) {
        choose_rows(indexes, step);
        check(ferry_refresh_all(items, 2, NULL));
    }
    /* [/batches] */
    EXPECT_AND_FREE(items[0].array, int, 4, 5, 0, 0, 0, 0, 0, 0);
    EXPECT_AND_FREE(items[1].array, int, 9, -100);
}

typedef struct one_batch {
    struct ArrowSchema schema;
    struct ArrowArray data;
} one_batch;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    *schema = ((one_batch *)stream->private_data)->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *chunk) {
    one_batch *self = stream->private_data;
    *chunk = self->data;
    self->data.release = NULL;
    return 0;
}

static void forget_stream(struct ArrowArrayStream *stream) {
    stream->release = NULL;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    struct ArrowSchema *lists = FIELD("+l", "tokens", FIELDS(FIELD("i", "item"))),
                       *user = FIELD("+s", "user", FIELDS(FIELD("u", "name"))),
                       *schema = FIELD("+s", "", FIELDS(lists, user, FIELD("i", "label")));
    struct ArrowArray *tokens = LISTS(NUMBERS(int, 1, 2, 3, 4, 5), 0, 3, 3, 5),
                      *users = ARRAY(3, BUFFERS(NULL), CHILDREN(STRINGS("abc", 0, 1, 3, 3))),
                      *labels = ARRAY(3, .null_count = 1, BUFFERS("\5", OF(int, 7, 8, 9))),
                      *batch = ARRAY(3, BUFFERS(NULL), CHILDREN(tokens, users, labels));
    one_array(*lists, *tokens);
    whole_columns((struct ArrowArrayStream){get_schema, get_next, NULL, forget_stream,
                                            &(one_batch){*schema, *batch}});
    ferry_table *table;
    CHECK_OK(ferry_table_open(&table, schema, batch));
    batches(table, 2);
    ferry_table_close(table);
    return test_finish();
}
