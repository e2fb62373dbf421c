/* Every way to get an array, or to change one. */
#include "chains.h"

#include "extend.h"
#include <ferry/interop.h>
#include <ferry/ops.h>
#include <ferry/pack.h>

static void replace(chain *self, ferry_array *next) {
    CHECK_OK(ferry_free_on(self->array, self->stream));
    self->array = next;
}

static ferry_options choose_options(chain *self) {
    ferry_options options = choose_layout(self, &self->data);
    options.type = choose_type(self);
    return options;
}

static ferry_type type_of(const ferry_array *array) {
    return ferry_info_of(array).element.type;
}

static void free_owner(void *owner) {
    CHECK_OK(ferry_free(owner));
}

/* Wraps the values of a flat array; a rectangle also backwards, with gaps, or in Fortran order. */
static void wrap(chain *self) {
    const expected *data = &self->data;
    ferry_host memory = describe(data);
    bool is_rectangle = true;
    for (int axis = 0; axis < data->rank; axis++) is_rectangle &= !data->is_jagged[axis];
    int64_t reach = is_rectangle ? pick(self, 1, 2) : count_of(data), first = 0;
    const bool is_fortran = one_in(self, 2);
    for (int place = 0; is_rectangle && place < data->rank; place++) {
        const int axis = is_fortran ? place : data->rank - 1 - place;
        const int64_t length = data->fixed_length[axis] ? data->fixed_length[axis] : 1;
        const bool is_backwards = one_in(self, 4);
        memory.axes[axis].step_bytes = (is_backwards ? -reach : reach) * (int64_t)sizeof(double);
        if (is_backwards) first += reach * (length - 1);
        reach = reach * length + pick(self, 0, 1);
    }
    ferry_array *owner;
    const ferry_host block = ferry_dense1((double *)NULL, reach), host = describe(data);
    CHECK_OK(ferry_create(&owner, &block, NULL));
    memory.root = (double *)ferry_values(owner) + first;
    /* Wrapped offsets must stay as they are, and the chain's do not. */
    static int32_t offsets[MOST_AXES][MOST_ENTRIES + 1];
    for (int axis = 1; axis < data->rank; axis++) {
        for (int64_t row = 0; row <= entries_in(data, axis - 1); row++)
            offsets[axis][row] = (int32_t)data->offsets[axis][row];
        if (data->is_jagged[axis]) memory.axes[axis].length = ferry_offset_array(&offsets[axis][0]);
    }
    CHECK_OK(ferry_wrap(&self->array, &memory, NULL));
    ferry_on_free(self->array, free_owner, owner);
    CHECK_OK(ferry_refresh(self->array, &host, NULL));
}

void make_first(chain *self) {
    choose_shape(self, &self->data);
    const ferry_host host = describe(&self->data);
    const ferry_options options = choose_options(self);
    if (one_in(self, 4))
        wrap(self);
    else
        CHECK_OK(ferry_upload(&self->array, &host, &options));
}

static void convert(chain *self) {
    const ferry_options options = choose_options(self);
    ferry_array *next;
    CHECK_OK(ferry_convert(&next, self->array, &options));
    replace(self, next);
}

/* A refusal changes nothing. */
static void refresh(chain *self) {
    static expected next;
    next = self->data;
    choose_lengths(self, &next);
    const ferry_host host = describe(&next);
    const ferry_options options = in_stream(self, type_of(self->array));
    const ferry_status status = ferry_refresh(self->array, &host, &options);
    if (status == FERRY_ERROR_CAPACITY || status == FERRY_ERROR_SHAPE) return;
    CHECK_OK(status);
    self->data = next;
}

static void refresh_rows(chain *self) {
    static expected part;
    expected *data = &self->data;
    int64_t first = pick(self, 0, entries_in(data, 0)), origin[MOST_AXES];
    take_rows(&part, data, first, pick(self, 0, entries_in(data, 0) - first));
    choose_values(self, &part);
    memcpy(origin, data->lower, sizeof origin);
    origin[0] += first;
    const ferry_host host = describe(&part);
    const ferry_options options = in_stream(self, type_of(self->array));
    CHECK_OK(ferry_refresh_part(self->array, &host, origin, &options));
    for (int axis = 1; axis < data->rank; axis++) first = data->offsets[axis][first];
    memcpy(&data->values[first], part.values, (size_t)count_of(&part) * sizeof(double));
}

/* Adds an array of the first few axes into a third layout, and takes it away again in place. */
static void add_and_subtract(chain *self) {
    static expected other, sum;
    other = sum = self->data;
    other.rank = (int)pick(self, 1, sum.rank);
    choose_values(self, &other);
    for (int64_t entry = 0; entry < count_of(&other); entry++) {
        int64_t first = entry, end = entry + 1;
        for (int axis = other.rank; axis < sum.rank; axis++) {
            first = sum.offsets[axis][first];
            end = sum.offsets[axis][end];
        }
        while (first < end) sum.values[first++] += other.values[entry];
    }
    const ferry_host host = describe(&other);
    ferry_options options = choose_layout(self, &other);
    options.type = type_of(self->array);
    ferry_array *b, *next;
    CHECK_OK(ferry_upload(&b, &host, &options));
    options = choose_layout(self, &sum);
    CHECK_OK(ferry_create_like(&next, self->array, &options));
    options = in_stream(self, FERRY_OPAQUE);
    CHECK_OK(ferry_add(next, self->array, b, &options));
    check_download(self, next, &sum);
    CHECK_OK(ferry_fill(self->array, 1, &options));
    CHECK_OK(ferry_subtract(self->array, next, b, &options));
    CHECK_OK(ferry_free(b));
    CHECK_OK(ferry_free(next));
}

static void count_up(chain *self) {
    if (count_of(&self->data) > MOST_VALUE) return;
    const ferry_options options = in_stream(self, FERRY_OPAQUE);
    CHECK_OK(ferry_fill_counting(self->array, 0, 1, &options));
    for (int64_t i = 0; i < count_of(&self->data); i++) self->data.values[i] = (double)i;
}

/* The maxima of unsigned bytes are 0 for empty rows, and so are small numbers again. */
static void reduce(chain *self) {
    expected *data = &self->data;
    if (data->rank == 1 || type_of(self->array) != FERRY_UINT8) return;
    const int last = --data->rank;
    for (int64_t row = 0; row < count_of(data); row++) {
        static double maxima[MOST_ENTRIES];
        maxima[row] = 0;
        for (int64_t i = data->offsets[last][row]; i < data->offsets[last][row + 1]; i++)
            if (data->values[i] > maxima[row]) maxima[row] = data->values[i];
        if (row + 1 == count_of(data)) memcpy(data->values, maxima, sizeof maxima);
    }
    const ferry_options options = choose_options(self);
    ferry_array *next;
    CHECK_OK(ferry_reduce_rows(&next, self->array, FERRY_MAXIMUM, &options));
    replace(self, next);
}

/* As MPI does it: the shapes of two ranges of rows, then the bytes. */
static void pack_and_unpack(chain *self) {
    static char shapes[16 * 1024], bytes[MOST_ENTRIES * sizeof(double)];
    const ferry_options reading = in_stream(self, FERRY_OPAQUE), options = choose_options(self);
    const int64_t rows = entries_in(&self->data, 0), cut = pick(self, 0, rows);
    ferry_packer *from, *to;
    ferry_array *next;
    CHECK_OK(ferry_packer_of_array(&from, self->array, NULL, &reading));
    CHECK_EQUAL(ferry_packer_rows(from), rows);
    CHECK_EQUAL(ferry_packer_element(from).type, type_of(self->array));
    int64_t shape_bytes = ferry_pack_shape(shapes, from, 0, cut);
    shape_bytes += ferry_pack_shape(shapes + shape_bytes, from, cut, rows - cut);
    CHECK_OK(ferry_packer_of_shapes(&to, &next, shapes, shape_bytes, &options));
    CHECK_OK(ferry_pack(bytes, from, 0, ferry_packer_offset(from, rows)));
    const int64_t middle = ferry_packer_offset(from, cut);
    CHECK_OK(ferry_unpack(to, bytes + middle, middle, ferry_packer_offset(from, rows) - middle));
    CHECK_OK(ferry_unpack(to, bytes, 0, middle));
    ferry_packer_close(from);
    ferry_packer_close(to);
    replace(self, next);
}

/* A rectangle comes back from DLPack with its strides, but starts at 0. */
static void export_and_import(chain *self) {
    for (int axis = 0; axis < self->data.rank; axis++)
        if (self->data.is_jagged[axis]) return;
    ferry_options options = in_stream(self, FERRY_OPAQUE);
    options.context = ferry_info_of(self->array).context;
    DLManagedTensorVersioned *tensor;
    ferry_array *next;
    CHECK_OK(ferry_to_dlpack(&tensor, self->array, &options));
    CHECK_OK(ferry_from_dlpack(&next, tensor, NULL, &options));
    replace(self, next);
    memset(self->data.lower, 0, sizeof self->data.lower);
}

void make_next(chain *self) {
    static void (*const steps[])(chain *) = {convert,          refresh,         refresh,
                                             refresh_rows,     reduce,          count_up,
                                             add_and_subtract, pack_and_unpack, export_and_import};
    steps[pick(self, 0, sizeof steps / sizeof *steps - 1)](self);
}
