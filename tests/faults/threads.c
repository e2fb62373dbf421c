/* Sixteen threads make mixed calls on arrays of their own, and check every element.
 * `test_faults_threads <backend> <seconds>` goes on for that long, as a soak. */
#include "fixtures.h"
#include "trial.h"

#include <inttypes.h>
#include <malloc.h>
#include <pthread.h>
#include <stdio.h>

#ifdef FERRY_WITH_CUDA
#include <cuda_runtime_api.h>
#include <time.h>
#endif

enum { THREADS = 16, ROUNDS = 4 };

/* CUDA's driver 580 never frees 208 bytes of each launched graph that has a user object, nor 576 of
 * each thread that makes a cuFFT plan. A round has nine and about three of those. */
enum { DRIVER_BYTES_A_ROUND = 4 << 10 };

typedef struct runner {
    scene small, medium;
    uint64_t seed;
    int trials;
    bool may_use_global;
} runner;

static const trial *pick(runner *self, int count) {
    for (;;) {
        const trial *each = trial_at((int)test_between(&self->seed, 0, count - 1));
        if (each->traits & USES_GLOBAL && !self->may_use_global) continue;
        /* On a GPU these two take milliseconds, for which they stall every thread. */
        const bool stalls = each->traits & IS_SLOW && each->traits & HAS_NO_STREAM;
        if (!(each->traits & IS_SLOW) || test_random(&self->seed) % (stalls ? 200 : 10) == 0)
            return each;
    }
}

static void *run(void *argument) {
    runner *self = argument;
    const int count = trial_count();
    for (int i = 0; i < self->trials; i++) {
        const trial *each = pick(self, count);
        const bool is_medium = each->traits & MOVES_BYTES && test_random(&self->seed) % 50 == 0;
        trial_run(each, is_medium ? &self->medium : &self->small);
    }
    CHECK_OK(scene_clear(&self->small));
    CHECK_OK(scene_clear(&self->medium));
    return NULL;
}

/* None, per-thread, blocking and non-blocking in turn. */
static struct CUstream_st *stream_for(int thread) {
    struct CUstream_st *stream = NULL;
#ifdef FERRY_WITH_CUDA
    if (test_backend_is("cuda") && thread % 4 == 1) stream = cudaStreamPerThread;
    if (test_backend_is("cuda") && thread % 4 > 1)
        CHECK_EQUAL(cudaStreamCreateWithFlags(&stream, thread % 2 ? cudaStreamNonBlocking : 0), 0);
#endif
    (void)thread;
    return stream;
}

/* A capture would fail the other threads' waits for the device, so graphs get a turn of their own.
 */
static void run_graphs(void) {
    scene stage;
    scene_open(&stage, SMALL_SCENE);
    struct CUstream_st *stream = stage.options.stream = stream_create();
    for (int i = 0; stream && i < trial_count(); i++) {
        const trial *each = trial_at(i);
        if (!(each->traits & CAPTURES)) continue;
        trial_run(each, &stage);
        trial_prepare(each, &stage);
        capture_begin(stream);
        CHECK_OK(each->call(&stage));
        struct CUgraphExec_st *graph = capture_end(stream);
        graph_launch(graph, stream);
        stream_wait(stream);
        graph_destroy(graph);
        each->verify(&stage, FERRY_OK);
        CHECK_OK(scene_clear(&stage));
    }
    CHECK_OK(scene_close(&stage));
    stream_destroy(stream);
}

/* Bytes in use on the heap, once the pools have given back what they keep. */
static int64_t bytes_in_use(void) {
    CHECK_OK(ferry_trim(NULL));
    const ferry_counters counters = ferry_counters_of(NULL);
    CHECK_EQUAL(counters.device_bytes, 0);
    CHECK_EQUAL(counters.allocations, counters.frees);
    const struct mallinfo2 heap = mallinfo2();
    return (int64_t)(heap.uordblks + heap.hblkhd);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 4, .ring_bytes = 64 << 10}));
    /* With the calls that prepare and check it, a trial makes more than two on average. */
    const int trials = test_backend_is("cuda") ? 50000 : 6400;
    static runner runners[THREADS];
    for (int i = 0; i < THREADS; i++) {
        runners[i] = (runner){
            .seed = (uint64_t)i, .trials = trials / THREADS / ROUNDS + 1, .may_use_global = !i};
        scene_open(&runners[i].small, SMALL_SCENE);
        scene_open(&runners[i].medium, MEDIUM_SCENE);
        runners[i].small.options.stream = runners[i].medium.options.stream = stream_for(i);
    }
    /* Whatever is loaded on first use is loaded before anything is measured. */
    for (int i = 0; i < trial_count(); i++) trial_run(trial_at(i), &runners[0].small);
    const time_t end = time(NULL) + (argc > 2 ? strtol(argv[2], NULL, 10) : 0);
    int64_t expected = 0, in_use = 0;
    for (int round = 0; round < ROUNDS || time(NULL) < end; round++) {
        pthread_t threads[THREADS];
        for (int i = 0; i < THREADS; i++)
            CHECK_EQUAL(pthread_create(&threads[i], NULL, run, &runners[i]), 0);
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        run_graphs();
        in_use = bytes_in_use();
        if (test_backend_is("cuda")) expected += DRIVER_BYTES_A_ROUND;
        if (round == 1) expected = in_use;
        printf("round %d: %" PRId64 " bytes on the heap\n", round, in_use);
    }
    CHECK(in_use - expected < 1 << 20);
    for (int i = 0; i < THREADS; i++) {
        CHECK_OK(scene_close(&runners[i].small));
        CHECK_OK(scene_close(&runners[i].medium));
    }
    return test_finish();
}
