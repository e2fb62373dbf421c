/* Fails the nth allocation, thread start and backend call of every public call, for every n. Each
 * attempt starts with no context, so that first-use work fails too. */
#include "inject.h"
#include "late_backend.h"
#include "trial.h"

#include <ferry/extend.h>
#include <ferry/fft.h>
#include <inttypes.h>
#include <stdio.h>

static const char *const fault_names[] = {"allocation", "allocations from", "thread start",
                                          "backend call"};

static void check_error(fault kind, ferry_status status) {
    CHECK(strcmp(ferry_last_error(), "stale") != 0);
    if (kind == BACKEND_CALL)
        CHECK(strstr(ferry_last_error(), "on purpose") != NULL);
    else
        CHECK(status == FERRY_ERROR_HOST_MEMORY || status == FERRY_ERROR_DEVICE_MEMORY);
}

/* Returns whether the call came as far as the fault. */
static bool attempt(const trial *each, scene *stage, fault kind, int64_t n) {
    const int64_t blocks = inject_live_blocks(), objects = late_live_objects();
    trial_prepare(each, stage);
    ferry_fail(FERRY_OK, "stale");
    inject_arm(kind, n);
    const ferry_status status = each->call(stage);
    const bool was_reached = inject_disarm();
    /* Ferry may get by without a thread or a block. A device error must be reported, unless it came
     * from freeing an export's temporary array when the result was already whole. */
    if (!was_reached) CHECK_OK(status);
    if (was_reached && kind == BACKEND_CALL && !strstr(each->name, "_to_"))
        CHECK(status != FERRY_OK);
    if (status) check_error(kind, status);
    each->verify(stage, status);
    if (status) trial_run(each, stage);

    CHECK_OK(scene_clear(stage));
    if (stage->options.stream) late_stream_wait(stage->options.stream);
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
    ferry_shutdown();
    CHECK_EQUAL(late_live_objects(), objects);
    CHECK_EQUAL(inject_live_threads(), 0);
    CHECK_EQUAL(inject_live_blocks(), blocks);
    return was_reached;
}

static int64_t faults_reached[FAULT_KINDS];

static void sweep(const trial *each, scene *stage) {
    for (fault kind = 0; kind < FAULT_KINDS; kind++) {
        printf("\n%s, %d elements%s, %s", each->name, stage->count,
               stage->options.stream ? ", in a stream" : "", fault_names[kind]);
        for (int64_t n = 1; printf(" %" PRId64, n), attempt(each, stage, kind, n); n++)
            faults_reached[kind]++;
    }
}

/* Sweeps the trials that have all the traits, and whose names contain the text. */
static void sweep_all(int elements, ferry_context_options context, struct CUstream_st *stream,
                      unsigned traits, const char *text) {
    CHECK_OK(ferry_configure(&context));
    scene stage;
    scene_open(&stage, elements);
    stage.options.stream = stream;
    for (int i = 0; i < trial_count(); i++) {
        const trial *each = trial_at(i);
        /* FFTW runs at once, so it cannot keep to a late stream's order. */
        if (stream && strstr(each->name, "ferry_fft")) continue;
        if ((each->traits & traits) == traits && strstr(each->name, text)) sweep(each, &stage);
    }
    CHECK_OK(scene_close(&stage));
}

/* A jagged transform takes the most scratch, and a repeat must find all of it kept. */
static void repeat_without_memory(void) {
#ifdef FERRY_WITH_FFTW
    scene stage;
    scene_open(&stage, SMALL_SCENE);
    const ferry_host rows = scene_host(&stage, stage.old_rows);
    CHECK_OK(ferry_upload(&stage.array, &rows, &(ferry_options){.type = FERRY_FLOAT32}));
    CHECK_OK(ferry_fft(&stage.made, stage.array, 1, FERRY_FORWARD, NULL));
    inject_arm(EVERY_LATER_ALLOCATION, 1);
    CHECK_OK(ferry_fft_into(stage.made, stage.array, 1, FERRY_FORWARD, NULL));
    CHECK_OK(ferry_fft_into(stage.array, stage.made, 1, FERRY_INVERSE, NULL));
    CHECK(!inject_disarm());
    CHECK_OK(scene_close(&stage));
#endif
}

/* A second argument picks trials by name. */
int main(int argc, char **argv) {
    test_start(argc, argv);
    const char *text = argc > 2 ? argv[2] : "";
    const ferry_context_options small_ring = {.threads = 3, .ring_bytes = 64 << 10};
    sweep_all(SMALL_SCENE, small_ring, NULL, 0, text);
    if (test_backend_is("late")) {
        struct CUstream_st *stream = late_stream_create();
        sweep_all(SMALL_SCENE, small_ring, stream, 0, text);
        late_stream_destroy(stream);
        sweep_all(MEDIUM_SCENE, small_ring, NULL, MOVES_BYTES, text);
        /* Narrowing needs eight threads. */
        if (!*text)
            sweep_all(LARGE_SCENE, (ferry_context_options){.threads = 8}, NULL, 0,
                      "ferry_memcpy, up");
    } else {
        sweep_all(4 * MEDIUM_SCENE, small_ring, NULL, MOVES_BYTES, text);
    }
    for (fault kind = 0; argc <= 2 && kind < FAULT_KINDS; kind++)
        CHECK(faults_reached[kind] > 0 || (kind == BACKEND_CALL && test_backend_is("cpu")));
    repeat_without_memory();
    return test_finish();
}
