/* Changes of layout at the edges of the ways in which they are shared out: tiles on the host, and
 * on CUDA warps whose lanes alternate or, in short rows, do not. */
#include "fixtures.h"

typedef struct outline {
    int rows, shortest, longest;
    int empty_rows; /* in a run, in the middle */
} outline;

typedef struct matrix {
    int rows, *lengths;
    size_t size, bytes;
    char *values, **data;
} matrix;

static matrix matrix_make(outline form, size_t size) {
    uint64_t seed = size;
    matrix made = {.rows = form.rows, .size = size};
    made.lengths = calloc((size_t)form.rows, sizeof *made.lengths);
    made.data = calloc((size_t)form.rows, sizeof *made.data);
    made.values = malloc((size_t)form.rows * (size_t)form.longest * size);
    CHECK(made.lengths && made.data && made.values);
    for (int i = 0; i < form.rows; i++) {
        if (abs(2 * i - form.rows) >= form.empty_rows)
            made.lengths[i] = (int)test_between(&seed, form.shortest, form.longest);
        made.data[i] = made.values + made.bytes;
        made.bytes += (size_t)made.lengths[i] * size;
    }
    for (size_t at = 0; at < made.bytes; at++) made.values[at] = (char)test_random(&seed);
    return made;
}

static void check_stored(const matrix *expected, const ferry_array *array) {
    const size_t size = expected->size, bytes = ferry_info_of(array).value_bytes;
    char *stored = malloc(bytes);
    CHECK(stored != NULL);
    test_read_device(stored, ferry_values(array), bytes);
    for (int64_t i = 0; i < expected->rows; i++) {
        ferry_row row;
        CHECK_OK(ferry_row_of(&row, array, 1, &i));
        const size_t start = (uintptr_t)row.address - (uintptr_t)ferry_values(array);
        for (size_t j = 0; j < (size_t)expected->lengths[i]; j++)
            CHECK(memcmp(stored + start + j * (size_t)row.stride * size,
                         expected->data[i] + j * size, size) == 0);
    }
    free(stored);
}

static void check_download(const matrix *expected, const ferry_host *host, ferry_array *array) {
    memset(expected->values, 0, expected->bytes);
    CHECK_OK(ferry_download(host, array, NULL));
    check_stored(expected, array);
    CHECK_OK(ferry_free(array));
}

/* Each layout is uploaded, converted to the next one and downloaded. */
static void rearrange(outline form, size_t size, ferry_context *context) {
    const matrix made = matrix_make(form, size);
    ferry_host host = ferry_jagged(made.data, made.rows, made.lengths);
    if (form.shortest == form.longest) host = ferry_rows2(made.data, made.rows, form.longest);
    host.element = ferry_make_element(size, 1, FERRY_OPAQUE);
    host.axes[1].step_bytes = 0;
    const ferry_options layouts[] = {{.context = context, .layout = FERRY_PACKED},
                                     {.context = context, .layout = FERRY_COLUMN_MAJOR},
                                     {.context = context, .layout = FERRY_PADDED},
                                     {.context = context, .layout = FERRY_INTERLEAVED},
                                     {.context = context, .row_alignment = 64}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        ferry_array *array, *next;
        CHECK_OK(ferry_upload(&array, &host, &layouts[i]));
        check_stored(&made, array);
        CHECK_OK(ferry_convert(&next, array, &layouts[(i + 1) % COUNT_OF(layouts)]));
        check_stored(&made, next);
        CHECK_OK(ferry_free(next));
        check_download(&made, &host, array);
    }
    free(made.lengths);
    free(made.data);
    free(made.values);
}

/* A further argument, for a slow checker, runs the large forms with one size of element. */
int main(int argc, char **argv) {
    static const outline forms[] = {{701, 531, 531, 0},   {530, 128, 128, 0},   {1030, 31, 31, 0},
                                    {40001, 3, 3, 0},     {3, 70001, 70001, 0}, {400, 58, 1211, 0},
                                    {1500, 0, 1400, 800}, {9000, 1, 19, 70}};
    static const size_t sizes[] = {1, 2, 3, 4, 8, 16, 24};
    test_start(argc, argv);
    const bool is_brief = argc > 2;
    for (int threads = 1; threads <= (is_brief ? 1 : 3); threads += 2) {
        ferry_context *context = test_context(&(ferry_context_options){.threads = threads});
        for (int form = 0; form < COUNT_OF(forms); form++) {
            const bool is_large = forms[form].rows * forms[form].longest > 100000;
            const bool takes_all_sizes = threads == 1 && !(is_brief && is_large);
            for (int size = 0; size < COUNT_OF(sizes); size++)
                if (takes_all_sizes || sizes[size] == 4)
                    rearrange(forms[form], sizes[size], context);
        }
        /* Enough for a thread on CUDA to take several groups of units. */
        rearrange((outline){2500, 500, 700, 0}, 1, context);
        ferry_context_destroy(context);
    }
    return test_finish();
}
