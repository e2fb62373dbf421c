/* Turns each row of a file into its running sums, through a small budget of device memory. The file
 * holds offsets and then values, and is mapped, so it may be larger than the GPU and than RAM.
 *
 *     example_batches [file size in MB] [budget in MB]
 *
 * The file is a temporary one, in the current folder. Ctrl-C stops the run between two batches. */
#include "example.h"

#include <ferry/batches.h>
#include <ferry/kernel.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MB = 1000 * 1000, LONGEST = 499 };

static volatile sig_atomic_t was_interrupted;

/* [function] */
FERRY_KERNEL(accumulate, (i), (int **)a, (ferry_shape)shape) {
    for (int64_t j = 1; j < ferry_length(shape, i); j++) a[i][j] += a[i][j - 1];
}

static ferry_status process(const ferry_batch *batch, void *user) {
    (void)user;
    if (was_interrupted) return FERRY_STOPPED;
    ferry_array *a = batch->array;
    return ferry_for_each(a, accumulate(ferry_pointer(a, int, 2), ferry_shape_of(a)),
                          batch->options);
}

static void show_progress(const ferry_progress *progress, void *user) {
    (void)user;
    printf("\r%3.0f%%  %lld of %lld rows",
           100.0 * (double)progress->rows_done / (double)progress->rows,
           (long long)progress->rows_done, (long long)progress->rows);
    fflush(stdout);
}
/* [/function] */

/* Returns how many rows were changed. */
static int64_t accumulate_all(int *values, const int64_t *offsets, int64_t rows, size_t budget) {
    /* [run] */
    const ferry_host file = ferry_csr(values, rows, offsets);
    ferry_options options = FERRY_DEFAULTS;
    options.depth = 2; /* a[i][j], though the file has no pointers */
    ferry_batch_job job = FERRY_DEFAULTS;
    job.function = process;
    job.progress = show_progress;
    job.budget_bytes = budget;
    job.write_back = 1;
    ferry_progress outcome;
    const ferry_status status = ferry_for_batches(&outcome, &file, &job, &options);
    /* [/run] */
    putchar('\n');
    if (status != FERRY_STOPPED) check(status);
    return outcome.rows_done;
}

static int length_of(int64_t row) {
    return (int)(row * 37 % (LONGEST + 1));
}

static int value_of(int64_t row) {
    return (int)(row % 1000) + 1;
}

static void *map_new_file(size_t bytes) {
    char path[] = "ferry-batches-XXXXXX";
    const int file = mkstemp(path);
    if (file < 0 || unlink(path) || ftruncate(file, (off_t)bytes)) die("cannot make the file");
    void *first = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (first == MAP_FAILED || close(file)) die("cannot map the file");
    return first;
}

static int64_t megabytes(int argc, char **argv, int at, int64_t usual) {
    if (at >= argc) return usual * MB;
    char *end;
    const int64_t count = strtoll(argv[at], &end, 10);
    if (argc > 3 || *end || count < 1 || count > (int64_t)100 * MB)
        die("usage: example_batches [file size in MB] [budget in MB]");
    return count * MB;
}

static void interrupt(int number) {
    (void)number;
    was_interrupted = 1;
}

int main(int argc, char **argv) {
    const int64_t rows = megabytes(argc, argv, 1, 32) / (LONGEST * (int64_t)sizeof(int) / 2);
    const size_t budget = (size_t)megabytes(argc, argv, 2, 8);
    size_t bytes = (size_t)(rows + 1) * sizeof(int64_t);
    for (int64_t i = 0; i < rows; i++) bytes += (size_t)length_of(i) * sizeof(int);
    int64_t *offsets = (int64_t *)map_new_file(bytes);
    int *values = (int *)(offsets + rows + 1);
    for (int64_t i = 0; i < rows; i++) {
        offsets[i + 1] = offsets[i] + length_of(i);
        for (int j = 0; j < length_of(i); j++) values[offsets[i] + j] = value_of(i);
    }

    use_any_backend();
    signal(SIGINT, interrupt);
    const int64_t done = accumulate_all(values, offsets, rows, budget);
    signal(SIGINT, SIG_DFL);
    for (int64_t i = 0; i < rows; i++)
        for (int j = 0; j < length_of(i); j++)
            if (values[offsets[i] + j] != value_of(i) * (i < done ? j + 1 : 1))
                die("a row holds a wrong value");

    const ferry_counters used = ferry_counters_of(NULL);
    printf("%.0f MB in %.1f MB of device memory: %lld rows summed, %lld untouched\n",
           (double)bytes / MB, (double)(used.peak_device_bytes + used.staging_bytes) / MB,
           (long long)done, (long long)(rows - done));
    return munmap(offsets, bytes);
}
