/* The snippets of docs/streams.md that run on every backend. */
#include "expect.h"

static void in_the_background(const ferry_host host) {
    /* [async] */
    ferry_task *task;
    ferry_array *a;
    check(ferry_upload_async(&task, &a, &host, NULL));
    /* Do other work here, and leave the host data alone. */
    check(ferry_wait(task));
    /* [/async] */
    EXPECT_AND_FREE(a, int, 1, 2, 3);
}

static void in_a_context(const ferry_host host) {
    /* [context] */
    ferry_context_options settings = {
        .backend = FERRY_BACKEND_ANY, .threads = 4, .memory = FERRY_MEMORY_PLAIN};
    ferry_context *context;
    ferry_array *a;
    check(ferry_context_create(&context, &settings));
    check(ferry_upload(&a, &host, &(ferry_options){.context = context}));
    ferry_context_destroy(context); /* it ends with its last array */
    /* [/context] */
    CHECK_EQUAL(ferry_counters_of(ferry_info_of(a).context).allocations, 1);
    int back[3] = {0};
    const ferry_host destination = ferry_dense1(back, 3);
    check(ferry_download(&destination, a, NULL));
    CHECK(back[0] == 1 && back[2] == 3);
    check(ferry_free(a));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const int values[] = {1, 2, 3};
    in_the_background(ferry_dense1(values, 3));
    in_a_context(ferry_dense1(values, 3));
    return test_finish();
}
