/* What the tests that need a GPU share. */
#ifndef TESTS_FAULTS_GPU_CUH
#define TESTS_FAULTS_GPU_CUH

#include "trial.h"

#include <cstdio>
#include <cuda_runtime.h>
#include <initializer_list>

#define CHECK_CUDA(call) CHECK_EQUAL(call, cudaSuccess)

struct scenario {
    const char *name;
    void (*run)();
};

/* Runs the scenarios in order, or only the one that a second argument names. */
inline void run_scenarios(int argc, char **argv, std::initializer_list<scenario> scenarios) {
    test_start(argc, argv);
    for (const scenario &each : scenarios) {
        if (argc > 2 && strcmp(argv[2], each.name) != 0) continue;
        printf("== %s\n", each.name);
        each.run();
    }
}

/* Calls `body` with each trial that has none of the `unwanted` traits, and a scene prepared for it.
 */
template <class Body> void for_trials(unsigned unwanted, cudaStream_t stream, Body body) {
    scene stage;
    scene_open(&stage, SMALL_SCENE);
    stage.options.stream = stream;
    for (int i = 0; i < trial_count(); i++) {
        const trial *each = trial_at(i);
        if (each->traits & unwanted) continue;
        printf("%s\n", each->name);
        trial_prepare(each, &stage);
        body(each, &stage);
        CHECK_OK(scene_clear(&stage));
    }
    CHECK_OK(scene_close(&stage));
}

inline cudaStream_t new_stream(unsigned flags) {
    cudaStream_t stream;
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, flags));
    return stream;
}

#endif
