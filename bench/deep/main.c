/* Deep copy against the code that people write by hand for one struct. */
#include "contest.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static ferry_context *helpers;

void in_parallel(int64_t count, range_body *body, void *user) {
    ferry_parallel_for_(helpers, count, 4096, body, user);
}

void *allocate(size_t bytes) {
    void *memory = malloc(bytes);
    BENCH_CHECK(memory);
    return memory;
}

static void clear(void *memory, int64_t first, int64_t last) {
    memset((char *)memory + first, 0, (size_t)(last - first));
}

void *allocate_ready(size_t bytes) {
    void *memory = NULL;
    BENCH_CHECK(!posix_memalign(&memory, 2 << 20, bytes));
    madvise(memory, bytes, MADV_HUGEPAGE);
    in_parallel((int64_t)bytes, clear, memory);
    return memory;
}

typedef struct trial {
    const contest *data;
    method way;
    void *root;
} trial;

static void release(void *user) {
    trial *self = user;
    if (self->root && self->way.release) self->way.release(self->way.user);
    self->root = NULL;
}

static void upload(void *user) {
    trial *self = user;
    self->root = self->way.upload(self->way.user);
}

static void check_device(void *user) {
    const trial *self = user;
    self->data->check_device(self->data->user, self->root);
}

static void spoil(void *user) {
    const contest *data = ((trial *)user)->data;
    in_parallel(data->items, data->spoil, data->user);
}

static void download(void *user) {
    const trial *self = user;
    self->way.download(self->way.user);
}

static void check_host(void *user) {
    const contest *data = ((trial *)user)->data;
    in_parallel(data->items, data->check_host, data->user);
}

static double time_once(bench_job job) {
    job.before(job.user);
    const double start = bench_now();
    job.run(job.user);
    const double seconds = bench_now() - start;
    job.after(job.user);
    return seconds;
}

static double report(const trial *self, const char *direction, bench_job job) {
    char name[96];
    snprintf(name, sizeof name, "%s, %s", self->way.name, direction);
    job.seconds = 0.1;
    return bench_report(name, self->data->bytes,
                        self->way.runs_once ? time_once(job) : bench_time(job));
}

round_trip time_method(const contest *data, method way) {
    trial self = {data, way, NULL};
    round_trip times = {0};
    times.up = report(&self, "up", (bench_job){upload, &self, release, check_device, 0});
    self.way.runs_once = false;
    times.down = report(&self, "down", (bench_job){download, &self, spoil, check_host, 0});
    release(&self);
    return times;
}

typedef struct ferry_way {
    const ferry_graph *graph;
    ferry_deep *copy;
    size_t peak_host_bytes;
} ferry_way;

static void *ferry_up(void *user) {
    ferry_way *self = user;
    BENCH_OK(ferry_deep_upload(&self->copy, self->graph, NULL));
    return ferry_deep_find(self->copy, self->graph->root);
}

static void ferry_down(void *user) {
    const ferry_way *self = user;
    BENCH_OK(ferry_deep_download(self->graph, self->copy, NULL));
}

static void ferry_release(void *user) {
    ferry_way *self = user;
    self->peak_host_bytes = ferry_deep_info_of(self->copy).peak_host_bytes;
    BENCH_OK(ferry_deep_free(self->copy));
}

round_trip time_ferry(const contest *data, const char *name) {
    ferry_way way = {&data->graph, NULL, 0};
    round_trip times =
        time_method(data, (method){name, ferry_up, ferry_down, ferry_release, &way, false});
    times.bookkeeping = (double)way.peak_host_bytes / (double)data->objects;
    return times;
}

void compare_trips(const char *what, round_trip theirs, round_trip ours, double target) {
    char name[96];
    snprintf(name, sizeof name, "up, against %s", what);
    bench_at_least(name, theirs.up / ours.up, target);
    snprintf(name, sizeof name, "down, against %s", what);
    bench_at_least(name, theirs.down / ours.down, target);
}

int main(int argc, char **argv) {
    bench_start("deep", argc, argv);
    BENCH_OK(
        ferry_context_create(&helpers, &(ferry_context_options){.backend = FERRY_BACKEND_CPU}));
    bench_arrays();
    bench_nodes();
    bench_tables();
    ferry_context_destroy(helpers);
    return bench_finish();
}
