/* FFTW has one planner a process. Contexts and the program itself all plan at once here, from
 * before Ferry's first transform. */
#include "check.h"

#include <complex.h>
#include <ferry/fft.h>
#include <fftw3.h>
#include <pthread.h>
#include <stdatomic.h>

enum { CONTEXTS = 2, LONGEST = 400 };

static atomic_bool has_started, is_over;

/* The transform of a constant is its sum, and then zeros. */
static void check_bins(const double complex *bins, int count, int sum) {
    for (int i = 0; i < count; i++) CHECK(cabs(bins[i] - (i ? 0 : sum)) < 1e-9);
}

static void *plan_in_program(void *unused) {
    fftw_complex *values = fftw_alloc_complex(LONGEST);
    for (int round = 0; !is_over; round++) {
        const int length = 1 + round * 37 % LONGEST;
        fftw_plan plan = fftw_plan_dft_1d(length, values, values, FFTW_FORWARD, FFTW_ESTIMATE);
        has_started = true;
        for (int i = 0; i < length; i++) values[i] = 1;
        fftw_execute(plan);
        fftw_destroy_plan(plan);
        check_bins(values, length, length);
    }
    fftw_free(values);
    return unused;
}

static void *plan_in_context(void *number) {
    ferry_context *context = test_context(&(ferry_context_options){.threads = 1});
    for (int length = 1 + (int)(intptr_t)number; length < LONGEST; length += CONTEXTS) {
        const ferry_host shape = ferry_dense1((double *)NULL, length);
        ferry_array *ones, *bins;
        CHECK_OK(ferry_create(&ones, &shape, &(ferry_options){.context = context, .fill = 1}));
        CHECK_OK(ferry_fft(&bins, ones, 1, FERRY_FORWARD, NULL));
        check_bins(ferry_values(bins), length / 2 + 1, length);
        CHECK_OK(ferry_free(ones));
        CHECK_OK(ferry_free(bins));
        if (length % 16 < CONTEXTS) CHECK_OK(ferry_trim(context));
    }
    ferry_context_destroy(context);
    return NULL;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    /* This keeps whichever threads library comes first among those that the linker is given. */
    CHECK(fftw_init_threads());
    pthread_t program, contexts[CONTEXTS];
    CHECK_EQUAL(pthread_create(&program, NULL, plan_in_program, NULL), 0);
    while (!has_started) sched_yield();
    for (intptr_t i = 0; i < CONTEXTS; i++)
        CHECK_EQUAL(pthread_create(&contexts[i], NULL, plan_in_context, (void *)i), 0);
    for (int i = 0; i < CONTEXTS; i++) pthread_join(contexts[i], NULL);
    is_over = true;
    pthread_join(program, NULL);
    return test_finish();
}
