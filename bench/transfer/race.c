#include "race.h"

const race FORM = {
    .goals = {.bus_up = 0.7, .bus_down = 0.7}, .without_flatten = true, .without_expert = true};

typedef struct lap {
    const race *race;
    ferry_array *array;
} lap;

static void upload(void *user) {
    lap *self = user;
    BENCH_OK(ferry_upload(&self->array, &self->race->host, &self->race->options));
}

static void download(void *user) {
    const lap *self = user;
    BENCH_OK(ferry_download(&self->race->host, self->array, NULL));
}

static void free_array(void *user) {
    lap *self = user;
    BENCH_OK(ferry_free(self->array));
    self->array = NULL;
}

static void time_ferry(const race *self, double seconds[2]) {
    lap job = {self, NULL};
    const double allowed = 0.05 + (double)self->rows->bytes * 1e-10;
    const sample *stored = self->stored ? self->stored : self->rows;
    const uint64_t checksum = sample_checksum(stored);
    let_threads_rest();
    seconds[0] = bench_time(
        (bench_job){.run = upload, .user = &job, .before = free_array, .seconds = allowed});
    if (self->check)
        self->check(self, job.array);
    else
        sample_check_device(self->rows, ferry_values(job.array));
    (self->wipe ? self->wipe : sample_wipe)(stored);
    let_threads_rest();
    seconds[1] = bench_time((bench_job){.run = download, .user = &job, .seconds = allowed});
    BENCH_CHECK(sample_checksum(stored) == checksum);
    free_array(&job);
}

void race_run(race self) {
    const sample *rows = self.rows;
    const int64_t bytes = rows->bytes;
    double ferry[2];
    time_ferry(&self, ferry);
    const double up = bench_report("ferry up", bytes, ferry[0]);
    const double down = bench_report("ferry down", bytes, ferry[1]);
    if (bench_on_gpu()) {
        const double bus_up = bench_report("bus up", bytes, bare_bus_seconds((size_t)bytes, true));
        const double bus_down =
            bench_report("bus down", bytes, bare_bus_seconds((size_t)bytes, false));
        bench_at_least("up, over the bus", bus_up / up, self.goals.bus_up);
        bench_at_least("down, over the bus", bus_down / down, self.goals.bus_down);
    }
    if (!self.without_expert) {
        const double expert_up =
            bench_report("expert up", bytes, expert_seconds(rows, true, self.find_length));
        const double expert_down =
            bench_report("expert down", bytes, expert_seconds(rows, false, self.find_length));
        bench_at_least("up, over expert", expert_up / up, self.goals.expert_up);
        bench_at_least("down, over expert", expert_down / down, self.goals.expert_down);
    }
    if (!self.without_flatten) {
        const double flatten_up = bench_report("flatten up", bytes, flatten_seconds(rows, true));
        const double flatten_down =
            bench_report("flatten down", bytes, flatten_seconds(rows, false));
        bench_at_least("up, over flatten", flatten_up / up,
                       self.goals.flatten_up ? self.goals.flatten_up : NO_SLOWER);
        bench_at_least("down, over flatten", flatten_down / down, NO_SLOWER);
    }
    if (self.goals.bus_up > 1)
        bench_report("threads only reading the rows", bytes, reading_seconds(rows));
    if (self.with_per_row && bench_on_gpu())
        bench_report("per row up", bytes, per_row_seconds(rows));
}
