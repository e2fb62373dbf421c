/* Transforms on the CPU. A plan is for one transform, and the context's threads share a batch. */
#include "backend/kernel.h"
#include "fft/library.h"
#include "tuning/fft.h"

#include <fftw3.h>
#include <inttypes.h>

enum { SIMD_ALIGNMENT = 16, STACK_BYTES = 8 * MIB };

/* FFTW has each call once for floats and once for doubles. */
#define FFTW(key, call, ...)                                                                       \
    ((key)->is_double ? fftw_##call(__VA_ARGS__) : fftwf_##call(__VA_ARGS__))
#define FFTW_PLAN(key, call, ...)                                                                  \
    ((key)->is_double ? (intptr_t)fftw_##call(__VA_ARGS__) : (intptr_t)fftwf_##call(__VA_ARGS__))

static int64_t step_bytes(const plan_key *key, int64_t pitch, fft_kind where_real) {
    return key_distance(key, pitch) * (key->is_double ? 8 : 4) * (key->kind == where_real ? 1 : 2);
}

/* Nonzero if some transform of the batch is not aligned for FFTW's vector code. */
static int64_t is_unaligned(const fft_batch *batch) {
    const plan_key *key = &batch->key;
    const int64_t steps = step_bytes(key, key->to_pitch, REAL_INVERSE) |
                          step_bytes(key, key->from_pitch, REAL_FORWARD);
    const uintptr_t bits =
        (uintptr_t)batch->to | (uintptr_t)batch->from | (batch->count > 1 ? (uintptr_t)steps : 0);
    return bits % SIMD_ALIGNMENT != 0;
}

static int64_t largest_prime_factor(int64_t number) {
    for (int64_t factor = 2; factor * factor <= number; factor++)
        while (number % factor == 0 && number > factor) number /= factor;
    return number;
}

/* A bound on FFTW 3.3's own memory, to plan or to run: tables and buffers of about an axis each,
 * and several times that for a prime, which it turns into a longer convolution. */
static int64_t own_bytes(const plan_key *key) {
    int64_t numbers = 0;
    for (int axis = 0; axis < key->dimensions; axis++)
        numbers += key->sizes[axis] * 3 / 2 + 4 * largest_prime_factor(key->sizes[axis]);
    return numbers * (key->is_double ? 16 : 8) + (int64_t)2 * MIB;
}

/* FFTW ends the process when an allocation of its own fails, but fftw_malloc only returns NULL. */
static ferry_status check_room(int64_t bytes) {
    void *room = fftw_malloc((size_t)bytes);
    if (!room) return FAIL_HOST_MEMORY("FFTW's tables and buffers");
    fftw_free(room);
    return FERRY_OK;
}

/* FFTW has these for its own threads library, and leaves them out of its header. */
void fftw_set_planner_hooks(void (*before)(void), void (*after)(void));
void fftwf_set_planner_hooks(void (*before)(void), void (*after)(void));

static pthread_mutex_t planner_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_planner(void) {
    pthread_mutex_lock(&planner_lock);
}

static void unlock_planner(void) {
    pthread_mutex_unlock(&planner_lock);
}

/* All contexts and the program itself share FFTW's one planner, so it must be locked from before
 * any of them plans. fftw_make_planner_thread_safe replaces our lock by FFTW's own, which a later
 * call by the program then leaves alone. But it does nothing if the program links libfftw3_omp, and
 * then our lock stays. */
__attribute__((constructor)) static void guard_planner(void) {
    fftw_set_planner_hooks(lock_planner, unlock_planner);
    fftwf_set_planner_hooks(lock_planner, unlock_planner);
    fftw_make_planner_thread_safe();
    fftwf_make_planner_thread_safe();
}

static int cores;

static void count_cores(void) {
    cores = ferry_core_count();
}

static ferry_status plan(fft_plan *made, const plan_key *key) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    *made = (fft_plan){.own_bytes = own_bytes(key)};
    TRY(check_room(made->own_bytes));
    pthread_once(&once, count_cores);
    const int rank = key->dimensions;
    fftw_iodim64 axes[3] = {0};
    for (int axis = rank - 1; axis >= 0; axis--) {
        axes[axis] = (fftw_iodim64){key->sizes[axis], 1, 1};
        if (axis == rank - 1) continue;
        const fftw_iodim64 inner = axes[axis + 1];
        axes[axis].is = axis == rank - 2 ? key->from_pitch : inner.is * inner.n;
        axes[axis].os = axis == rank - 2 ? key->to_pitch : inner.os * inner.n;
    }
    /* An estimating planner looks at the addresses alone. */
    static _Alignas(SIMD_ALIGNMENT) char samples[2][SIMD_ALIGNMENT];
    void *from = samples[0], *to = samples[!key->is_in_place];
    const unsigned flags = FFTW_ESTIMATE | (key->variant ? FFTW_UNALIGNED : 0);
    const int sign = key->kind == COMPLEX_FORWARD ? FFTW_FORWARD : FFTW_BACKWARD;
    if (key->kind == REAL_FORWARD)
        made->handle = FFTW_PLAN(key, plan_guru64_dft_r2c, rank, axes, 0, NULL, from, to, flags);
    else if (key->kind == REAL_INVERSE)
        made->handle = FFTW_PLAN(key, plan_guru64_dft_c2r, rank, axes, 0, NULL, from, to, flags);
    else
        made->handle = FFTW_PLAN(key, plan_guru64_dft, rank, axes, 0, NULL, from, to, sign, flags);
    if (made->handle) return FERRY_OK;
    return FAIL(FERRY_ERROR_UNSUPPORTED, "FFTW has no plan for rows of length %" PRId64,
                key->sizes[rank - 1]);
}

static void destroy(fft_plan unused, const plan_key *key) {
    FFTW(key, destroy_plan, (void *)unused.handle);
}

/* An item is a task of `grain` transforms. */
typedef struct batch_job {
    void *plan;
    fft_batch batch;
    int64_t grain;
} batch_job;

static void execute_tasks(const void *argument, int64_t first, int64_t last) {
    const batch_job *job = argument;
    const plan_key *key = &job->batch.key;
    for (int64_t i = first * job->grain; i < min64(last * job->grain, job->batch.count); i++) {
        void *to = job->batch.to + i * step_bytes(key, key->to_pitch, REAL_INVERSE);
        void *from = job->batch.from + i * step_bytes(key, key->from_pitch, REAL_FORWARD);
        if (key->kind == REAL_FORWARD)
            FFTW(key, execute_dft_r2c, job->plan, from, to);
        else if (key->kind == REAL_INVERSE)
            FFTW(key, execute_dft_c2r, job->plan, from, to);
        else
            FFTW(key, execute_dft, job->plan, from, to);
    }
}

static ferry_status execute(const ferry_work *work, fft_plan kept, const fft_batch *batch,
                            void *work_area) {
    (void)work_area;
    static const kernel tasks_kernel = {sizeof(batch_job), 1, execute_tasks, NULL};
    const int64_t grain =
        max64(ELEMENTS_PER_TASK / key_distance(&batch->key, batch->key.from_pitch), 1);
    const int64_t tasks = divide_up(batch->count, grain), helpers = min64(tasks, cores) - 1;
    /* A helper thread that has not started yet also needs memory for its stack. */
    TRY(check_room(kept.own_bytes + helpers * (kept.own_bytes + STACK_BYTES)));
    return ferry_queue_kernel(work, &tasks_kernel, &(batch_job){(void *)kept.handle, *batch, grain},
                              tasks);
}

/* FFTW plans a length in less time than a chirp would add to a few transforms. */
fft_library fftw_library = {.variant = is_unaligned,
                            .plan = plan,
                            .destroy = destroy,
                            .execute = execute,
                            .most_plans_a_size = INT64_MAX};
