#include "attempts.h"

#include "inject.h"
#include "late_backend.h"

#include "extend.h"
#include <inttypes.h>
#include <stdio.h>

static const char *const fault_names[] = {"allocation", "allocations from", "thread start",
                                          "backend call"};

static void check_error(fault kind, ferry_status status) {
    CHECK(strcmp(ferry_last_error(), "stale") != 0);
    CHECK_EQUAL(ferry_last_status(), status);
    if (kind == BACKEND_CALL)
        CHECK(strstr(ferry_last_error(), "on purpose") != NULL);
    else
        CHECK(status == FERRY_ERROR_HOST_MEMORY || status == FERRY_ERROR_DEVICE_MEMORY);
}

/* Returns whether the call came as far as the fault. */
static bool attempt(const trial *each, scene *stage, party self, fault kind, int64_t n) {
    const int64_t blocks = inject_live_blocks(), objects = late_live_objects();
    trial_prepare(each, stage);
    ferry_fail(FERRY_OK, "stale");
    if (self.is_victim) inject_arm(kind, n);
    const ferry_status status = each->call(stage);
    bool was_reached = self.is_victim && inject_disarm();
    if (self.is_true_anywhere) was_reached = self.is_true_anywhere(was_reached);
    /* Ferry may get by without a thread or a block, but not without the device. */
    if (!was_reached) CHECK_OK(status);
    if (was_reached && kind == BACKEND_CALL && !(each->traits & FREES_QUIETLY))
        CHECK(status != FERRY_OK);
    if (status) check_error(kind, status);
    each->verify(stage, status);
    if (status) trial_run(each, stage);

    CHECK_OK(scene_clear(stage));
    if (stage->options.stream) late_stream_wait(stage->options.stream);
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
    ferry_shutdown();
    CHECK_EQUAL(late_live_objects(), objects);
    CHECK_EQUAL(inject_live_threads(), 0);
    CHECK_EQUAL(inject_live_blocks(), blocks);
    return was_reached;
}

static int64_t faults_reached[FAULT_KINDS];

void attempt_every_fault(const trial *each, scene *stage, party self) {
    for (fault kind = 0; kind < FAULT_KINDS; kind++) {
        printf("\n%s, %d elements%s, %s", each->name, stage->count,
               stage->options.stream ? ", in a stream" : "", fault_names[kind]);
        for (int64_t n = 1; printf(" %" PRId64, n), attempt(each, stage, self, kind, n); n++)
            faults_reached[kind]++;
    }
}

void check_every_kind_was_reached(void) {
    for (fault kind = 0; kind < FAULT_KINDS; kind++)
        CHECK(faults_reached[kind] > 0 || (kind == BACKEND_CALL && test_backend_is("cpu")));
}
