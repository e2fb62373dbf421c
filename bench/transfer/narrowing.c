/* What it costs to try narrowing on full-range values, where it does not pay. No option turns it
 * off, so this program holds the library's own objects, and the linker puts the function below
 * between the pipeline and its question. Both sides share one context, ring and array. */
#include "baselines.h"
#include "transfer/route.h"

#include <stdio.h>

static atomic_bool is_trying;

/* The linker gives these names. */
bool __real_route_may_narrow(const transfer *job, const segment *part);

bool __wrap_route_may_narrow(const transfer *job, const segment *part) {
    return is_trying && __real_route_may_narrow(job, part);
}

typedef struct trip {
    ferry_host host;
    ferry_array *array;
} trip;

static void try_narrowing(void *user) {
    (void)user;
    is_trying = true;
}

static void never_narrow(void *user) {
    (void)user;
    is_trying = false;
}

static void send_up(void *user) {
    const trip *self = user;
    BENCH_OK(ferry_refresh(self->array, &self->host, NULL));
}

static void fetch_down(void *user) {
    const trip *self = user;
    BENCH_OK(ferry_download(&self->host, self->array, NULL));
}

static sample usual_rows(int64_t bytes, int value_bits) {
    return sample_make(
        (recipe){.bytes = bytes, .shortest = 58, .longest = 1211, .value_bits = value_bits});
}

static trip trip_of(const sample *rows) {
    trip self = {sample_host(rows), NULL};
    BENCH_OK(ferry_create(&self.array, &self.host, NULL));
    return self;
}

/* Checks a round trip, and returns the bytes that crossed the bus. */
static int64_t check_trip(const sample *rows, void (*choose)(void *)) {
    const uint64_t checksum = sample_checksum(rows);
    trip self = trip_of(rows);
    const ferry_counters before = ferry_counters_of(NULL);
    choose(NULL);
    send_up(&self);
    sample_check_device(rows, ferry_values(self.array));
    sample_wipe(rows);
    fetch_down(&self);
    BENCH_CHECK(sample_checksum(rows) == checksum);
    const ferry_counters after = ferry_counters_of(NULL);
    BENCH_OK(ferry_free(self.array));
    return after.bytes_sent - before.bytes_sent + after.bytes_received - before.bytes_received;
}

/* The two sides differ if narrow values cross in fewer bytes on one of them alone. */
static bool sides_differ(int64_t bytes) {
    sample rows = usual_rows(bytes, 8);
    const int64_t tried = check_trip(&rows, try_narrowing), plain = check_trip(&rows, never_narrow);
    BENCH_CHECK(!bench_on_gpu() || plain >= 2 * rows.bytes);
    sample_free(&rows);
    return tried < plain;
}

static void compare(const sample *rows, trip *data, bool uploads) {
    bench_job tried = {uploads ? send_up : fetch_down, data, try_narrowing, NULL, 0.4};
    bench_job plain = tried;
    plain.before = never_narrow;
    double seconds[2];
    let_threads_rest();
    bench_time_in_turn(seconds, tried, plain);
    bench_report(uploads ? "ferry up" : "ferry down", rows->bytes, seconds[0]);
    bench_report(uploads ? "never narrowing up" : "never narrowing down", rows->bytes, seconds[1]);
    bench_at_most(uploads ? "time up, over never narrowing" : "time down, over never narrowing",
                  seconds[0] / seconds[1], 1.03);
}

static void time_size(int megabytes) {
    if (!bench_case("narrowing: %d MB of full-range ints", megabytes)) return;
    if (!sides_differ(16 * MB)) {
        puts("  Ferry never narrows with this backend and these cores");
        return;
    }
    sample rows = usual_rows(megabytes * MB, 0);
    const uint64_t checksum = sample_checksum(&rows);
    trip data = trip_of(&rows);
    compare(&rows, &data, true);
    sample_check_device(&rows, ferry_values(data.array));
    sample_wipe(&rows);
    compare(&rows, &data, false);
    BENCH_CHECK(sample_checksum(&rows) == checksum);
    BENCH_OK(ferry_free(data.array));
    sample_free(&rows);
}

int main(int argc, char **argv) {
    bench_start("narrowing", argc, argv);
    time_size(16);
    time_size(256);
    return bench_finish();
}
