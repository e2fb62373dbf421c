/* What the first call of a process costs beyond a later one, once CUDA itself has started. Each
 * measurement is a process of its own. */
#include "bench.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROW_INTS = 640 };

static double time_upload(const ferry_host *host, const int *values, size_t count) {
    ferry_array *array;
    const double start = bench_now();
    BENCH_OK(ferry_upload(&array, host, NULL));
    const double seconds = bench_now() - start;
    int last;
    BENCH_OK(ferry_memcpy(&last, (int *)ferry_values(array) + count - 1, sizeof last, NULL));
    BENCH_CHECK(last == values[count - 1]);
    BENCH_OK(ferry_free(array));
    return seconds;
}

static double extra_seconds(size_t rows) {
    int *values = malloc(rows * ROW_INTS * sizeof *values);
    BENCH_CHECK(values != NULL);
    for (size_t i = 0; i < rows * ROW_INTS; i++) values[i] = (int)bench_hash(i);
    const ferry_host host = ferry_dense2(values, rows, ROW_INTS);
    BENCH_OK(ferry_configure(&(ferry_context_options){.backend = FERRY_BACKEND_ANY}));
    bare_start();
    const double first = time_upload(&host, values, rows * ROW_INTS);
    const double later = time_upload(&host, values, rows * ROW_INTS);
    free(values);
    return first - later;
}

static double in_new_process(size_t rows) {
    int ends[2];
    double seconds;
    BENCH_CHECK(!pipe(ends));
    const pid_t child = fork();
    BENCH_CHECK(child >= 0);
    if (!child) {
        seconds = extra_seconds(rows);
        _exit(write(ends[1], &seconds, sizeof seconds) != sizeof seconds);
    }
    close(ends[1]);
    BENCH_CHECK(read(ends[0], &seconds, sizeof seconds) == sizeof seconds);
    close(ends[0]);
    waitpid(child, NULL, 0);
    return seconds;
}

int main(int argc, char **argv) {
    /* The children must be forked before this process starts CUDA. */
    const double small = in_new_process(10), large = in_new_process(100000);
    bench_start("start", argc, argv);
    if (bench_case("first call, 10 rows")) bench_at_most("extra milliseconds", small * 1e3, 5);
    if (bench_case("first call, 256 MB")) bench_at_most("extra milliseconds", large * 1e3, 25);
    return bench_finish();
}
