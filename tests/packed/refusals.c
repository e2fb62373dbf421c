/* A damaged header or a wrong argument is refused with its cause, before anything is written. */
#include "check.h"

#include <ferry/deep.h>
#include <ferry/pack.h>

static const ferry_status wrong = FERRY_ERROR_ARGUMENT;
static int values[] = {1, 2, 3, 4, 300};
static const int offsets[] = {0, 2, 2, 5};

static void refuse_shape(const ferry_packer *source, const void *shape, int64_t bytes,
                         ferry_status status, const char *message) {
    ferry_packer *sink;
    ferry_array *array;
    CHECK_FAILS(ferry_packer_of_shapes(&sink, &array, shape, bytes, NULL), status, message);
    CHECK(!sink && !array);
    CHECK_FAILS(ferry_packer_match(source, shape, bytes), status, message);
}

static void damaged_shapes(const ferry_packer *source) {
    /* The words of the shape in their order, and then three bytes of lengths. */
    static const struct {
        int64_t value;
        const char *message;
    } words[] = {{24, "wrong number of elements"},
                 {0, "wrong magic number"},
                 {130, "wrong size"},
                 {8, "wrong size or alignment"},
                 {3, "wrong size or alignment"},
                 {99, "wrong type"},
                 {-1, "wrong type"},
                 {9, "wrong rank"},
                 {3, "wrong depth"},
                 {1, "wrong flag for text"},
                 {INT64_MIN, "wrong lower bound"},
                 {3, "wrong size of a length"},
                 {-3, "wrong length"},
                 {INT64_MAX, "wrong lower bound"},
                 {8, "wrong size"},
                 {6, "wrong length"}};
    enum { WORDS = sizeof words / sizeof *words, BYTES = 8 * WORDS + 3 };
    int64_t shape[WORDS + 1];
    for (int i = 0; i < WORDS; i++) {
        CHECK_EQUAL(ferry_pack_shape(shape, source, 0, 3), BYTES);
        shape[i] = words[i].value;
        refuse_shape(source, shape, BYTES, wrong, words[i].message);
    }
    ferry_pack_shape(shape, source, 0, 3);
    for (int bytes = 1; bytes < BYTES; bytes++)
        refuse_shape(source, shape, bytes, wrong, "cut short");
    refuse_shape(source, shape, BYTES + 1, wrong, "cut short");
    refuse_shape(source, NULL, BYTES, wrong, "shapes is NULL");
    ((char *)shape)[BYTES - 1]++;
    refuse_shape(source, shape, BYTES, wrong, "wrong length");
    shape[1] += (int64_t)1 << 32;
    refuse_shape(source, shape, BYTES, FERRY_ERROR_UNSUPPORTED, "has version 3 of the packed form");
}

struct link {
    struct link *next;
};

FERRY_STRUCT(link_type, struct link) {
    FERRY_LINK(next, link_type);
}

static void damaged_parcels(const ferry_packer *source) {
    struct link ring = {&ring};
    const ferry_graph graph = ferry_graph_of(&ring, 1, link_type);
    ferry_deep *copy, *received;
    ferry_parcel sound, parcel;
    CHECK_OK(ferry_deep_upload(&copy, &graph, NULL));
    CHECK_OK(ferry_deep_parcel_of(&sound, copy));
    const char *messages[] = {"magic number", "size", "number of bytes", "alignment", "address",
                              "root",         "root"};
    for (int i = 0; i < 7; i++) {
        parcel = sound;
        parcel.label[i] = (uint64_t)-2;
        CHECK_FAILS(ferry_deep_expect(&received, &parcel, NULL), wrong, messages[i]);
        CHECK(!received);
    }

    /* Each reader knows the other's header for what it is. */
    char shape[256];
    ferry_pack_shape(shape, source, 0, 3);
    memcpy(&parcel, shape, sizeof parcel);
    CHECK_EQUAL(parcel.bytes, sizeof values);
    CHECK_FAILS(ferry_deep_expect(&received, &parcel, NULL), wrong, "wrong kind");
    refuse_shape(source, &sound, sizeof sound, wrong, "wrong kind");

    char *body = malloc((size_t)sound.bytes);
    CHECK_OK(ferry_deep_pack(body, copy, 0, sound.bytes, NULL));
    CHECK_OK(ferry_deep_expect(&received, &sound, NULL));
    body[sound.bytes - 1] |= (char)0x80;
    CHECK_FAILS(ferry_deep_unpack(received, body, 0, sound.bytes, NULL), wrong,
                "it has a pointer at byte");
    CHECK(!ferry_deep_info_of(received).valid);
    CHECK_OK(ferry_deep_free(received));
    CHECK_OK(ferry_deep_free(copy));
    free(body);
}

static void wrong_ranges(ferry_packer *source) {
    int buffer[5];
    CHECK_EQUAL(ferry_pack_shape(NULL, source, 2, 2), 0);
    CHECK(strstr(ferry_last_error(), "2 rows from row 2 do not lie in the packer's 3"));
    CHECK_EQUAL(ferry_packer_offset(source, 4), -1);
    CHECK_EQUAL(ferry_packer_offset(NULL, 0), -1);
    CHECK_FAILS(ferry_pack(buffer, source, 4, 20), wrong, "do not lie in");
    CHECK_FAILS(ferry_pack(buffer, source, 2, 4), wrong, "split an element");
    CHECK_FAILS(ferry_pack(NULL, source, 0, 4), wrong, "buffer is NULL");
    CHECK_FAILS(ferry_unpack(source, buffer, 0, 4), wrong, "for reading only");
}

static void wrong_requests(const ferry_host *host) {
    const ferry_options padded = {.layout = FERRY_PADDED}, narrow = {.type = FERRY_INT8};
    ferry_packer *packer;
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, host, &padded));
    CHECK_FAILS(ferry_packer_of_host(&packer, host, 0, &padded), wrong, "options.layout does");
    CHECK_FAILS(ferry_packer_of_array(&packer, array, NULL, &narrow), wrong, "options.type does");
    const ferry_element small = FERRY_ELEMENT(int8_t), odd = {3, 1, FERRY_INT8};
    CHECK_FAILS(ferry_packer_of_array(&packer, array, &odd, &narrow), wrong, "size is 3");
    CHECK_FAILS(ferry_packer_of_array(&packer, array, &small, &narrow), FERRY_ERROR_RANGE,
                "the int32 at rows[2][2] does not fit int8");
    CHECK(!packer);
    CHECK_OK(ferry_packer_of_array(&packer, array, NULL, &padded));
    ferry_packer_close(packer);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const ferry_host host = ferry_csr(values, 3, offsets);
    ferry_packer *source;
    CHECK_OK(ferry_packer_of_host(&source, &host, 0, NULL));
    damaged_shapes(source);
    damaged_parcels(source);
    wrong_ranges(source);
    ferry_packer_close(source);
    wrong_requests(&host);
    return test_finish();
}
