/* Memory lives until its last user lets go, and no longer, even when a call fails. */
#include "late_backend.h"
#include "samples.h"

#include <pthread.h>
#include <stdatomic.h>

enum { USERS = 4 };

typedef struct users {
    ferry_array *array;
    DLManagedTensorVersioned *values, *offsets;
    struct ArrowDeviceArray arrow;
    atomic_int next;
} users;

static int64_t held_bytes(void) {
    return ferry_counters_of(NULL).device_bytes;
}

static void share(users *self) {
    *self = (users){.array = upload_three_rows(NULL)};
    CHECK_OK(ferry_to_dlpack(&self->values, self->array, NULL));
    CHECK_OK(ferry_offsets_to_dlpack(&self->offsets, self->array, 1, NULL));
    CHECK_OK(ferry_to_arrow_device(NULL, &self->arrow, self->array, NULL));
}

static void let_go(users *self, int user) {
    switch (user) {
    case 0: CHECK_OK(ferry_free(self->array)); break;
    case 1: self->values->deleter(self->values); break;
    case 2: self->offsets->deleter(self->offsets); break;
    default: self->arrow.array.release(&self->arrow.array);
    }
}

static void ends_with_the_last_user(int last) {
    users all;
    share(&all);
    const void *values = ferry_values(all.array);
    const int64_t bytes = held_bytes();
    for (int i = 1; i <= USERS; i++) {
        CHECK(bytes > 0 && held_bytes() == bytes);
        CHECK_HOLDS(values, int, 1, 2, 3, 4, 5);
        let_go(&all, (last + i) % USERS);
    }
    CHECK_EQUAL(held_bytes(), 0);
}

static void *let_next_go(void *all) {
    let_go(all, atomic_fetch_add(&((users *)all)->next, 1));
    return NULL;
}

static void ends_on_any_thread(void) {
    users all;
    share(&all);
    pthread_t threads[USERS];
    for (int i = 0; i < USERS; i++) CHECK(!pthread_create(&threads[i], NULL, let_next_go, &all));
    for (int i = 0; i < USERS; i++) CHECK(!pthread_join(threads[i], NULL));
    CHECK_EQUAL(held_bytes(), 0);
}

static void outlives_a_shutdown(void) {
    users all;
    share(&all);
    let_go(&all, 0);
    ferry_shutdown();
    CHECK_HOLDS(all.values->dl_tensor.data, int, 1, 2, 3, 4, 5);
    for (int user = 1; user < USERS; user++) let_go(&all, user);
}

static void write_nine(void *values) {
    *(int *)values = 9;
}

static void waits_for_earlier_work(void) {
    struct CUstream_st *stream = late_stream_create();
    ferry_array *array = upload_three_rows(NULL);
    late_stream_call(stream, write_nine, ferry_values(array));
    DLManagedTensorVersioned *values;
    CHECK_OK(ferry_to_dlpack(&values, array, NULL));
    CHECK_HOLDS(values->dl_tensor.data, int, 9, 2);
    values->deleter(values);

    late_stream_call(stream, write_nine, (int *)ferry_values(array) + 1);
    struct ArrowArray rows;
    CHECK_OK(ferry_to_arrow(NULL, &rows, array, &(ferry_options){.stream = stream}));
    CHECK_HOLDS(rows.children[0]->buffers[1], int, 9, 9, 3);
    rows.release(&rows);
    CHECK_OK(ferry_free(array));
    late_stream_destroy(stream);
}

/* Padded sentences take every step there is: packing, narrowing and dropping the NULs. */
static void leaks_nothing_when_a_step_fails(ferry_options stored) {
    ferry_array *array = upload_sentences(&stored);
    const int64_t bytes = held_bytes();
    int failures = 0;
    for (bool has_failed = true; has_failed;) {
        struct ArrowSchema schema;
        struct ArrowDeviceArray exported;
        late_fail_call(++failures);
        const ferry_status status =
            ferry_to_arrow_device(&schema, &exported, array, &(ferry_options){.offsets32 = 1});
        has_failed = late_has_failed();
        late_fail_call(0);
        CHECK(has_failed || !status);
        CHECK_EQUAL(!schema.release, status != FERRY_OK);
        CHECK_EQUAL(!exported.array.release, status != FERRY_OK);
        if (schema.release) schema.release(&schema);
        if (exported.array.release) exported.array.release(&exported.array);
        CHECK_EQUAL(held_bytes(), bytes);
    }
    CHECK(failures > 5);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int last = 0; last < USERS; last++) ends_with_the_last_user(last);
    for (int round = 0; round < 50; round++) ends_on_any_thread();
    outlives_a_shutdown();
    if (test_backend_is("late")) {
        waits_for_earlier_work();
        leaks_nothing_when_a_step_fails((ferry_options){0});
        leaks_nothing_when_a_step_fails((ferry_options){.width = 8});
    }
    return test_finish();
}
