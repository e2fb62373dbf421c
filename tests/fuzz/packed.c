/* The packed form of some rows or of a deep copy, damaged as the input says. It is refused with a
 * reason, or else makes something that is whole. Undamaged, it makes what was packed. */
#include "fuzz.h"

#include <ferry/deep.h>
#include <ferry/pack.h>

enum { MOST_AXES = 4, MOST_LENGTH = 4, MOST_ENTRIES = 256, ROOM = 8192, DEVICE_BYTES = 1 << 20 };

/* A sound header may still ask for more memory than a fuzzer should take. */
static void *allocate(size_t bytes, void *user) {
    (void)user;
    void *memory = NULL;
    return bytes > DEVICE_BYTES || posix_memalign(&memory, 256, bytes) ? NULL : memory;
}

static void release(void *memory, size_t bytes, void *user) {
    (void)bytes, (void)user;
    free(memory);
}

static ferry_options on_small_device(void) {
    static ferry_context *context;
    const ferry_context_options small = {.backend = FERRY_BACKEND_CPU,
                                         .threads = 1,
                                         .memory = FERRY_MEMORY_CUSTOM,
                                         .allocate = allocate,
                                         .release = release};
    if (!context) EXPECT(!ferry_context_create(&context, &small));
    return (ferry_options){.context = context};
}

/* Sets or shifts a few words and bytes, and returns whether that changed anything. */
static bool damage(fuzz_input *input, char *packed, int64_t bytes) {
    char before[ROOM];
    memcpy(before, packed, (size_t)bytes);
    for (int edits = fuzz_pick(input, 6); edits && bytes >= 8; edits--) {
        const int kind = fuzz_pick(input, 4);
        const int64_t place = (fuzz_pick(input, 256) + 256 * fuzz_pick(input, 32)) % (bytes - 7);
        char *at = packed + (kind == 1 || kind == 2 ? place / 8 * 8 : place);
        uint64_t word;
        memcpy(&word, at, sizeof word);
        const uint64_t wild = (uint64_t)fuzz_wild(input);
        word = kind == 1 ? wild : kind == 3 ? word ^ wild << 56 : word + wild;
        memcpy(at, &word, sizeof word);
    }
    return memcmp(before, packed, (size_t)bytes) != 0;
}

static void expect_reason(ferry_status status, const void *made) {
    EXPECT(!made && ferry_last_status() == status && *ferry_last_error());
    EXPECT(status == FERRY_ERROR_ARGUMENT || status == FERRY_ERROR_UNSUPPORTED ||
           status == FERRY_ERROR_SHAPE || status == FERRY_ERROR_TYPE ||
           status == FERRY_ERROR_DEVICE_MEMORY);
}

/* ---- Rows ---- */

typedef struct some_rows {
    int offsets[MOST_AXES][MOST_ENTRIES + 1];
    short values[MOST_ENTRIES];
    ferry_host host;
} some_rows;

static void make_rows(some_rows *self, fuzz_input *input) {
    self->host = (ferry_host){.root = self->values,
                              .element = FERRY_ELEMENT(short),
                              .rank = 1 + fuzz_pick(input, MOST_AXES)};
    for (int axis = 0, rows = 1; axis < self->host.rank; axis++) {
        const bool is_jagged = axis && fuzz_pick(input, 2);
        const int fixed = MOST_LENGTH - fuzz_pick(input, MOST_LENGTH + 1);
        int *offsets = self->offsets[axis];
        offsets[0] = 0;
        for (int row = 0; row < rows; row++)
            offsets[row + 1] =
                offsets[row] + (is_jagged ? (row + fuzz_pick(input, 256)) % MOST_LENGTH : fixed);
        self->host.axes[axis].length = is_jagged ? ferry_offset_array(offsets) : ferry_fixed(fixed);
        rows = offsets[rows];
    }
    for (int i = 0; i < MOST_ENTRIES; i++) self->values[i] = (short)(i + 1);
}

/* A fixed axis costs nothing however many rows it has, but joining it with a jagged one takes host
 * memory for each. So such a shape is tried alone. */
static bool has_many_rows(const char *shape, int64_t bytes, ferry_options options) {
    ferry_packer *sink;
    ferry_array *array;
    options.depth = 1;
    const ferry_status status = ferry_packer_of_shapes(&sink, &array, shape, bytes, &options);
    bool has_many = status == FERRY_ERROR_DEVICE_MEMORY;
    for (int axis = 0; !status && axis < FERRY_MAX_RANK; axis++)
        has_many |= ferry_shape_of(array).axes[axis].total > DEVICE_BYTES;
    ferry_packer_close(sink);
    EXPECT(!ferry_free(array));
    return has_many;
}

/* The array has the shapes that it was made from, and kernels can go through all of it. */
static void expect_whole(ferry_packer *sink, const ferry_array *array, const char *shapes,
                         int64_t bytes) {
    static char body[DEVICE_BYTES], back[DEVICE_BYTES];
    const int64_t body_bytes = ferry_packer_offset(sink, ferry_packer_rows(sink));
    EXPECT(body_bytes >= 0 && body_bytes <= DEVICE_BYTES);
    EXPECT(!ferry_packer_match(sink, shapes, bytes));
    for (int64_t at = 0; at < body_bytes; at++) body[at] = (char)(at * 7);
    EXPECT(!ferry_unpack(sink, body, 0, body_bytes) && !ferry_pack(back, sink, 0, body_bytes));
    EXPECT(memcmp(body, back, (size_t)body_bytes) == 0);
    ferry_array *padded;
    if (!ferry_convert(&padded, array, &(ferry_options){.layout = FERRY_PADDED}))
        EXPECT(ferry_info_of(padded).count == ferry_info_of(array).count && !ferry_free(padded));
}

static void expect_same_rows(ferry_packer *sink, const ferry_array *array, some_rows *rows,
                             ferry_packer *source) {
    const int64_t bytes = ferry_packer_offset(source, ferry_packer_rows(source));
    short body[MOST_ENTRIES];
    EXPECT(!ferry_pack(body, source, 0, bytes) && !ferry_unpack(sink, body, 0, bytes));
    memset(rows->values, 0, sizeof rows->values);
    EXPECT(!ferry_download(&rows->host, array, NULL));
    for (int i = 0; i < bytes / (int64_t)sizeof(short); i++) EXPECT(rows->values[i] == i + 1);
}

static void try_rows(fuzz_input *input, const ferry_options *options) {
    some_rows rows;
    make_rows(&rows, input);
    ferry_packer *source, *sink;
    EXPECT(!ferry_packer_of_host(&source, &rows.host, 0, options));
    const int64_t count = ferry_packer_rows(source), cut = fuzz_pick(input, (int)count + 1);
    char packed[ROOM];
    const int64_t first_bytes = ferry_pack_shape(packed, source, 0, cut);
    const int64_t all_bytes =
        first_bytes + ferry_pack_shape(packed + first_bytes, source, cut, count - cut);
    const bool is_changed = damage(input, packed, all_bytes);
    int64_t bytes = fuzz_pick(input, 8) == 1 ? all_bytes - fuzz_pick(input, 100) : all_bytes;
    if (has_many_rows(packed, first_bytes, *options) ||
        has_many_rows(packed + first_bytes, all_bytes - first_bytes, *options))
        bytes = first_bytes;

    /* In a block of its exact size, so that a sanitizer sees a read past the end. */
    char *shapes = malloc((size_t)bytes);
    EXPECT(shapes != NULL);
    memcpy(shapes, packed, (size_t)bytes);
    const bool is_sound = !is_changed && bytes == all_bytes;
    const ferry_status matched = ferry_packer_match(source, shapes, bytes);
    if (matched) expect_reason(matched, NULL);
    ferry_array *array;
    const ferry_status status = ferry_packer_of_shapes(&sink, &array, shapes, bytes, options);
    EXPECT(!is_sound || (!matched && !status));
    if (status) expect_reason(status, array ? (void *)array : sink);
    if (!status) expect_whole(sink, array, shapes, bytes);
    if (!status && is_sound) expect_same_rows(sink, array, &rows, source);
    ferry_packer_close(sink);
    ferry_packer_close(source);
    EXPECT(!ferry_free(array));
    free(shapes);
}

/* ---- Deep copies ---- */

struct node {
    struct node *next;
    int count;
    char *letters;
};

FERRY_STRUCT(node_type, struct node) {
    FERRY_LINK(next, node_type);
    FERRY_VALUES(letters, FERRY_COUNT(count));
}

static ferry_status unpack_in_steps(ferry_deep *copy, const char *body, int64_t bytes, int step) {
    ferry_status status = FERRY_OK;
    for (int64_t at = 0; !status && at < bytes; at += step)
        status =
            ferry_deep_unpack(copy, body + at, at, bytes - at < step ? bytes - at : step, NULL);
    return status;
}

static void try_deep_copy(fuzz_input *input, const ferry_options *options) {
    char letters[] = "abcdefghijklmnopqrstuvwxyz";
    struct node nodes[2] = {{&nodes[1], 1 + fuzz_pick(input, 26), letters}, {&nodes[0], 0, NULL}};
    const ferry_graph graph = ferry_graph_of(nodes, 1, node_type);
    ferry_deep *source, *copy;
    ferry_parcel parcel;
    char body[ROOM] = {0};
    EXPECT(!ferry_deep_upload(&source, &graph, options) && !ferry_deep_parcel_of(&parcel, source));
    EXPECT(parcel.bytes <= ROOM && !ferry_deep_pack(body, source, 0, parcel.bytes, NULL));
    EXPECT(!ferry_deep_free(source));
    bool is_changed = damage(input, body, parcel.bytes);
    if (fuzz_pick(input, 2)) is_changed |= damage(input, (char *)&parcel, sizeof parcel);

    ferry_status status = ferry_deep_expect(&copy, &parcel, options);
    if (status) expect_reason(status, copy);
    if (!status && parcel.bytes <= ROOM) {
        status = unpack_in_steps(copy, body, parcel.bytes, 1 + fuzz_pick(input, 256));
        if (status) expect_reason(status, NULL);
        EXPECT(ferry_deep_info_of(copy).valid == !status);
    }
    if (!is_changed) {
        const struct node *root = ferry_deep_root(copy, struct node);
        EXPECT(root && root->next->next == root && root->count == nodes[0].count);
        EXPECT(root->letters != letters && !memcmp(root->letters, letters, (size_t)root->count));
    }
    EXPECT(!ferry_deep_free(copy));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    fuzz_input input = {bytes, bytes + count};
    const ferry_options options = on_small_device();
    (fuzz_pick(&input, 4) == 1 ? try_deep_copy : try_rows)(&input, &options);
    EXPECT(ferry_counters_of(options.context).device_bytes == 0);
    return 0;
}
