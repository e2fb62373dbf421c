/* Fails the nth allocation, thread start and backend call of every public call, for every n. */
#include "attempts.h"
#include "inject.h"
#include "late_backend.h"

#include "extend.h"
#include <ferry/fft.h>

static void sweep(const trial *each, scene *stage, unsigned traits, const char *text) {
    if ((each->traits & traits) == traits && strstr(each->name, text))
        attempt_every_fault(each, stage, (party){.is_victim = true});
}

/* Sweeps the trials that have all the traits, and whose names contain the text. */
static void sweep_all(int elements, ferry_context_options context, struct CUstream_st *stream,
                      unsigned traits, const char *text) {
    CHECK_OK(ferry_configure(&context));
    scene stage;
    scene_open(&stage, elements);
    stage.options.stream = stream;
    for (int i = 0; i < trial_count(); i++) sweep(trial_at(i), &stage, traits, text);
    for (const trial *each = quiet_trials; each->name; each++) {
        CHECK_OK(ferry_configure(&context));
        sweep(each, &stage, traits, text);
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
    CHECK_OK(ferry_fft_into(stage.array, stage.made, 1, FERRY_INVERSE, NULL));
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
    /* The CUDA runtime is linked in, and does not survive a failed allocation as it starts. */
    (void)ferry_device_count();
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
        /* One thread takes all the bytes at once, and stages them in memory from the heap. */
        if (!*text)
            sweep_all(LARGE_SCENE, (ferry_context_options){.threads = 1}, NULL, 0, "converting");
    }
    if (!*text) check_every_kind_was_reached();
    repeat_without_memory();
    return test_finish();
}
