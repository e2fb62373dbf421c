/* Turns bytes into descriptions. A valid one must make the round trip in any layout, a spoiled one
 * must be refused before anything is written, and wild numbers must never overflow. */
#include "context/context.h"
#include "late_backend.h"
#include "specimen.h"

enum { MOST_DEVICE_BYTES = 4 * MIB, MOST_CHECKED = 500 };

static void *allocate(size_t bytes, void *user) {
    (void)user;
    return bytes <= MOST_DEVICE_BYTES ? late_allocate(bytes, false) : NULL;
}

static void release(void *memory, size_t bytes, void *user) {
    (void)bytes, (void)user;
    late_free(memory);
}

static ferry_context *choose_context(fuzz_input *input) {
    static ferry_context *contexts[2];
    const ferry_context_options options = {.threads = 1,
                                           .ring_bytes = (size_t)64 * KIB,
                                           .memory = FERRY_MEMORY_CUSTOM,
                                           .allocate = allocate,
                                           .release = release};
    const int choice = fuzz_pick(input, 2);
    if (!contexts[choice])
        EXPECT(
            !context_create_on(&contexts[choice], choice ? &late_backend : &cpu_backend, &options));
    return contexts[choice];
}

static void choose_options(ferry_options *options, fuzz_input *input) {
    static const ferry_type types[] = {FERRY_OPAQUE, FERRY_INT8, FERRY_UINT64, FERRY_FLOAT32};
    options->layout = (ferry_layout)fuzz_pick(input, FERRY_FFT + 2);
    for (int i = 0; options->layout == FERRY_PERMUTED && i < FERRY_MAX_RANK; i++)
        options->order[i] = fuzz_pick(input, FERRY_MAX_RANK + 1);
    options->type = types[fuzz_pick(input, 4)];
    options->width = fuzz_wild(input);
    options->row_alignment = (size_t)fuzz_wild(input) * 8;
    options->depth = (int)fuzz_wild(input);
    options->capacity = fuzz_wild(input);
    options->row_capacity = fuzz_wild(input);
    options->offsets32 = fuzz_pick(input, 2);
}

static const char *through_tables(const ferry_array *array, const int64_t *subscripts) {
    const ferry_info info = ferry_info_of(array);
    const char *row = ferry_typed_pointer(array, info.element, info.rank);
    for (int axis = 0; axis < info.rank - 1; axis++)
        row = LOAD_AS(const char *, address_plus(row, subscripts[axis] * (int64_t)sizeof row));
    return address_plus(row, subscripts[info.rank - 1] * (int64_t)info.element.size);
}

static void expect_contents(const ferry_array *array, const specimen *data) {
    const ferry_info info = ferry_info_of(array);
    EXPECT(info.count == data->count && info.rank == data->host.rank);
    for (int64_t e = 0; e < data->count; e += 1 + data->count / MOST_CHECKED) {
        int64_t subscripts[FERRY_MAX_RANK];
        char expected[64];
        specimen_subscripts(data, subscripts, e);
        specimen_value(expected, info.element, e);
        const char *element = ferry_address_at(ferry_shape_of(array), info.rank, subscripts);
        EXPECT(memcmp(element, expected, info.element.size) == 0);
        if (info.depth == info.rank) EXPECT(through_tables(array, subscripts) == element);
    }
}

static void erase_elements(const specimen *data) {
    for (int64_t e = 0; e < data->count; e++)
        memset(data->elements[e], 0x7f, data->host.element.size);
}

static void expect_round_trip(ferry_array *array, const specimen *data) {
    const uint64_t whole = specimen_hash(data);
    expect_contents(array, data);
    EXPECT(!ferry_refresh(array, &data->host, NULL));
    erase_elements(data);
    EXPECT(!ferry_download(&data->host, array, NULL));
    EXPECT(specimen_hash(data) == whole);
    ferry_array *packed;
    EXPECT(!ferry_convert(&packed, array, NULL));
    expect_contents(packed, data);
    EXPECT(!ferry_free(packed));
}

/* Makes one thing wrong, in the description or in the data. */
static ferry_host spoil(const specimen *data, fuzz_input *input) {
    ferry_host host = data->host;
    ferry_axis *axis = &host.axes[fuzz_pick(input, host.rank)];
    while (!data->axes[axis - host.axes].rows) axis--;
    const int64_t beyond = (int64_t)((uint64_t)1 << (49 + fuzz_pick(input, 15)));
    switch (fuzz_pick(input, 12)) {
    case 0: host.rank = FERRY_MAX_RANK + 1; break;
    case 1: host.element.alignment = 6; break;
    case 2: host.axes[host.rank - 1].indirect = 1; break;
    case 3: axis->length.kind = (ferry_length_kind)(FERRY_LENGTH_CALLBACK + 1); break;
    case 4: axis->length = ferry_fixed(beyond); break;
    case 5: axis->step_bytes = beyond; break;
    case 6: axis->lower = beyond; break;
    case 7: axis->skip = -1; break;
    case 8: axis->reserved[0] = 1; break;
    case 9: host.axes[0].length = ferry_scaled(host.axes[0].length, 1, -1000000); break;
    default:
        if (data->row_pointer)
            STORE_AS(char *, data->row_pointer, NULL);
        else
            host.reserved[0] = 1;
    }
    return host;
}

static void expect_refusal(ferry_array *array, const specimen *data, fuzz_input *input) {
    const ferry_host spoiled = spoil(data, input);
    erase_elements(data);
    const uint64_t before = specimen_hash(data);
    ferry_array *made;
    EXPECT(
        ferry_upload(&made, &spoiled, &(ferry_options){.context = ferry_info_of(array).context}));
    EXPECT(!made && ferry_refresh(array, &spoiled, NULL) && ferry_download(&spoiled, array, NULL));
    EXPECT(specimen_hash(data) == before);
    expect_contents(array, data);
}

static void try_specimen(ferry_options options, fuzz_input *input) {
    const bool has_options = fuzz_pick(input, 2);
    if (has_options) choose_options(&options, input);
    specimen data;
    specimen_make(&data, input);
    ferry_array *array;
    if (ferry_upload(&array, &data.host, &options)) {
        EXPECT(has_options && !array && *ferry_last_error());
    } else {
        expect_round_trip(array, &data);
        expect_refusal(array, &data, input);
        EXPECT(!ferry_free(array));
    }
    specimen_free(&data);
}

/* Any numbers, but no pointer: nothing of such a description may be read. */
static void try_wild_shape(ferry_options options, fuzz_input *input) {
    if (fuzz_pick(input, 2)) choose_options(&options, input);
    ferry_host host = {.rank = fuzz_pick(input, FERRY_MAX_RANK + 2)};
    host.element.type = (ferry_type)fuzz_pick(input, FERRY_COMPLEX128 + 2);
    if (!host.element.type) host.element.size = (size_t)fuzz_wild(input);
    host.element.alignment = host.element.type ? 0 : (size_t)fuzz_wild(input);
    for (ferry_axis *axis = host.axes; axis < host.axes + min64(host.rank, FERRY_MAX_RANK);
         axis++) {
        axis->length = ferry_fixed(fuzz_wild(input));
        axis->indirect = fuzz_pick(input, 4) == 1;
        if (fuzz_pick(input, 2)) continue;
        int64_t *numbers[] = {&axis->step_bytes,   &axis->lower,       &axis->skip,
                              &axis->length.times, &axis->length.plus, &axis->length.longest};
        for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
            *numbers[i] = fuzz_wild(input);
        axis->offset_bytes = (size_t)fuzz_wild(input);
        axis->length.head_bytes = (size_t)fuzz_wild(input);
        axis->length.kind = (ferry_length_kind)max64(0, fuzz_pick(input, 32) - 23);
        axis->length.type = FERRY_INT16;
    }
    size_t bytes;
    ferry_array *array, *copy;
    const ferry_status measured = ferry_measure(&bytes, &host, &options);
    if (ferry_create(&array, &host, &options)) return;
    EXPECT(!measured && ferry_info_of(array).value_bytes == bytes);
    if (!ferry_convert(&copy, array, NULL)) EXPECT(!ferry_free(copy));
    if (ferry_info_of(array).count) EXPECT(ferry_download(&host, array, NULL));
    EXPECT(!ferry_free(array));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    fuzz_input input = {bytes, bytes + count};
    const ferry_options options = {.context = choose_context(&input)};
    if (fuzz_pick(&input, 3) == 2)
        try_wild_shape(options, &input);
    else
        try_specimen(options, &input);
    EXPECT(ferry_counters_of(options.context).device_bytes == 0);
    return 0;
}
