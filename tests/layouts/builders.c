/* Each one-line builder, on data small enough to write out. */
#include "fixtures.h"

#include <complex.h>

/* The array holds these values in rows of these lengths, and a download changes nothing. */
static void expect(ferry_host host, const void *values, size_t bytes, const char *lengths) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    const ferry_info info = ferry_info_of(array);
    CHECK_EQUAL((size_t)info.count * info.element.size, bytes);
    CHECK(device_equals(ferry_values(array), values, bytes));
    CHECK_EQUAL(info.rows, strlen(lengths));
    for (int64_t i = 0; i < info.rows; i++) {
        ferry_row row;
        CHECK_OK(ferry_row_of(&row, array, 1, &(int64_t){i + host.axes[0].lower}));
        CHECK_EQUAL(row.length, lengths[i] - '0');
    }
    if (!host.read_only) CHECK_OK(ferry_download(&host, array, NULL));
    CHECK_OK(ferry_free(array));
}

static int counting[] = {1, 2, 3, 4, 5, 6};

static void expect_counting(ferry_host host, const char *lengths) {
    expect(host, counting, sizeof counting, lengths);
}

static void rows_behind_pointers(void) {
    int a[] = {1, 2}, b[] = {3, 4, 5, 6}, *rows[] = {a, NULL, b};
    const unsigned char lengths[] = {2, 0, 4};
    const size_t pairs[] = {1, 0, 2};
    const short offsets[] = {10, 12, 12, 16};
    expect_counting(ferry_jagged(rows, 3, lengths), "204");
    expect_counting(ferry_rows(rows, 3, ferry_scaled(ferry_lengths(pairs), 2, 0)), "204");
    const ferry_length_rule one_more = ferry_scaled(ferry_lengths(pairs), 1, 1);
    expect_counting(ferry_rows(rows, 3, ferry_scaled(one_more, 2, -2)), "204");
    expect_counting(ferry_split(ferry_jagged(rows, 3, pairs), 2), "102");
    expect(ferry_rows(rows, 1, ferry_scaled(ferry_lengths(lengths), 0, 1)), counting, sizeof(int),
           "1");
    expect_counting(ferry_rows(rows, 3, ferry_offset_array(offsets)), "204");

    int **planes[] = {rows, NULL, rows + 2};
    const int counts[] = {2, 0, 1};
    const unsigned char *nested[] = {lengths, NULL, lengths + 2};
    expect_counting(ferry_jagged3(planes, 3, counts, nested), "201");
    int *top[] = {a, b, b + 2}, **cube[] = {top};
    expect_counting(ferry_rows2(top, 3, 2), "222");
    expect_counting(ferry_rows3(cube, 1, 3, 2), "3");

    int(*tuples[])[2] = {(int(*)[2])a, NULL, (int(*)[2])b};
    expect_counting(ferry_tuples(tuples, 3, ferry_lengths(pairs)), "102");
}

static void rows_in_structs(void) {
    struct list {
        char name[3];
        int *data;
        uint16_t count;
    } lists[] = {{"a", counting, 1}, {"b", NULL, 0}, {"c", counting + 1, 5}};
    struct range {
        int *end, *begin;
    } ranges[] = {{counting + 4, counting}, {NULL, NULL}, {counting + 6, counting + 4}};
    expect_counting(ferry_struct_rows(lists, 3, data, count), "105");
    expect_counting(ferry_spans(ranges, 3, begin, end), "402");
    expect_counting(ferry_split(ferry_spans(ranges, 3, begin, end), 2), "201");
}

static void rows_that_hold_their_length(void) {
    int a[] = {2, 1, 2}, b[] = {4, 3, 4, 5, 6}, *counted[] = {a, b};
    expect_counting(ferry_rows(counted, 2, ferry_head_count(int)), "24");
    int c[] = {1, -1}, d[] = {-1}, e[] = {2, 3, 4, 5, 6, -1}, *ended[] = {c, d, e, NULL};
    expect_counting(ferry_rows(ended, 3, ferry_until(int, -1)), "105");
    ferry_host open_ended = ferry_rows(ended, 0, ferry_until(int, -1));
    open_ended.axes[0].length = ferry_until_null();
    expect_counting(open_ended, "105");

    typedef struct packet {
        double time;
        short count;
        int items[];
    } packet;
    packet *one = host_allocate(1, sizeof *one + sizeof counting);
    one->count = 6;
    memcpy(one->items, counting, sizeof counting);
    packet none = {0}, *packets[] = {&none, one};
    expect_counting(ferry_flexible_rows(packets, 2, items, count), "06");
    free(one);
}

static void blocks(void) {
    int padded[3][4] = {{1, 2, 9, 9}, {9, 9, 9, 9}, {3, 4, 5, 6}},
        framed[] = {9, 9, 1, 2, 3, 4, 5, 6};
    int by_columns[] = {1, 4, 2, 5, 3, 6};
    const int lengths[] = {2, 0, 4}, offsets[] = {2, 5, 5, 8};
    const int64_t extents[] = {2, 3, 1, 1}, steps[] = {4, 8};
    expect_counting(ferry_dense2(counting, 2, 3), "33");
    expect_counting(ferry_dense3(counting, 3, 1, 2), "111");
    expect_counting(ferry_block(counting, 4, extents, NULL), "33");
    expect_counting(ferry_block(by_columns, 2, extents, steps), "33");
    expect_counting(ferry_padded(&padded[0][0], 3, 4, lengths), "204");
    expect(ferry_padded(&padded[0][0], 2, 0, ((int[]){0, 0})), counting, 0, "00");
    expect_counting(ferry_csr(framed, 3, offsets), "303");
    expect_counting(ferry_ghosts(ferry_dense2(counting, 0, 1), 1), "33");
    expect(ferry_crop(ferry_csr(framed, 3, offsets), 0, 1, 2), counting + 3, sizeof(int[3]), "03");
}

static void strings(void) {
    const char *words[] = {"ferry", "", "row"};
    char names[2][6] = {"ab", "abcde"};
    const ferry_host host = ferry_strings(words, 3);
    expect(host, "ferry\0\0row", 11, "614");
    ferry_host inline_names = ferry_dense2(names[0], 2, 6);
    inline_names.axes[1].length = ferry_at_most(ferry_keep_end(ferry_until(char, 0)), 6);
    expect(inline_names, "ab\0abcde", 9, "36");

    ferry_array *array, *back;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.layout = FERRY_INTERLEAVED}));
    CHECK_OK(ferry_download_new(&back, array, NULL));
    CHECK(ferry_info_of(array).text && ferry_info_of(back).text);
    for (int i = 0; i < 3; i++) CHECK(strcmp(ferry_pointer(back, char, 2)[i], words[i]) == 0);
    CHECK_OK(ferry_free(back));
    CHECK_OK(ferry_free(array));
}

/* LIBSVM: a row ends where `index` is -1, and the padding between the members is garbage. */
static void sentinel_in_a_field(void) {
    typedef struct node {
        int index;
        double value;
    } node;
    node nodes[6], *x[] = {nodes, nodes + 3, nodes + 4}, before[6];
    const int indexes[] = {3, 8, -1, -1, 5, -1};
    memset(nodes, 0xff, sizeof nodes);
    for (int i = 0; i < 6; i++) {
        nodes[i].index = indexes[i];
        nodes[i].value = i + 0.5;
    }
    const ferry_host host = ferry_rows(x, 3, ferry_until_field(node, index, -1));
    const ferry_host values = ferry_field(host, node, value);
    expect(ferry_field(host, node, index), (int[]){3, 8, 5}, sizeof(int[3]), "201");
    expect(ferry_rows(x, 3, ferry_keep_end(host.axes[1].length)), nodes, sizeof nodes, "312");

    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &values, &(ferry_options){.type = FERRY_FLOAT32}));
    CHECK(device_equals(ferry_values(array), (float[]){0.5F, 1.5F, 4.5F}, sizeof(float[3])));
    memcpy(before, nodes, sizeof nodes);
    nodes[0].value = nodes[1].value = nodes[4].value = 0;
    CHECK_OK(ferry_download(&values, array, NULL));
    CHECK(memcmp((char *)nodes, (char *)before, sizeof nodes) == 0);
    CHECK_OK(ferry_free(array));
}

static void pointers_to_tuples(void) {
    typedef struct point {
        float x, y, z;
    } point;
    float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[1][3] = {{7, 8, 9}}, (*rows[])[3] = {a, b};
    const ferry_host host = ferry_tuples(rows, 2, ferry_lengths(((int[]){2, 1})));
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    float(**table)[3] = ferry_pointer(array, float[3], 2);
    CHECK(device_equals(device_pointer_at(table, 1), b, sizeof b));
    CHECK((void *)ferry_pointer(array, point, 2) == (void *)table);
    CHECK(ferry_pointer(array, point, 1) == ferry_values(array));
    CHECK_REFUSED(ferry_pointer(array, float[4], 2), FERRY_ERROR_TYPE,
                  "16-byte structs was asked for");
    CHECK_REFUSED(ferry_pointer(array, float, 3), FERRY_ERROR_UNSUPPORTED,
                  "ask for one with options.depth = 3");
    CHECK_OK(ferry_free(array));
}

static void grid_with_ghosts(void) {
    int cells[3][3][3], *rows[3][3], **planes[3];
    for (int i = 0; i < 3; i++) {
        planes[i] = rows[i] + 1;
        for (int j = 0; j < 3; j++) rows[i][j] = cells[i][j] + 1;
    }
    for (int at = 0; at < 27; at++) cells[at / 9][at / 3 % 3][at % 3] = at;
    const ferry_length_rule one = ferry_scaled(ferry_fixed(1), 2, -1);
    const ferry_host interior = ferry_nested(planes + 1, one, one, one),
                     whole = ferry_ghosts(interior, 1);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &whole, NULL));
    CHECK_EQUAL(ferry_info_of(array).count, 27);
    CHECK_REFUSED(ferry_pointer(array, int, 2), FERRY_ERROR_UNSUPPORTED,
                  "depth 2 was asked for, but the array's has depth 3");
    CHECK_FAILS(ferry_download(&interior, array, NULL), FERRY_ERROR_SHAPE,
                "has 1 row, but the array has 3 (from subscript -1); to leave out ghost cells");
    memset(cells, 0, sizeof cells);
    CHECK_OK(ferry_download_part(&interior, array, NULL, NULL));
    CHECK(cells[1][1][1] == 13 && cells[1][1][2] == 0);
    CHECK_OK(ferry_free(array));
}

static void types_come_from_the_arguments(void) {
    struct wide {
        _Alignas(32) char byte;
    };
    CHECK_EQUAL(FERRY_ELEMENT(signed char).type, FERRY_INT8);
    CHECK_EQUAL(FERRY_ELEMENT(const unsigned short).type, FERRY_UINT16);
    CHECK_EQUAL(FERRY_ELEMENT(long).type, FERRY_INT64);
    CHECK_EQUAL(FERRY_ELEMENT(unsigned long long).type, FERRY_UINT64);
    CHECK_EQUAL(FERRY_ELEMENT(bool).type, FERRY_BOOL);
    CHECK_EQUAL(FERRY_ELEMENT(float complex).type, FERRY_COMPLEX64);
    CHECK_EQUAL(FERRY_ELEMENT(double complex).type, FERRY_COMPLEX128);
    CHECK_EQUAL(FERRY_ELEMENT(long double).type, FERRY_OPAQUE);
    CHECK(FERRY_ELEMENT(struct wide).size == 32 && FERRY_ELEMENT(struct wide).alignment == 32);

    int *rows[] = {counting}, **next_rows = rows, *next_length = counting, n = 1;
    const ferry_host host = ferry_jagged(next_rows++, n++, next_length++);
    CHECK(host.root == rows && next_rows == rows + 1 && n == 2 && next_length == counting + 1);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    rows_behind_pointers();
    rows_in_structs();
    rows_that_hold_their_length();
    blocks();
    strings();
    sentinel_in_a_field();
    pointers_to_tuples();
    grid_with_ghosts();
    types_come_from_the_arguments();
    return test_finish();
}
