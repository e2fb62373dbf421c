/* Seeded random host forms, length rules, layouts and conversions, through every call that moves
 * elements. `test_random <backend> <first seed> <count>` repeats or extends a run. */
#include "host_form.h"
#include "reference.h"

#include <inttypes.h>
#include <stdio.h>

typedef struct trial {
    uint64_t seed;
    ferry_element element; /* the host's */
    model data;            /* what the array should hold now */
    reference layout;
    ferry_array *array;
    char fill[2][LARGEST_ELEMENT];
} trial;

static bool is_complex(ferry_type type) {
    return type == FERRY_COMPLEX64 || type == FERRY_COMPLEX128;
}

static ferry_type random_type(uint64_t *seed, bool complex) {
    if (complex) return one_in(seed, 2) ? FERRY_COMPLEX64 : FERRY_COMPLEX128;
    const ferry_type type = (ferry_type)test_between(seed, FERRY_INT8, FERRY_FLOAT64);
    return type == FERRY_BOOL ? FERRY_FLOAT32 : type;
}

static ferry_element random_element(uint64_t *seed) {
    if (!one_in(seed, 3)) return ferry_element_of(random_type(seed, one_in(seed, 10)));
    const int64_t size =
        one_in(seed, 2) ? 1 << test_between(seed, 0, 5) : test_between(seed, 1, LARGEST_ELEMENT);
    return ferry_make_element((size_t)size, 1, FERRY_OPAQUE);
}

static ferry_options random_options(uint64_t *seed, const model *data, ferry_element element,
                                    char *fill) {
    ferry_options options = {.offsets32 = one_in(seed, 4)};
    const int last = model_last_jagged(data) ? model_last_jagged(data) : data->rank - 1;
    if (element.type && one_in(seed, 3)) options.type = random_type(seed, is_complex(element.type));
    if (model_pads_well(data) && !one_in(seed, 4)) {
        options.layout = (ferry_layout)test_between(seed, FERRY_PACKED, FERRY_PERMUTED);
        if (one_in(seed, 4)) options.width = data->longest[last] + test_between(seed, 0, 3);
    }
    if (element.type && !is_complex(element.type) && last == data->rank - 1 && one_in(seed, 6)) {
        options.layout = FERRY_FFT;
        options.type = one_in(seed, 2) ? FERRY_FLOAT32 : FERRY_FLOAT64;
    }
    if (options.type) element = ferry_element_of(options.type);
    if (options.layout == FERRY_PERMUTED) shuffle_axes(seed, options.order, data->rank);
    if (one_in(seed, 4))
        options.row_alignment = (size_t)1 << test_between(seed, 0, model_count(data) < 300 ? 9 : 4);
    if (one_in(seed, 2)) options.depth = (int)test_between(seed, 1, data->rank);
    element_from_key(fill, element, (uint32_t)test_random(seed));
    if (one_in(seed, 2))
        options.fill_element = fill;
    else if (element.type && !is_complex(element.type))
        options.fill = (double)test_between(seed, 0, 100);
    return options;
}

/* Draws the lengths of a later refresh, and gives the options exactly the room for them. */
static model plan_refresh(trial *self, ferry_options *options) {
    const model *first = &self->data;
    const reference stored = reference_make(first, self->element, options);
    const int last = model_last_jagged(first);
    int64_t limits[FERRY_MAX_RANK];
    for (int axis = 0; axis < first->rank; axis++)
        limits[axis] = stored.running_axis || !axis ? INT64_MAX : first->longest[axis];
    if (options->width && (last || first->rank == 1)) limits[last] = options->width;
    const model later = model_like(&self->seed, first, limits);
    for (int axis = 0; axis < larger(1, stored.running_axis); axis++)
        if (!axis || first->jagged[axis])
            options->row_capacity = larger(options->row_capacity, later.rows[axis + 1]);
    if (options->width && first->rank == 1) options->row_capacity = 0;
    if (stored.running_axis)
        options->capacity = larger(reference_slots(&stored, &later), later.rows[last + 1]);
    return later;
}

/* Every byte of the host's memory must end as if only the elements had been written. */
static void check_download(trial *self, const model *data, const int64_t *origin) {
    host_form form;
    host_form_make(&form, &self->seed, data, self->element);
    const size_t bytes = (size_t)(form.high - form.low);
    char *expected = memcpy(host_allocate((int64_t)bytes, 1), form.low, bytes);
    host_form_write(&form, 0x12345678);
    CHECK_OK(origin ? ferry_download_part(&form.host, self->array, origin, NULL)
                    : ferry_download(&form.host, self->array, NULL));
    CHECK(memcmp(form.low, expected, bytes) == 0);
    free(expected);
    host_form_free(&form);
}

static void try_upload(trial *self, ferry_options *options) {
    host_form form;
    host_form_make(&form, &self->seed, &self->data, self->element);
    self->layout = reference_make(&self->data, self->element, options);
    if (options->depth && !reference_allows_depth(&self->layout, options->depth)) {
        CHECK_FAILS(ferry_upload(&self->array, &form.host, options), FERRY_ERROR_UNSUPPORTED,
                    "not contiguous");
        self->layout.options.depth = options->depth = 0;
    }
    if (options->row_alignment <= 256 && one_in(&self->seed, 6)) {
        CHECK_OK(ferry_measure(&options->into_bytes, &form.host, options));
        options->into = gpu_allocate(options->into_bytes);
    }
    CHECK_OK(ferry_upload(&self->array, &form.host, options));
    if (options->into) CHECK(ferry_values(self->array) == options->into);
    if (!options->depth && reference_allows_depth(&self->layout, form.depth) &&
        (form.depth == 1 || form.depth > model_last_jagged(&self->data)))
        CHECK_EQUAL(ferry_info_of(self->array).depth, form.depth);
    host_form_free(&form);
    reference_check(&self->layout, &self->data, self->array);
}

static void try_refresh(trial *self) {
    const int depth = ferry_info_of(self->array).depth;
    const void *root = ferry_typed_pointer(self->array, self->layout.element, depth);
    host_form form;
    model_draw_keys(&self->seed, &self->data);
    host_form_make(&form, &self->seed, &self->data, self->element);
    CHECK_OK(ferry_refresh(self->array, &form.host, NULL));
    host_form_free(&form);
    CHECK(ferry_typed_pointer(self->array, self->layout.element, depth) == root);
    reference_check(&self->layout, &self->data, self->array);
}

static void transfer_pinned(ferry_status (*call)(ferry_pinned *, const ferry_options *),
                            ferry_pinned *pinned, bool is_queued) {
    const ferry_options options = {.stream = is_queued ? stream_create() : NULL};
    CHECK_OK(call(pinned, &options));
    CHECK_OK(ferry_pin_wait(pinned, &options));
    if (is_queued) stream_destroy(options.stream);
}

/* Pushes the data, spoils the host's elements, and pulls them back. */
static void push_and_pull(trial *self, const host_form *form, const int64_t *origin) {
    ferry_pinned *pinned;
    CHECK_OK(ferry_pin(&pinned,
                       &(ferry_item){.host = form->host, .array = self->array, .origin = origin}, 1,
                       NULL));
    transfer_pinned(ferry_push, pinned, !one_in(&self->seed, 4));
    const size_t bytes = (size_t)(form->high - form->low);
    char *expected = memcpy(host_allocate((int64_t)bytes, 1), form->low, bytes);
    host_form_write(form, 0x12345678);
    transfer_pinned(ferry_pull, pinned, !one_in(&self->seed, 4));
    CHECK(memcmp(form->low, expected, bytes) == 0);
    free(expected);
    CHECK_OK(ferry_unpin(pinned));
}

static void try_pinned(trial *self) {
    host_form form;
    model_draw_keys(&self->seed, &self->data);
    host_form_make(&form, &self->seed, &self->data, self->element);
    push_and_pull(self, &form, NULL);
    host_form_free(&form);
    reference_check(&self->layout, &self->data, self->array);
}

static void try_part(trial *self) {
    const model *whole = &self->data;
    int64_t first[FERRY_MAX_RANK], counts[FERRY_MAX_RANK], origin[FERRY_MAX_RANK], *ordinals;
    for (int axis = 0; axis < whole->rank; axis++) {
        const bool is_cut = !axis || (!model_last_jagged(whole) && one_in(&self->seed, 2));
        const int64_t length = whole->longest[axis];
        first[axis] = is_cut ? test_between(&self->seed, 0, length / 2) : 0;
        counts[axis] = is_cut ? test_between(&self->seed, length / 4, length - first[axis]) : -1;
        origin[axis] = whole->lower[axis] + first[axis];
    }
    model part = model_part(whole, first, counts, &ordinals);
    check_download(self, &part, origin);

    host_form form;
    model_draw_keys(&self->seed, &part);
    for (int64_t i = 0; i < model_count(&part); i++) whole->keys[ordinals[i]] = part.keys[i];
    host_form_make(&form, &self->seed, &part, self->element);
    if (one_in(&self->seed, 4))
        push_and_pull(self, &form, origin);
    else
        CHECK_OK(ferry_refresh_part(self->array, &form.host, origin, NULL));
    reference_check(&self->layout, whole, self->array);
    host_form_free(&form);
    model_free(&part);
    free(ordinals);
}

static void try_copy(trial *self) {
    const ferry_element element = self->layout.element;
    ferry_options options = random_options(&self->seed, &self->data, element, self->fill[1]);
    const bool to_host = one_in(&self->seed, 3);
    if (to_host) options = (ferry_options){.type = options.type, .depth = self->data.rank};
    reference stored = reference_make(&self->data, element, &options);
    if (!reference_allows_depth(&stored, options.depth)) stored.options.depth = options.depth = 0;
    if (to_host) options.depth = 0; /* new host rows always have every table */
    ferry_array *copy;
    CHECK_OK((to_host ? ferry_download_new : ferry_convert)(&copy, self->array, &options));
    reference_check(&stored, &self->data, copy);
    CHECK_OK(ferry_free(copy));
}

/* A failed check ends the program, so the last of these lines is the trial that failed. */
static void announce(uint64_t seed, const trial *self, const ferry_options *options) {
    fprintf(stderr, "seed %" PRIu64 ": %zu-byte %s", seed, self->element.size,
            ferry_type_name(self->element.type));
    for (int axis = 0; axis < self->data.rank; axis++)
        fprintf(stderr, "[%s%" PRId64 "]", self->data.jagged[axis] ? "<=" : "",
                self->data.longest[axis]);
    fprintf(stderr, ", layout %d, width %" PRId64 ", alignment %zu, depth %d, type %d\n",
            (int)options->layout, options->width, options->row_alignment, options->depth,
            (int)options->type);
}

static void run_trial(uint64_t seed, ferry_context *context, int64_t bytes) {
    trial self = {.seed = seed};
    self.element = random_element(&self.seed);
    self.data = model_random(&self.seed, bytes / larger(4, (int64_t)self.element.size) + 1);
    ferry_options options = random_options(&self.seed, &self.data, self.element, self.fill[0]);
    options.context = context;
    /* One row_capacity serves every axis, which for many large ones is a great deal of room. */
    const bool reshapes = one_in(&self.seed, 2) && (self.data.rank <= 3 || bytes <= 4096);
    model later = reshapes ? plan_refresh(&self, &options) : (model){0};

    announce(seed, &self, &options);
    try_upload(&self, &options);
    check_download(&self, &self.data, NULL);
    if (reshapes) {
        model_free(&self.data);
        self.data = later;
    }
    try_refresh(&self);
    if (one_in(&self.seed, 2)) try_pinned(&self);
    try_part(&self);
    try_copy(&self);

    CHECK_OK(ferry_free(self.array));
    if (options.into) gpu_free(options.into);
    model_free(&self.data);
}

/* Tiny arrays are for the corners. Larger ones leave the one-copy path, have their index built on
 * the device, lap the small rings, and at last are narrowed. */
static int64_t bytes_for(uint64_t seed) {
    if (seed % 400 == 0) return 5 << 19;
    return seed % 53 == 0 ? 400 << 10 : seed % 13 == 0 ? 80 << 10 : 4 << seed % 11;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    const uint64_t count = argc > 3 ? strtoull(argv[3], NULL, 10) : 790;
    ferry_context *contexts[] = {
        test_context(&(ferry_context_options){.threads = 1, .ring_bytes = 64 << 10}),
        test_context(&(ferry_context_options){.threads = 8}),
        test_context(&(ferry_context_options){.threads = 3, .ring_bytes = 128 << 10})};
    for (uint64_t seed = first; seed < first + count; seed++) {
        run_trial(seed, contexts[seed % 3], bytes_for(seed));
    }
    for (int i = 0; i < COUNT_OF(contexts); i++) {
        CHECK_EQUAL(ferry_counters_of(contexts[i]).device_bytes, 0);
        ferry_context_destroy(contexts[i]);
    }
    return test_finish();
}
