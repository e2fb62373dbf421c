/* Runs seeded chains. Further arguments give the first seed and the number of chains. */
#include "chains.h"
#include "../fft/availability.h"

#include "late_backend.h"

#include <inttypes.h>
#include <stdio.h>

static void run_chain(uint64_t seed, struct CUstream_st *stream) {
    enum { LINKS = 4 };
    static chain self;
    printf("chain of seed %" PRIu64 "\n", seed);
    self.random = seed;
    self.stream = one_in(&self, 2) ? stream : NULL;
    make_first(&self);
    for (int link = 0; link < LINKS; link++) {
        if (link) make_next(&self);
        check_every_reader(&self, self.array, &self.data);
#ifdef HAS_FFT
        if (test_has_fft() && !test_backend_is("late") &&
            (test_backend_is("cpu") || one_in(&self, 16)))
            check_transforms(&self);
#endif
    }
    CHECK_OK(ferry_free(self.array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    const uint64_t count = argc > 3 ? strtoull(argv[3], NULL, 10) : 100;
    struct CUstream_st *stream = test_backend_is("late") ? late_stream_create() : NULL;
    for (uint64_t seed = first; seed < first + count; seed++) run_chain(seed, stream);
    if (stream) late_stream_destroy(stream);
    return test_finish();
}
