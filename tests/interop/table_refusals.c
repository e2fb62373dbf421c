/* Arrow data that is malformed or of a type that Ferry lacks, and who releases what after that. */
#include "check.h"
#include "literals.h"

#include <errno.h>
#include <math.h>

#define CHECK_REFUSED(schema, data, status, message)                                               \
    do {                                                                                           \
        ferry_array *array_ = (ferry_array *)&array_;                                              \
        CHECK_FAILS(ferry_upload_arrow(&array_, schema, data, NULL), status, message);             \
        CHECK(array_ == NULL);                                                                     \
    } while (0)
#define CHECK_MALFORMED(schema, data, message)                                                     \
    CHECK_REFUSED(schema, data, FERRY_ERROR_ARGUMENT, message)

static void test_types(void) {
    static const char *const cases[][2] = {
        {"d:9,2", "decimals"},      {"n", "null type"},   {"+m", "maps"},
        {"+vl", "list views"},      {"+ud:0", "unions"},  {"+r", "run-end"},
        {"tin", "intervals"},       {"tiD", "intervals"}, {"", "unknown"},
        {"ii", "\"ii\""},           {"ts", "unknown"},    {"tsx:", "unknown"},
        {"+w:", "unknown"},         {"+w:-1", "unknown"}, {"w:2x", "unknown"},
        {"w:2147483648", "unknown"}};
    struct ArrowArray *data = NUMBERS(int, 1);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_REFUSED(FIELD(cases[i][0], ""), data, FERRY_ERROR_TYPE, cases[i][1]);

    struct ArrowSchema *tensor = FIELD("+w:6", "", FIELDS(FIELD("i", "")));
    tensor->metadata =
        extension("arrow.fixed_shape_tensor", "{\"shape\":[2,3],\"permutation\":[1,0]}");
    CHECK_REFUSED(tensor, data, FERRY_ERROR_TYPE, "permuted axes");
    tensor->metadata = extension("arrow.fixed_shape_tensor", "{\"shape\":[2,4]}");
    CHECK_MALFORMED(tensor, data, "6 elements, but has {\"shape\":[2,4]}");
    tensor->metadata = extension("arrow.fixed_shape_tensor", "{\"shape\":[2,3");
    CHECK_MALFORMED(tensor, data, "needs a shape");

    /* A schema that is its own child is as deep as any. */
    struct ArrowSchema *endless = FIELD("+l", "x", FIELDS(NULL));
    endless->children[0] = endless;
    CHECK_REFUSED(endless, data, FERRY_ERROR_UNSUPPORTED, "more than 8 axes");
    endless->format = "+s";
    CHECK_REFUSED(endless, data, FERRY_ERROR_UNSUPPORTED, "nested more than 32 deep");
}

static void test_structure(void) {
    struct ArrowSchema *ints = FIELD("i", "a"), *lists = FIELD("+l", "", FIELDS(ints));
    struct ArrowArray *three = NUMBERS(int, 1, 2, 3);
    CHECK_MALFORMED(NULL, three, "schema is NULL");
    CHECK_MALFORMED(ints, NULL, "data is NULL");
    CHECK_MALFORMED(&(struct ArrowSchema){.format = "i"}, three, "schema has been released");
    CHECK_MALFORMED(ints, &(struct ArrowArray){.length = 1}, "array has been released");
    CHECK_MALFORMED(FIELD(NULL, ""), three, "no format");
    CHECK_MALFORMED(FIELD("+l", ""), three, "wrong children for \"+l\"");
    CHECK_MALFORMED(FIELD("+l", "", FIELDS(NULL)), three, "NULL or released");
    CHECK_MALFORMED(FIELD("f", "", .dictionary = ints), three, "no integer's");
    CHECK_MALFORMED(FIELD("i", "", .dictionary = ints), three, "has a dictionary");
    CHECK_MALFORMED(ints, ARRAY(-1, BUFFERS(NULL, "")), "length -1");
    CHECK_MALFORMED(ints, ARRAY(1, .offset = INT64_MAX, BUFFERS(NULL, "")), "offset 9223");
    CHECK_MALFORMED(ints, ARRAY(1, BUFFERS(NULL)), "has 1 buffers, but its type has 2");
    CHECK_MALFORMED(ints, ARRAY(1, BUFFERS(NULL, "", "")), "has 3 buffers");
    CHECK_MALFORMED(ints, ARRAY(1, BUFFERS(NULL, NULL)), "is NULL");
    CHECK_MALFORMED(ints, ARRAY(1, .null_count = 1, BUFFERS(NULL, "")), "no validity bitmap");
    CHECK_MALFORMED(lists, three, "has 0 children, but its type has 1");
    CHECK_MALFORMED(lists, LISTS(&(struct ArrowArray){.length = 1}, 0, 1), "has been released");
    CHECK_MALFORMED(FIELD("+s", "", FIELDS(ints)),
                    ARRAY(2, .offset = 2, BUFFERS(NULL), CHILDREN(three)),
                    "column \"a\": a child has length 3, but its parent needs 4");
    CHECK_MALFORMED(FIELD("+w:2", "", FIELDS(ints)), ARRAY(2, BUFFERS(NULL), CHILDREN(three)),
                    "needs 4");
    CHECK_MALFORMED(FIELD("w:2", ""), ARRAY(2, BUFFERS(NULL, NULL)), "is NULL");
    CHECK_MALFORMED(FIELD("u", ""), STRINGS(NULL, 0, 1), "is NULL");
}

static void test_contents(void) {
    struct ArrowSchema *ints = FIELD("i", ""), *lists = FIELD("+l", "", FIELDS(ints));
    struct ArrowArray *three = NUMBERS(int, 1, 2, 3);
    CHECK_MALFORMED(lists, LISTS(three, 0, 2, 1, 3),
                    "the Arrow data, row 1: its offsets are 2 and 1");
    CHECK_MALFORMED(lists, LISTS(three, 0, 1, 4),
                    "row 1: its offsets are 1 and 4, but must rise within 0 to 3");
    CHECK_MALFORMED(lists, LISTS(three, -1, 1), "row 0: its offsets are -1 and 1");
    CHECK_MALFORMED(FIELD("+L", "", FIELDS(ints)),
                    ARRAY(2, BUFFERS(NULL, OF(int64_t, 1, INT64_MIN, 1)), CHILDREN(three)),
                    "row 0");
    CHECK_MALFORMED(FIELD("+l", "", FIELDS(FIELD("u", ""))),
                    LISTS(STRINGS("abc", 0, 1, 2, 9, 3), 0, 1, 4),
                    "row 1, entry [1]: its offsets are 2 and 9");
    CHECK_MALFORMED(FIELD("z", ""), STRINGS("", 0, -2), "last offset of an array is -2");

    struct ArrowArray *codes = NUMBERS(int8_t, 2, 3, -1);
    codes->dictionary = three;
    CHECK_MALFORMED(FIELD("c", "", .dictionary = ints), codes,
                    "row 1: its index is 3, but the dictionary has length 3");
    codes->offset = 2;
    codes->length = 1;
    CHECK_MALFORMED(FIELD("c", "", .dictionary = ints), codes, "row 0: its index is -1");

    const int32_t views[][4] = {{13, 0, 0, 2}, {13, 0, 1, 0}, {13, 0, 0, -1}, {-1, 0, 0, 0}};
    for (int i = 0; i < 4; i++)
        CHECK_MALFORMED(FIELD("vu", ""),
                        ARRAY(1, BUFFERS(NULL, views[i], "fourteen bytes", OF(int64_t, 14))),
                        "row 0: its view");
}

static void test_fills(void) {
    struct ArrowSchema *schema =
        FIELD("+s", "", FIELDS(FIELD("i", "a"), FIELD("i", "full"), FIELD("u", "text")));
    struct ArrowArray *numbers = ARRAY(1, .null_count = 1, BUFFERS("", OF(int, 0))),
                      *text = ARRAY(1, .null_count = 1, BUFFERS("", OF(int, 0, 0), ""));
    ferry_table *table;
    CHECK_OK(ferry_table_open(&table, schema,
                              ARRAY(1, BUFFERS(NULL), CHILDREN(numbers, NUMBERS(int, 1), text))));
    ferry_item item = FERRY_DEFAULTS;
    const long double fill = NAN;
    CHECK_FAILS(ferry_table_select(&item, table, "a", NULL, &fill), FERRY_ERROR_RANGE,
                "column \"a\": the fill, nan, does not fit int32");
    CHECK_OK(ferry_table_select(&item, table, "full", NULL, &fill));
    CHECK_OK(ferry_table_select(&item, table, "text", NULL, &fill));
    ferry_table_close(table);
}

static void refuse_items(const ferry_table *table) {
    ferry_item item = FERRY_DEFAULTS;
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    CHECK_FAILS(ferry_table_select(&item, table, "z", NULL, NULL), wrong, "no column \"z\"");
    CHECK_FAILS(ferry_upload_all(&item, 1, NULL), wrong, "ferry_table_select failed");
    CHECK_FAILS(ferry_table_select(&item, table, "s", NULL, NULL), wrong, "such as \"s.a\"");
    CHECK_FAILS(ferry_table_select(&item, table, "s.a", NULL, NULL), wrong, "several columns");
    CHECK_FAILS(ferry_table_select(&item, table, NULL, NULL, NULL), wrong, "has 5 columns");
    CHECK_FAILS(ferry_table_select(&item, NULL, "a", NULL, NULL), wrong, "table is NULL");
    CHECK_FAILS(ferry_table_select(&item, table, "price", NULL, NULL), FERRY_ERROR_TYPE,
                "column \"price\": Ferry cannot read Arrow's decimals");
    const ferry_selection ranges[] = {
        {.count = 4}, {.count = -1}, {.count = 1, .first = 3}, {.first = -1}};
    for (int i = 0; i < 4; i++)
        CHECK_FAILS(ferry_table_select(&item, table, "a", &ranges[i], NULL), wrong,
                    "the table has 3");
    CHECK_FAILS(ferry_table_select(&item, table, "a", &(ferry_selection){.reserved = {1}}, NULL),
                wrong, "ferry_selection");

    int64_t indexes[] = {2, 3};
    CHECK_OK(ferry_table_select(&item, table, "a", &(ferry_selection){indexes, .count = 2}, NULL));
    CHECK_FAILS(ferry_upload_all(&item, 1, NULL), wrong,
                "indexes[1] is 3, but the table has 3 rows");
    indexes[0] = INT64_MIN;
    CHECK_FAILS(ferry_upload_all(&item, 1, NULL), wrong, "indexes[0] is -9223");

    const ferry_host host = item.host;
    CHECK_FAILS(ferry_upload(&item.array, &host, NULL), wrong, "only ferry_upload_all");
    item.host = ferry_split(host, 2);
    CHECK_FAILS(ferry_upload_all(&item, 1, NULL), wrong, "was changed");
    item.host = ferry_crop(host, 0, 1, 2);
    CHECK_FAILS(ferry_upload_all(&item, 1, NULL), wrong, "ferry_crop");
    item.host = ferry_dense1(indexes, 2);
    CHECK_FAILS(ferry_upload_all(&item, 1, NULL), wrong, "another host");
}

static void test_selections(void) {
    struct ArrowSchema *ints = FIELD("i", "a");
    struct ArrowArray *three = NUMBERS(int, 1, 2, 3),
                      *nested = ARRAY(3, BUFFERS(NULL), CHILDREN(three));
    struct ArrowSchema *schema =
        FIELD("+s", "",
              FIELDS(ints, FIELD("+s", "s", FIELDS(ints)), FIELD("i", "s.a"),
                     FIELD("d:9,2", "price"), FIELD("u", "text")));
    struct ArrowArray *batch =
        ARRAY(3, BUFFERS(NULL), CHILDREN(three, nested, three, NULL, STRINGS("abc", 0, 1, 2, 3)));
    ferry_table *table;
    CHECK_FAILS(ferry_table_open(NULL, NULL, NULL), FERRY_ERROR_ARGUMENT, "table is NULL");
    CHECK_OK(ferry_table_open(&table, schema, batch));
    /* A column that cannot be read is no error of a call that succeeds. */
    CHECK(strstr(ferry_last_error(), "table is NULL") != NULL);
    refuse_items(table);
    CHECK(!ferry_table_column(table, 5).name && !ferry_table_column(table, -1).name);
    CHECK(!ferry_table_column(NULL, 0).name && !ferry_table_info_of(NULL).rows);
    ferry_table_close(table);
    ferry_table_close(NULL);
}

/* Gives its chunks, and then ends with `code`. */
typedef struct script {
    struct ArrowArray **chunks;
    int schema_code, code;
} script;

static int unreleased;

static void count_schema(struct ArrowSchema *schema) {
    unreleased--;
    schema->release = NULL;
}

static void count_array(struct ArrowArray *array) {
    unreleased--;
    array->release = NULL;
}

static void count_stream(struct ArrowArrayStream *stream) {
    unreleased--;
    stream->release = NULL;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    const script *self = stream->private_data;
    if (self->schema_code) return self->schema_code;
    *schema = (struct ArrowSchema){"i", .release = count_schema};
    unreleased++;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *chunk) {
    script *self = stream->private_data;
    chunk->release = NULL;
    if (!*self->chunks) return self->code;
    *chunk = **self->chunks++;
    chunk->release = count_array;
    unreleased++;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    return ((script *)stream->private_data)->code == EIO ? "the file is cut short" : NULL;
}

static ferry_status play(ferry_table **table, script steps) {
    struct ArrowArrayStream stream = {get_schema, get_next, get_last_error, count_stream, &steps};
    unreleased++;
    const ferry_status status = ferry_table_open_stream(table, &stream);
    CHECK(!stream.release && (!status || (!*table && !unreleased)));
    return status;
}

static void test_streams(void) {
    struct ArrowArray *three = NUMBERS(int, 1, 2, 3), *chunks[] = {three, three, NULL};
    ferry_table *table;
    CHECK_FAILS(play(&table, (script){chunks, 0, EIO}), FERRY_ERROR_ARGUMENT,
                "the file is cut short");
    CHECK_FAILS(play(&table, (script){chunks, ENOMEM, 0}), FERRY_ERROR_HOST_MEMORY, "no message");
    CHECK_FAILS(ferry_table_open_stream(&table, &(struct ArrowArrayStream){0}),
                FERRY_ERROR_ARGUMENT, "has been released");
    chunks[1] = ARRAY(-1, BUFFERS(NULL, NULL));
    CHECK_FAILS(play(&table, (script){chunks, 0, 0}), FERRY_ERROR_ARGUMENT, "length -1");
    chunks[1] = ARRAY((int64_t)1 << 48, BUFFERS(NULL, ""));
    CHECK_FAILS(play(&table, (script){chunks, 0, 0}), FERRY_ERROR_ARGUMENT, "2^48 rows");

    chunks[1] = ARRAY(1, BUFFERS(NULL));
    CHECK_OK(play(&table, (script){chunks, 0, 0}));
    CHECK_EQUAL(unreleased, 2);
    CHECK(strstr(ferry_table_column(table, 0).problem, "in the chunk from row 3") != NULL);
    ferry_table_close(table);
    CHECK_EQUAL(unreleased, 0);

    /* A failed call takes over its arguments too. */
    unreleased = 2;
    three->release = count_array;
    CHECK_FAILS(ferry_table_open(&table, NULL, three), FERRY_ERROR_ARGUMENT, "schema is NULL");
    CHECK_FAILS(
        ferry_table_open(&table, &(struct ArrowSchema){"i", .release = count_schema}, three),
        FERRY_ERROR_ARGUMENT, "has been released");
    CHECK(!table && !unreleased);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    test_types();
    test_structure();
    test_contents();
    test_selections();
    test_streams();
    test_fills();
    return test_finish();
}
