#include "check.h"

#include "context/context.h"
#include "late_backend.h"
#include "transfer/transfer.h"

#include <inttypes.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#ifdef FERRY_WITH_CUDA
#include <cuda_runtime_api.h>
#endif

static const char *backend_name = "cpu";
static const backend *chosen = &cpu_backend;

bool test_backend_is(const char *name) {
    return strcmp(backend_name, name) == 0;
}

void test_skip(const char *reason) {
    printf("skipped: %s\n", reason);
    exit(77);
}

void test_start(int argc, char **argv) {
    if (argc > 1) backend_name = argv[1];
    if (test_backend_is("late"))
        chosen = &late_backend;
    else if (!test_backend_is("cuda"))
        CHECK(test_backend_is("cpu"));
    else if (context_choose_backend(&chosen, FERRY_BACKEND_CUDA))
        test_skip(ferry_last_error());
    context_force_default_backend(chosen);
}

int test_finish(void) {
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
    ferry_shutdown();
    CHECK_EQUAL(late_live_objects(), 0);
    return 0;
}

ferry_context *test_context(const ferry_context_options *options) {
    ferry_context *context;
    CHECK_OK(context_check_options(options));
    CHECK_OK(context_create_on(&context, chosen, options));
    context->engine->ignores_sharing = true;
    return context;
}

static void copy_plainly(void *to, const void *from, size_t bytes) {
    if (!bytes) return;
#ifdef FERRY_WITH_CUDA
    if (test_backend_is("cuda")) {
        CHECK_EQUAL(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), cudaSuccess);
        CHECK_EQUAL(cudaStreamSynchronize(cudaStreamLegacy), cudaSuccess);
        return;
    }
#endif
    memcpy(to, from, bytes);
}

void test_read_device(void *to, const void *from, size_t bytes) {
    copy_plainly(to, from, bytes);
}

void test_write_device(void *to, const void *from, size_t bytes) {
    copy_plainly(to, from, bytes);
}

uint64_t test_random(uint64_t *state) {
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

int64_t test_between(uint64_t *state, int64_t low, int64_t high) {
    return low + (int64_t)(test_random(state) % (uint64_t)(high - low + 1));
}

static void set_memory_cap(rlim_t bytes) {
    struct rlimit cap;
    CHECK_EQUAL(getrlimit(RLIMIT_AS, &cap), 0);
    cap.rlim_cur = bytes < cap.rlim_max ? bytes : cap.rlim_max;
    CHECK_EQUAL(setrlimit(RLIMIT_AS, &cap), 0);
}

void test_cap_memory(int64_t more_bytes) {
    /* Otherwise each thread that allocates reserves 64 MiB, and 16 of them use up a GiB. */
    mallopt(M_ARENA_MAX, 1);
    char line[256] = "";
    FILE *sizes = fopen("/proc/self/statm", "re");
    CHECK(sizes && fgets(line, sizeof line, sizes));
    fclose(sizes);
    set_memory_cap(strtoull(line, NULL, 10) * (rlim_t)getpagesize() + (rlim_t)more_bytes);
}

void test_lift_memory_cap(void) {
    set_memory_cap(RLIM_INFINITY);
}

const char *test_data_path(const char *name) {
    static char path[4096];
    const char *folder = getenv("FERRY_DATA");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);
    if (!folder || access(path, R_OK))
        test_skip("FERRY_DATA does not name a folder with the real data");
    return path;
}

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: on %s: ", file, line, backend_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    fflush(NULL);
    _exit(1);
}

void test_check_equal(const char *file, int line, const char *text, int64_t actual,
                      int64_t expected) {
    if (actual != expected)
        test_fail(file, line, "%s is %" PRId64 ", not %" PRId64, text, actual, expected);
}

void test_check_status(const char *file, int line, const char *text, ferry_status actual,
                       ferry_status expected, const char *message) {
    if (actual != expected || (message && !strstr(ferry_last_error(), message)))
        test_fail(file, line, "%s gave status %d (\"%s\"), not %d (\"%s\")", text, (int)actual,
                  actual ? ferry_last_error() : "", (int)expected, message ? message : "");
}
