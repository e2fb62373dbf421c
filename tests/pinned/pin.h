/* One array and its pin. */
#ifndef TESTS_PINNED_PIN_H
#define TESTS_PINNED_PIN_H

#include "fixtures.h"

typedef struct one_pin {
    ferry_array *array;
    ferry_pinned *pinned;
} one_pin;

static inline one_pin pin_open(ferry_host host, const ferry_options *options) {
    ferry_item item = {.host = host, .options = options};
    one_pin self;
    CHECK_OK(ferry_upload_all(&item, 1, NULL));
    CHECK_OK(ferry_pin(&self.pinned, &item, 1, NULL));
    self.array = item.array;
    return self;
}

static inline void pin_close(one_pin self) {
    CHECK_OK(ferry_unpin(self.pinned));
    CHECK_OK(ferry_free(self.array));
}

/* The obstacle has this text in it; or with NULL, there is none. */
static inline bool has_obstacle(one_pin self, const char *text) {
    const char *obstacle = ferry_pin_info_of(self.pinned).obstacle;
    if (test_backend_is("cpu")) return obstacle;
    return text ? obstacle && strstr(obstacle, text) : !obstacle;
}

/* Queues a push or pull, and returns what it came to. */
static inline ferry_status run_queued(ferry_status (*call)(ferry_pinned *, const ferry_options *),
                                      one_pin self) {
    const ferry_options options = {.stream = stream_create()};
    ferry_status status = call(self.pinned, &options);
    if (!status) status = ferry_pin_wait(self.pinned, &options);
    stream_destroy(options.stream);
    return status;
}

/* Both ways, queued, with two editions from this one on. The array must be packed. */
static inline void check_round_trip(one_pin self, const int_rows *rows, int edition) {
    rows_write(rows, edition);
    CHECK_OK(run_queued(ferry_push, self));
    CHECK(packed_holds(ferry_values(self.array), rows, edition));
    rows_write(rows, edition + 1);
    CHECK_OK(run_queued(ferry_pull, self));
    CHECK(rows_hold(rows, edition));
}

#endif
