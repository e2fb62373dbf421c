/* The transfers work on a thread with a 64 KiB stack, of which CUDA needs over half. */
#include "fixtures.h"

#include <ferry/batches.h>
#include <pthread.h>

static ferry_status do_nothing(const ferry_batch *batch, void *user) {
    (void)batch, (void)user;
    return FERRY_OK;
}

static void round_trip(const int_rows *rows, const ferry_options *options) {
    const ferry_host host = rows_host(rows);
    ferry_array *array, *copy;
    ferry_task *task;
    rows_write(rows, 0);
    CHECK_OK(ferry_upload(&array, &host, options));
    CHECK_OK(ferry_refresh(array, &host, NULL));
    CHECK_OK(ferry_refresh_async(&task, array, &host, NULL));
    CHECK_OK(ferry_wait(task));
    CHECK_OK(ferry_download_new(&copy, array, NULL));
    const ferry_batch_job job = {
        .function = do_nothing, .most_rows = rows->count / 2, .write_back = 1};
    CHECK_OK(ferry_for_batches(NULL, &host, &job, options));
    rows_write(rows, 1);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(rows, 0));
    CHECK_OK(ferry_free(copy));
    CHECK_OK(ferry_free(array));
}

static void *transfer_everything(void *unused) {
    const ferry_options layouts[] = {{0}, {.layout = FERRY_INTERLEAVED, .type = FERRY_INT64}};
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 8}));
    for (int64_t count = 10; count <= 10000; count *= 1000) {
        int_rows rows = rows_make(1, count, 0, 200);
        for (int i = 0; i < COUNT_OF(layouts); i++) round_trip(&rows, &layouts[i]);
        rows_free(&rows);
    }
    return unused;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || !defined(__x86_64__)
    test_skip("threads here need larger stacks");
#endif
    pthread_attr_t small;
    pthread_t thread;
    CHECK(!pthread_attr_init(&small) && !pthread_attr_setstacksize(&small, 64 << 10));
    CHECK(!pthread_attr_setguardsize(&small, 1 << 20));
    CHECK(!pthread_create(&thread, &small, transfer_everything, NULL) &&
          !pthread_join(thread, NULL));
    pthread_attr_destroy(&small);
    return test_finish();
}
