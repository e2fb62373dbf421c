/* Kept plans and remembered lengths, through repeats, threads, trimming, shutdown and fork. */
#include "samples.h"
#include "tuning/fft.h"

#include <complex.h>
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static void check_forward(int64_t rows, int64_t length, const ferry_options *options) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){rows, length}, NULL);
    samples expected = samples_transform(&data, 2, false);
    ferry_array *input = samples_upload(&data, options), *spectrum;
    CHECK_OK(ferry_fft(&spectrum, input, 2, FERRY_FORWARD, NULL));
    CHECK(ferry_info_of(spectrum).context == ferry_info_of(input).context);
    CHECK_NEAR(spectrum, &expected);
    CHECK_OK(ferry_fft_into(input, spectrum, 2, FERRY_INVERSE, NULL));
    CHECK_NEAR(input, &data);
    CHECK_OK(ferry_free(input));
    CHECK_OK(ferry_free(spectrum));
    samples_free(&data);
    samples_free(&expected);
}

static ferry_status spectrum_in_three_calls(float complex **bins, float **rows, int n, int m) {
    /* [three_calls] */
    ferry_host signal = ferry_rows2(rows, n, m);         /* float **rows */
    ferry_host result = ferry_rows2(bins, n, m / 2 + 1); /* float complex **bins */
    ferry_array *matrix = NULL, *spectrum = NULL;
    ferry_status status = ferry_upload(&matrix, &signal, NULL);
    if (!status) status = ferry_fft(&spectrum, matrix, 2, FERRY_FORWARD, NULL);
    if (!status) status = ferry_download(&result, spectrum, NULL);
    ferry_free(matrix);
    ferry_free(spectrum);
    /* [/three_calls] */
    return status;
}

static ferry_status there_and_back(ferry_array *field, int steps) {
    /* [repeat] */
    ferry_array *spectrum; /* `field` was uploaded with options.layout = FERRY_FFT */
    ferry_status status = ferry_fft(&spectrum, field, 1, FERRY_IN_PLACE, NULL);
    for (int step = 0; step < steps && !status; step++) {
        status = ferry_fft_into(field, spectrum, 1, FERRY_INVERSE, NULL);
        /* ... a kernel on `field` ... */
        if (!status) status = ferry_fft_into(spectrum, field, 1, FERRY_FORWARD, NULL);
    }
    /* [/repeat] */
    if (!status) status = ferry_fft_into(field, spectrum, 1, FERRY_INVERSE, NULL);
    ferry_free(spectrum);
    return status;
}

static void as_documented(void) {
    float first[] = {1, 2}, second[] = {3, 5}, *rows[] = {first, second};
    float complex top[2], bottom[2], *bins[] = {top, bottom};
    CHECK_OK(spectrum_in_three_calls(bins, rows, 2, 2));
    CHECK(top[0] == 11 && top[1] == -3 && bottom[0] == -5 && bottom[1] == 1);

    samples data = samples_make(FERRY_FLOAT64, 2, (const int64_t[]){3, 0}, (int64_t[]){4, 5, 8});
    ferry_array *field = samples_upload(&data, &(ferry_options){.layout = FERRY_FFT});
    const int64_t before = ferry_counters_of(NULL).allocations;
    CHECK_OK(there_and_back(field, 3));
    CHECK_EQUAL(ferry_counters_of(NULL).allocations - before, 1); /* the spectrum's offsets */
    CHECK_NEAR(field, &data);
    CHECK_OK(ferry_free(field));
    samples_free(&data);
}

/* The result is subscripted as the input is. */
static void tables_and_bounds(void) {
    float storage[2][5] = {{0}}, *rows[] = {storage[0], storage[1]};
    const ferry_host host = ferry_based(ferry_rows2(&rows[0], 2, 4), 1, 1);
    ferry_array *input, *spectrum;
    CHECK_OK(ferry_upload(&input, &host, NULL));
    CHECK_OK(ferry_fft(&spectrum, input, 1, FERRY_FORWARD, NULL));
    CHECK(ferry_pointer(spectrum, float complex, 2) != NULL);
    CHECK_EQUAL(ferry_shape_of(spectrum).axes[1].lower, 1);
    CHECK_OK(ferry_free(input));
    CHECK_OK(ferry_free(spectrum));
}

/* A spectrum remembers the last transform that wrote it. */
static void origin_follows_contents(void) {
    samples even = samples_make(FERRY_FLOAT32, 1, (const int64_t[]){4}, NULL);
    samples odd = samples_make(FERRY_FLOAT32, 1, (const int64_t[]){5}, NULL);
    samples bins = samples_make(FERRY_COMPLEX64, 1, (const int64_t[]){3}, NULL);
    ferry_array *spectrum = samples_create(&bins, NULL), *back;
    const samples *inputs[] = {&even, &odd, &bins, &even};
    for (int i = 0; i < 4; i++) {
        ferry_array *input = samples_upload(inputs[i], NULL);
        CHECK_OK(ferry_fft_into(spectrum, input, 1, FERRY_FORWARD, NULL));
        CHECK_OK(ferry_free(input));
        CHECK_OK(ferry_fft(&back, spectrum, 1, FERRY_INVERSE, NULL));
        CHECK_NEAR(back, inputs[i]);
        CHECK_OK(ferry_free(back));
    }
    CHECK_OK(ferry_free(spectrum));
    samples_free(&even);
    samples_free(&odd);
    samples_free(&bins);
}

static void plans_are_kept_until_trimmed(void) {
    samples data = samples_make(FERRY_FLOAT32, 1, (const int64_t[]){1}, NULL);
    ferry_array *witness = samples_upload(&data, NULL);
    for (int round = 0; round < 2; round++) {
        CHECK_OK(ferry_trim(NULL));
        CHECK_EQUAL(kept_plans(witness), 0);
        for (int repeat = 0; repeat < 3; repeat++) check_forward(4, 5, NULL);
        CHECK_EQUAL(kept_plans(witness), 2);
    }
    /* Each pitch needs a plan of its own. cuFFT would take too long over so many. */
    for (int pitch = 3; !test_backend_is("cuda") && pitch < PLAN_SETS * PLAN_WAYS; pitch++)
        check_forward(2, 2, &(ferry_options){.width = pitch});
    CHECK(test_backend_is("cuda") || kept_plans(witness) > PLAN_SETS * PLAN_WAYS * 9 / 10);
    CHECK(kept_plans(witness) <= (int64_t)PLAN_SETS * PLAN_WAYS);
    CHECK_OK(ferry_free(witness));
    samples_free(&data);
}

static void *transform_often(void *number) {
    for (int i = 0; i < 20; i++) {
        check_forward(4, 4 + (i + (intptr_t)number) % 3, NULL);
        if (!number && i % 5 == 0) CHECK_OK(ferry_trim(NULL));
    }
    return NULL;
}

static void from_many_threads(void) {
    pthread_t threads[6];
    for (intptr_t i = 0; i < 6; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, transform_often, (void *)i), 0);
    for (int i = 0; i < 6; i++) pthread_join(threads[i], NULL);
}

/* Sizes for which FFTW puts buffers on the stack, and jagged rows, which take the most steps. */
static void *transform_sizes(void *unused) {
    const int64_t lengths[] = {6410, 0, 173, 4096, 173};
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){5, 0}, lengths);
    const ferry_options columns = {.layout = FERRY_COLUMN_MAJOR};
    ferry_array *input = samples_upload(&data, NULL), *spectrum, *back;
    CHECK_OK(ferry_fft(&spectrum, input, 1, FERRY_FORWARD, &columns));
    CHECK_OK(ferry_fft(&back, spectrum, 1, FERRY_INVERSE, NULL));
    CHECK_NEAR(back, &data);
    CHECK_OK(ferry_free(input));
    CHECK_OK(ferry_free(spectrum));
    CHECK_OK(ferry_free(back));
    samples_free(&data);
    check_forward(45, 216, NULL);
    return unused;
}

static void on_small_stack(void) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__x86_64__)
    enum { STACK_BYTES = 1 << 20 }; /* threads here need more */
#else
    enum { STACK_BYTES = 64 << 10 };
#endif
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    CHECK_EQUAL(pthread_attr_setstacksize(&small, STACK_BYTES), 0);
    CHECK_EQUAL(pthread_attr_setguardsize(&small, 1 << 20), 0);
    CHECK_EQUAL(pthread_create(&thread, &small, transform_sizes, NULL), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&small);
}

static void across_shutdown_and_fork(void) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){4, 5}, NULL);
    ferry_array *input = samples_upload(&data, NULL), *spectrum;
    CHECK_OK(ferry_fft(&spectrum, input, 2, FERRY_FORWARD, NULL));
    ferry_shutdown();
    check_forward(4, 5, NULL);
    const pid_t child = fork();
    if (!child) {
        CHECK_FAILS(ferry_fft_into(input, spectrum, 2, FERRY_INVERSE, NULL), FERRY_ERROR_FORKED,
                    "forked");
        _exit(0);
    }
    int outcome;
    CHECK(waitpid(child, &outcome, 0) == child && outcome == 0);
    CHECK_OK(ferry_fft_into(input, spectrum, 2, FERRY_INVERSE, NULL));
    CHECK_NEAR(input, &data);
    CHECK_OK(ferry_free(input));
    CHECK_OK(ferry_free(spectrum));
    samples_free(&data);
}

int main(int argc, char **argv) {
    samples_start(argc, argv);
    as_documented();
    tables_and_bounds();
    origin_follows_contents();
    plans_are_kept_until_trimmed();
    from_many_threads();
    on_small_stack();
    ferry_context *context = test_context(&(ferry_context_options){.threads = 2});
    check_forward(4, 5, &(ferry_options){.context = context});
    ferry_context_destroy(context);
    across_shutdown_and_fork();
    return test_finish();
}
