/* Blocks of different extents and strides, against plain loops over their subscripts. */
#include "fixtures.h"

#include <ferry/batches.h>

enum { MOST_AXES = 4, MOST_BLOCKS = 40, GAP = -1, FILL = -2 };

/* Each block is a view of a buffer of its own: cropped, with axes in any order, or flipped. */
typedef struct album {
    int count, axes;
    int *buffers[MOST_BLOCKS], *firsts[MOST_BLOCKS];
    int64_t room[MOST_BLOCKS], extents[MOST_AXES][MOST_BLOCKS], steps[MOST_AXES][MOST_BLOCKS];
    ferry_host host;
} album;

static int64_t size_of(const album *self, int block) {
    int64_t size = 1;
    for (int axis = 0; axis < self->axes; axis++) size *= self->extents[axis][block];
    return size;
}

/* The subscripts of a block's element, in C order, and its address. */
static int *element_of(const album *self, int block, int64_t ordinal, int64_t *index) {
    char *address = (char *)self->firsts[block];
    for (int axis = self->axes - 1; axis >= 0; axis--) {
        index[axis] = ordinal % self->extents[axis][block];
        ordinal /= self->extents[axis][block];
        address += index[axis] * self->steps[axis][block];
    }
    return (int *)address;
}

static void lay_out_block(album *self, int block, uint64_t *seed, bool is_strided) {
    const int turn = is_strided ? (int)test_between(seed, 0, self->axes - 1) : 0;
    int64_t step = 1, first = 0;
    for (int place = self->axes - 1; place >= 0; place--) {
        const int axis = (place + turn) % self->axes;
        const int64_t extent = self->extents[axis][block];
        const bool flips = is_strided && extent && !test_between(seed, 0, 4);
        self->steps[axis][block] = (flips ? -step : step) * (int64_t)sizeof(int);
        if (flips) first += (extent - 1) * step;
        step *= extent + (is_strided ? test_between(seed, 0, 1) : 0);
    }
    self->room[block] = step + first;
    self->buffers[block] = host_allocate(self->room[block], sizeof(int));
    self->firsts[block] = self->buffers[block] + first;
}

static void album_make(album *self, uint64_t seed, int longest) {
    self->count = (int)test_between(&seed, 0, MOST_BLOCKS);
    self->axes = (int)test_between(&seed, 1, MOST_AXES);
    self->host = ferry_blocks(&self->firsts[0], self->count, ferry_fixed(0));
    self->host.rank = self->axes + 1;
    const bool is_strided = test_between(&seed, 0, 1);
    for (int axis = 0; axis < self->axes; axis++) {
        const int64_t fixed = test_between(&seed, 0, 2) ? 0 : test_between(&seed, 1, 4);
        for (int block = 0; block < self->count; block++)
            self->extents[axis][block] = fixed ? fixed : test_between(&seed, 0, longest);
        self->host.axes[axis + 1].length =
            fixed ? ferry_fixed(fixed) : ferry_lengths(self->extents[axis]);
        if (is_strided || !test_between(&seed, 0, 3))
            self->host = ferry_block_steps(self->host, axis + 1, self->steps[axis]);
    }
    for (int block = 0; block < self->count; block++) lay_out_block(self, block, &seed, is_strided);
}

static void album_write(const album *self, int edition) {
    int64_t index[MOST_AXES];
    for (int block = 0; block < self->count; block++) {
        for (int64_t i = 0; i < self->room[block]; i++) self->buffers[block][i] = GAP;
        for (int64_t i = 0, size = size_of(self, block); i < size; i++)
            *element_of(self, block, i, index) = rows_value(block, i, edition);
    }
}

static void check_host(const album *self, int edition) {
    int64_t index[MOST_AXES];
    for (int block = 0; block < self->count; block++) {
        for (int64_t i = 0, size = size_of(self, block); i < size; i++) {
            CHECK_EQUAL(*element_of(self, block, i, index), rows_value(block, i, edition));
            *element_of(self, block, i, index) = GAP;
        }
        for (int64_t i = 0; i < self->room[block]; i++) CHECK_EQUAL(self->buffers[block][i], GAP);
    }
}

static void check_device(const album *self, const ferry_array *array, bool is_padded, int edition) {
    const ferry_shape shape = ferry_shape_of(array);
    const int64_t slots = is_padded ? self->count * shape.axes[0].stride : shape.count;
    int *values = host_copy_of(shape.values, (size_t)slots * sizeof(int));
    int64_t index[MOST_AXES], packed = 0;
    for (int block = 0; block < self->count; block++)
        for (int64_t i = 0, size = size_of(self, block); i < size; i++, packed++) {
            int64_t at = block * shape.axes[0].stride;
            element_of(self, block, i, index);
            for (int axis = 0; axis < self->axes; axis++)
                at += index[axis] * shape.axes[axis + 1].stride;
            CHECK_EQUAL(values[is_padded ? at : packed], rows_value(block, i, edition));
            values[is_padded ? at : packed] = FILL;
        }
    CHECK_EQUAL(shape.count, packed);
    for (int64_t i = 0; packed && i < slots; i++) CHECK_EQUAL(values[i], FILL);
    free(values);
}

/* The same blocks, with their buffers on the device. */
static void from_the_device(const album *self, const ferry_options *options) {
    int *copies[MOST_BLOCKS] = {0}, *firsts[MOST_BLOCKS] = {0};
    album_write(self, 5);
    for (int block = 0; block < self->count; block++) {
        copies[block] =
            device_copy_of(self->buffers[block], (size_t)self->room[block] * sizeof(int));
        firsts[block] = copies[block] + (self->firsts[block] - self->buffers[block]);
    }
    ferry_host host = self->host;
    host.root = firsts;
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, options));
    check_device(self, array, options->layout, 5);
    album_write(self, 6);
    CHECK_OK(ferry_refresh(array, &self->host, NULL));
    CHECK_OK(ferry_download(&host, array, NULL));
    for (int block = 0; block < self->count; block++) {
        CHECK(device_equals(copies[block], self->buffers[block],
                            (size_t)self->room[block] * sizeof(int)));
        gpu_free(copies[block]);
    }
    CHECK_OK(ferry_free(array));
}

static ferry_status count_elements(const ferry_batch *batch, void *seen) {
    *(int64_t *)seen += ferry_info_of(batch->array).count;
    return FERRY_OK;
}

static void random_album(uint64_t seed, int longest) {
    album self;
    album_make(&self, seed, longest);
    const ferry_options options = {.layout = seed % 2 ? FERRY_PADDED : FERRY_PACKED, .fill = FILL};
    ferry_array *array;
    album_write(&self, 1);
    CHECK_OK(ferry_upload(&array, &self.host, &options));
    check_device(&self, array, options.layout, 1);
    album_write(&self, 2);
    CHECK_OK(ferry_refresh(array, &self.host, NULL));
    check_device(&self, array, options.layout, 2);
    album_write(&self, 3);
    CHECK_OK(ferry_download(&self.host, array, NULL));
    check_host(&self, 2);
    if (self.count) {
        const int half = self.count / 2;
        const ferry_host halves[] = {ferry_crop(self.host, 0, 0, half),
                                     ferry_crop(self.host, 0, half, self.count - half)};
        for (int k = 0; k < 2; k++) CHECK_OK(ferry_download_part(&halves[k], array, NULL, NULL));
        check_host(&self, 2);
    }
    if (seed % 4 == 0) {
        int64_t seen = 0;
        album_write(&self, 4);
        const ferry_batch_job job = {
            .function = count_elements, .user = &seen, .most_rows = 3, .write_back = 1};
        CHECK_OK(ferry_for_batches(NULL, &self.host, &job, NULL));
        CHECK_EQUAL(seen, ferry_info_of(array).count);
        check_host(&self, 4);
    }
    if (seed % 3 == 0) from_the_device(&self, &options);
    CHECK_OK(ferry_free(array));
    for (int block = 0; block < self.count; block++) free(self.buffers[block]);
}

typedef struct image {
    int height, width;
    unsigned char *pixels;
} image;

static void images_in_structs(void) {
    unsigned char wide[1][2][3] = {{{1, 2, 3}, {4, 5, 6}}},
                  tall[2][1][3] = {{{7, 8, 9}}, {{10, 11, 12}}};
    image images[] = {{1, 2, &wide[0][0][0]}, {2, 1, &tall[0][0][0]}};
    const ferry_host host =
        ferry_struct_blocks(&images[0], 2, pixels, ferry_length_field(image, height),
                            ferry_length_field(image, width), ferry_fixed(3));
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.layout = FERRY_PADDED}));
    const unsigned char expected[2][2][2][3] = {{{{1, 2, 3}, {4, 5, 6}}},
                                                {{{7, 8, 9}}, {{10, 11, 12}}}};
    CHECK(device_equals(ferry_values(array), expected, sizeof expected));
    images[1].width = -1;
    CHECK_FAILS(ferry_refresh(array, &host, NULL), FERRY_ERROR_ARGUMENT, "axis 2 of rows[1]");
    images[1] = (image){2, 1, NULL};
    CHECK_FAILS(ferry_refresh(array, &host, NULL), FERRY_ERROR_ARGUMENT, "rows[1] is NULL");
    CHECK_OK(ferry_free(array));
}

static void wrong_descriptions(void) {
    int values[4] = {0}, *blocks[] = {values};
    const int64_t far[] = {INT64_MIN};
    const ferry_host square = ferry_blocks(&blocks[0], 1, ferry_fixed(2), ferry_fixed(2));
    const struct {
        ferry_host host;
        const char *message;
    } cases[] = {
        {ferry_blocks(&blocks[0], 1, ferry_until(int, 0)), "axis 1 is a block's, so its length"},
        {ferry_crop(square, 1, 1, 1), "axis 1 is a block's, so it is cropped by"},
        {ferry_block_steps(square, 1, far), "the step of axis 1 of rows[0]"},
        {ferry_block_steps(square, 3, far), "an axis that the data does not have"},
        {ferry_block_steps(ferry_rows2(&blocks[0], 1, 2), 1, far), "is no block's axis"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ferry_array *array;
        CHECK_FAILS(ferry_upload(&array, &cases[i].host, NULL), FERRY_ERROR_ARGUMENT,
                    cases[i].message);
    }
}

static void empty_blocks_with_no_memory(void) {
    int first[] = {1, 2, 3, 4}, last[] = {5, 6}, *edges[] = {first, NULL, last};
    int counts[] = {2, 0, 1}, seen[6];
    const ferry_host hosts[] = {
        ferry_blocks(edges, 3, ferry_fixed(2), ferry_lengths(counts)),
        ferry_blocks(edges, 3, ferry_fixed(1), ferry_fixed(2), ferry_lengths(counts))};
    for (int k = 0; k < COUNT_OF(hosts); k++) {
        ferry_array *array;
        CHECK_OK(ferry_upload(&array, &hosts[k], NULL));
        test_read_device(seen, ferry_values(array), sizeof seen);
        for (int i = 0; i < 6; i++) CHECK_EQUAL(seen[i], i + 1);
        last[1] = 0;
        CHECK_OK(ferry_download(&hosts[k], array, NULL));
        CHECK_EQUAL(last[1], 6);
        CHECK_OK(ferry_free(array));
        counts[1] = 1;
        CHECK_FAILS(ferry_upload(&array, &hosts[k], NULL), FERRY_ERROR_ARGUMENT, "rows[1] is NULL");
        counts[1] = 0;
    }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (uint64_t seed = 0; seed < 300; seed++) random_album(seed, 5);
    for (uint64_t seed = 300; seed < 324; seed++) random_album(seed, 18);
    images_in_structs();
    empty_blocks_with_no_memory();
    wrong_descriptions();
    return test_finish();
}
