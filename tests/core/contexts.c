/* Contexts: their threads, rings and memory, and how they end. */
#include "fixtures.h"
#include "late_backend.h"

#include "extend.h"
#include <dirent.h>
#include <stdatomic.h>
#include <unistd.h>

static int_rows rows;

static ferry_array *upload_in(ferry_context *context) {
    const ferry_host host = rows_host(&rows);
    ferry_array *array;
    rows_write(&rows, 1);
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.context = context}));
    return array;
}

static void download_and_free(ferry_array *array) {
    const ferry_host host = rows_host(&rows);
    rows_write(&rows, 2);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(&rows, 1));
    CHECK_OK(ferry_free(array));
}

static int thread_count(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    CHECK(tasks != NULL);
    for (const struct dirent *entry; (entry = readdir(tasks));) count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

/* A joined thread stays listed for a moment. */
static bool threads_fall_to(int count) {
    for (int tries = 0; tries < 2000 && thread_count() > count; tries++) usleep(1000);
    return thread_count() <= count;
}

/* The process has one pool, which grows to the largest share and ends with the last context. */
static void threads_and_rings(void) {
    const int with_one_worker = thread_count();
    for (int threads = 1; threads <= 5; threads += 2) {
        const size_t ring_bytes = (size_t)threads * 100000;
        ferry_context *context =
            test_context(&(ferry_context_options){.threads = threads, .ring_bytes = ring_bytes});
        download_and_free(upload_in(context));
        CHECK_EQUAL(thread_count(), with_one_worker + (threads > 2 ? threads - 2 : 0));
        const int64_t pinned = ferry_counters_of(context).pinned_bytes;
        CHECK(pinned <= (int64_t)ring_bytes && !pinned == test_backend_is("cpu"));
        ferry_context_destroy(context);
    }
    ferry_shutdown();
    CHECK(threads_fall_to(with_one_worker - 1));
}

static void arrays_outlive_their_context(ferry_memory memory) {
    ferry_context *context = test_context(&(ferry_context_options){.memory = memory});
    const ferry_counters before = ferry_counters_of(NULL);
    ferry_array *array = upload_in(context), *copy;
    CHECK_EQUAL(counters_since(NULL, before).allocations, 0);
    CHECK_OK(ferry_trim(context));
    ferry_context_destroy(context);
    CHECK_OK(ferry_convert(&copy, array, &(ferry_options){.layout = FERRY_PADDED}));
    CHECK(ferry_info_of(copy).context == context);
    CHECK_EQUAL(ferry_counters_of(context).allocations, 2);
    download_and_free(array);
    download_and_free(copy);
}

typedef struct allocator {
    int calls;
    size_t held_bytes, misalignment;
    bool is_empty;
    char *last;
} allocator;

static void *allocate(size_t bytes, void *user) {
    allocator *self = user;
    if (self->is_empty) return NULL;
    self->calls++;
    self->held_bytes += bytes;
    return self->last = (char *)gpu_allocate(bytes + self->misalignment) + self->misalignment;
}

static void release(void *memory, size_t bytes, void *user) {
    allocator *self = user;
    self->held_bytes -= bytes;
    gpu_free((char *)memory - self->misalignment);
}

static void the_callers_allocator(void) {
    allocator own = {0};
    CHECK_OK(ferry_configure(&(ferry_context_options){
        .memory = FERRY_MEMORY_CUSTOM, .allocate = allocate, .release = release, .user = &own}));
    ferry_array *array = upload_in(NULL), *copy;
    const char *values = ferry_values(array);
    CHECK(own.calls == 1 && values >= own.last && values < own.last + own.held_bytes);
    CHECK_EQUAL(own.held_bytes, ferry_info_of(array).device_bytes);
    CHECK_OK(ferry_download_new(&copy, array, NULL));
    CHECK(test_backend_is("cpu") || own.calls == 1);
    CHECK_EQUAL(*ferry_pointer(copy, int, 2)[7], rows_value(7, 0, 1));
    CHECK_OK(ferry_free(copy));
    download_and_free(array);
    CHECK_EQUAL(own.held_bytes, 0);

    const ferry_host host = rows_host(&rows);
    own.misalignment = 16;
    CHECK_FAILS(ferry_upload(&array, &host, NULL), FERRY_ERROR_ARGUMENT, "not aligned to 256");
    own.is_empty = true;
    CHECK_FAILS(ferry_upload(&array, &host, NULL), FERRY_ERROR_DEVICE_MEMORY, "bytes are needed");
    CHECK_EQUAL(own.held_bytes, 0);
    CHECK_OK(ferry_configure(NULL));
    download_and_free(upload_in(NULL));
}

/* Here the first default context is the one that ferry_download_new makes for its host rows. */
static void host_rows_come_first(void) {
    allocator own = {0};
    ferry_context *apart = test_context(&(ferry_context_options){0});
    ferry_array *source = upload_in(apart), *copy;
    CHECK_OK(ferry_configure(&(ferry_context_options){
        .memory = FERRY_MEMORY_CUSTOM, .allocate = allocate, .release = release, .user = &own}));
    CHECK_OK(ferry_download_new(&copy, source, NULL));
    const int calls = own.calls;
    CHECK_EQUAL(calls, test_backend_is("cpu"));
    ferry_array *array = upload_in(NULL);
    CHECK_EQUAL(own.calls, calls + 1);
    download_and_free(array);
    download_and_free(copy);
    download_and_free(source);
    CHECK_EQUAL(own.held_bytes, 0);
    ferry_context_destroy(apart);
    CHECK_OK(ferry_configure(NULL));
}

static void ending_keeps_the_last_error(void) {
    ferry_context *context = test_context(&(ferry_context_options){0});
    ferry_fail(FERRY_ERROR_RANGE, "earlier");
    ferry_context_destroy(context);
    CHECK_FAILS(ferry_last_status(), FERRY_ERROR_RANGE, "earlier");
}

/* Nothing may be freed during a capture, and afterwards the caller has no handle to try with. */
static void ending_in_a_capture(bool is_default, bool frees_there) {
    ferry_shutdown();
    const int64_t objects = late_live_objects();
    ferry_context *context = is_default ? NULL : test_context(&(ferry_context_options){0});
    ferry_array *array = upload_in(context);
    if (!frees_there) download_and_free(array);
    late_set_capturing(true);
    if (frees_there) CHECK_FAILS(ferry_free(array), FERRY_ERROR_CAPTURE, "captured");
    ferry_context_destroy(context);
    ferry_shutdown();
    late_set_capturing(false);
    CHECK_OK(ferry_trim(NULL));
    CHECK_EQUAL(late_live_objects(), objects);
}

static void freeing_in_a_capture_after_the_context(void) {
    ferry_shutdown();
    const int64_t objects = late_live_objects();
    ferry_context *context = test_context(&(ferry_context_options){0});
    ferry_array *array = upload_in(context);
    ferry_context_destroy(context);
    late_set_capturing(true);
    CHECK_FAILS(ferry_free(array), FERRY_ERROR_CAPTURE, "captured");
    late_set_capturing(false);
    CHECK_OK(ferry_trim(NULL));
    CHECK_EQUAL(late_live_objects(), objects);
}

/* Trying to free waits for the device, which would spoil a capture that is still under way. */
static void others_leave_a_postponed_free(void) {
    ferry_context *context = test_context(&(ferry_context_options){0}), *other;
    CHECK_OK(ferry_context_create(&other, &(ferry_context_options){.backend = FERRY_BACKEND_CPU}));
    ferry_array *array = upload_in(context);
    late_set_capturing(true);
    CHECK_FAILS(ferry_free(array), FERRY_ERROR_CAPTURE, "captured");
    late_set_capturing(false);
    CHECK_OK(ferry_trim(other));
    ferry_context_destroy(other);
    CHECK(ferry_counters_of(context).device_bytes > 0);
    CHECK_OK(ferry_trim(context));
    CHECK_EQUAL(ferry_counters_of(context).device_bytes, 0);
    ferry_context_destroy(context);
}

static void shutdown_and_start_again(void) {
    ferry_shutdown();
    const int before = thread_count();
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 3}));
    ferry_array *old = upload_in(NULL);
    ferry_shutdown();
    ferry_shutdown();
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, 0);
    ferry_array *fresh = upload_in(NULL);
    CHECK(ferry_info_of(old).context != ferry_info_of(fresh).context);
    download_and_free(old);
    download_and_free(fresh);
    CHECK_OK(ferry_trim(NULL));
    ferry_shutdown();
    CHECK(threads_fall_to(before));
}

#define CHECK_WRONG_CONTEXT(message, ...)                                                          \
    do {                                                                                           \
        const ferry_context_options options = {__VA_ARGS__};                                       \
        ferry_context *context = (ferry_context *)&rows;                                           \
        CHECK_FAILS(ferry_context_create(&context, &options), FERRY_ERROR_ARGUMENT, message);      \
        CHECK(!context);                                                                           \
        CHECK_FAILS(ferry_configure(&options), FERRY_ERROR_ARGUMENT, message);                     \
    } while (0)

static void wrong_options(void) {
    CHECK_WRONG_CONTEXT("backend is no ferry_backend", .backend = (ferry_backend)9);
    CHECK_WRONG_CONTEXT("options.device is -1", .device = -1);
    CHECK_WRONG_CONTEXT("write FERRY_DEVICE(k)", .device = 1);
    CHECK_WRONG_CONTEXT("threads must be 0 to 256", .threads = -1);
    CHECK_WRONG_CONTEXT("threads must be 0 to 256", .threads = 257);
    CHECK_WRONG_CONTEXT("ring_bytes must be 64 KiB to 1 GiB", .ring_bytes = 65535);
    CHECK_WRONG_CONTEXT("memory is no ferry_memory", .memory = (ferry_memory)7);
    CHECK_WRONG_CONTEXT("both allocate and release", .memory = FERRY_MEMORY_CUSTOM,
                        .allocate = allocate);
    CHECK_WRONG_CONTEXT("both allocate and release", .allocate = allocate, .release = release);
    CHECK_WRONG_CONTEXT("reserved fields set", .reserved = {1});
    CHECK_FAILS(ferry_context_create(NULL, NULL), FERRY_ERROR_ARGUMENT, "context is NULL");
    ferry_context_destroy(NULL);
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

static void the_last_owner_frees(void) {
    int calls = 0;
    ferry_array *array = upload_in(NULL);
    ferry_on_free(array, count_call, &calls);
    CHECK_OK(ferry_free(ferry_retain(array)));
    CHECK_EQUAL(calls, 0);
    download_and_free(array);
    CHECK_EQUAL(calls, 1);
}

static void count_visits(void *user, int64_t first, int64_t last) {
    atomic_int *visits = user;
    CHECK(first % 7 == 0);
    while (first < last) visits[first++]++;
}

static void parallel_loops_cover_their_range(void) {
    static atomic_int visits[10001];
    ferry_context *context = test_context(&(ferry_context_options){.threads = 4});
    ferry_parallel_for_(context, 10000, 7, count_visits, visits);
    for (int i = 0; i <= 10000; i++) CHECK_EQUAL(visits[i], i < 10000);
    ferry_context_destroy(context);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    rows = rows_make(1, 2000, 1, 400);
    /* CUDA and the sanitizers start threads of their own, which must not count as Ferry's. */
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 2}));
    download_and_free(upload_in(NULL));
    threads_and_rings();
    arrays_outlive_their_context(FERRY_MEMORY_POOL);
    arrays_outlive_their_context(FERRY_MEMORY_PLAIN);
    the_callers_allocator();
    host_rows_come_first();
    ending_keeps_the_last_error();
    for (int i = 0; i < 4 && test_backend_is("late"); i++) ending_in_a_capture(i & 1, i & 2);
    if (test_backend_is("late")) freeing_in_a_capture_after_the_context();
    if (test_backend_is("late")) others_leave_a_postponed_free();
    shutdown_and_start_again();
    the_last_owner_frees();
    wrong_options();
    parallel_loops_cover_their_range();
    rows_free(&rows);
    return test_finish();
}
