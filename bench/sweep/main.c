/* Every C and C++ call that moves or computes on an array, at each size and core count of grid.def,
 * beside its limit and its baseline. Rows are one malloc each, of full-range ints. A case is named
 * as "sweep: 1 MB on 4 cores", and scripts/gaps.py ranks the results.
 *
 * On the CPU backend there is no bus, flatten is one memcpy loop, and the other copies are memcpy.
 */
#include "../transfer/baselines.h"
#include "calls.h"

#include <stdio.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct size {
    const char *name;
    int64_t bytes;
    int shortest, longest;
    bool needs_full;
} size;

static const size SIZES[] = {
#define SIZE(...) {__VA_ARGS__},
#define CORES(count)
#include "grid.def"
#undef SIZE
#undef CORES
};

static const int CORE_COUNTS[] = {
#define SIZE(...)
#define CORES(count) count,
#include "grid.def"
};

typedef struct point {
    scene data;
    double rivals[RIVALS]; /* their seconds at this size; 0 until one is needed */
    bool is_slow, is_largest;

    int cores;
    bool has_most_cores;
    bool is_shown[RIVALS];
} point;

static bool is_due(const point *at, const call *timed) {
    switch (timed->where) {
    case LARGEST_ONCE: return !at->is_largest || at->has_most_cores;
    case NOT_LARGEST: return !at->is_largest;
    case ON_DEVICE: return !bench_on_gpu() || at->has_most_cores;
    default: return true;
    }
}

typedef struct lap {
    scene *data;
    const call *timed;
} lap;

static void get_ready(void *user) {
    const lap *self = user;
    free_result(self->data);
    if (self->timed->before) self->timed->before(self->data);
}

static void run(void *user) {
    const lap *self = user;
    self->timed->run(self->data);
}

/* Only the call is kept to the point's cores: preparing and checking have them all. */
static double call_seconds(point *at, const call *timed) {
    if (timed->prepare) timed->prepare(&at->data);
    let_threads_rest();
    bench_allow_cores(at->cores);
    const bench_job job = {run, &(lap){&at->data, timed}, get_ready, NULL, SWEEP_SECONDS};
    const double seconds = at->is_slow ? bench_brief_time(job) : bench_time(job);
    bench_allow_cores(0);
    timed->check(&at->data);
    free_result(&at->data);
    return seconds;
}

static void show_rival(point *at, rival which) {
    const bool is_bus = which == BUS_UP || which == BUS_DOWN;
    if (!which || at->is_shown[which] || (is_bus && !bench_on_gpu())) return;
    if (!at->rivals[which]) at->rivals[which] = rival_seconds(which, &at->data);
    bench_report(rival_method(which), at->data.rows.bytes, at->rivals[which]);
    at->is_shown[which] = true;
}

static void show_ratio(const point *at, const call *timed, rival which, double seconds,
                       double target) {
    if (!at->is_shown[which]) return;
    char what[80];
    snprintf(what, sizeof what, "%s, over %s", timed->name, rival_name(which));
    const double share = which == DEVICE_COPY ? timed->passes / 2.0 : 1;
    bench_at_least(what, at->rivals[which] * share / seconds, target);
}

static void time_calls(point *at, const call *table) {
    for (const call *timed = table; timed->name; timed++) {
        if (!is_due(at, timed)) continue;
        const double seconds = call_seconds(at, timed);
        show_rival(at, timed->limit);
        show_rival(at, timed->baseline);
        bench_report(timed->name, at->data.rows.bytes, seconds);
        show_ratio(at, timed, timed->limit, seconds, 0);
        show_ratio(at, timed, timed->baseline, seconds, NO_SLOWER);
    }
}

static void time_point(point *at) {
    for (int which = 0; which < RIVALS; which++) at->is_shown[which] = false;
    let_threads_rest();
    bench_allow_cores(at->cores);
    scene_start_arrays(&at->data);
    bench_allow_cores(0);
    time_calls(at, TRANSFERS);
    time_calls(at, VECTOR_CALLS);
    time_calls(at, OPERATIONS);
    scene_end_arrays(&at->data);
}

/* A machine with fewer cores than a count stops at all that it has. */
static void time_size(const size *of, bool is_largest) {
    const int available = bench_allow_cores(0);
    point at = {.is_slow = of->needs_full, .is_largest = is_largest};
    for (int i = 0; i < COUNT_OF(CORE_COUNTS) && !at.has_most_cores; i++) {
        at.cores = CORE_COUNTS[i] < available ? CORE_COUNTS[i] : available;
        at.has_most_cores = at.cores == available || i == COUNT_OF(CORE_COUNTS) - 1;
        if (!bench_case("sweep: %s on %d core%s", of->name, at.cores, at.cores > 1 ? "s" : ""))
            continue;
        if (!at.data.vectors)
            scene_make(
                &at.data,
                (recipe){.bytes = of->bytes, .shortest = of->shortest, .longest = of->longest});
        time_point(&at);
    }
    if (at.data.vectors) scene_free(&at.data);
}

int main(int argc, char **argv) {
    bench_start("sweep", argc, argv);
    ferry_shutdown();
    /* The first microsecond timings would otherwise meet an idle GPU's slow clocks. */
    for (int i = 0; i < 8 && bench_wants("sweep: "); i++) bare_bus_seconds(MB, true);
    for (int i = 0; i < COUNT_OF(SIZES); i++)
        if (bench_is_full() || !SIZES[i].needs_full) time_size(&SIZES[i], i == COUNT_OF(SIZES) - 1);
    return bench_finish();
}
