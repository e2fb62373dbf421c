/* Transforms in a caller's graph. */
#include "fixtures.h"
#include "late_backend.h"
#include "samples.h"
#include "tuning/fft.h"

/* A transform there and back, each into an array of its own. */
typedef struct round_trip {
    samples data, expected;
    int dimensions;
    ferry_array *input, *spectrum, *back;
} round_trip;

static round_trip trip_open(samples data, int dimensions, const ferry_options *layout) {
    round_trip self = {.data = data, .dimensions = dimensions};
    self.expected = samples_transform(&data, dimensions, false);
    self.input = samples_upload(&data, NULL);
    self.spectrum = samples_create(&self.expected, layout);
    self.back = samples_create(&data, NULL);
    return self;
}

static void trip_queue(const round_trip *self, struct CUstream_st *stream) {
    const ferry_options options = {.stream = stream};
    CHECK_OK(ferry_fft_into(self->spectrum, self->input, self->dimensions, 0, &options));
    CHECK_OK(ferry_fft_into(self->back, self->spectrum, self->dimensions, FERRY_INVERSE, &options));
}

static void clear(const ferry_array *array) {
    const size_t bytes = ferry_info_of(array).value_bytes;
    void *zeros = host_allocate((int64_t)bytes, 1);
    CHECK_OK(ferry_memcpy(ferry_values(array), zeros, bytes, NULL));
    free(zeros);
}

static void trip_check_and_clear(const round_trip *self) {
    CHECK_NEAR(self->spectrum, &self->expected);
    CHECK_NEAR(self->back, &self->data);
    clear(self->spectrum);
    clear(self->back);
}

static void trip_close(round_trip *self) {
    CHECK_OK(ferry_free(self->input));
    CHECK_OK(ferry_free(self->spectrum));
    CHECK_OK(ferry_free(self->back));
    samples_free(&self->data);
    samples_free(&self->expected);
}

/* Fills every set of the cache with newer plans. cuFFT would take too long over so many. */
static void crowd_out_plans(void) {
    samples data = samples_make(FERRY_COMPLEX64, 2, (const int64_t[]){2, 2}, NULL);
    for (int pitch = 3; !test_backend_is("cuda") && pitch < 2 * PLAN_SETS * PLAN_WAYS; pitch++) {
        ferry_array *array = samples_create(&data, &(ferry_options){.width = pitch});
        CHECK_OK(ferry_fft_into(array, array, 1, FERRY_FORWARD, NULL));
        CHECK_OK(ferry_free(array));
    }
    samples_free(&data);
}

/* One graph has all the trips but the last, which runs beside it and has the first one's plans. */
static void replays(const round_trip *trips, int count) {
    struct CUstream_st *stream = stream_create(), *other = stream_create();
    for (int i = 0; i < count; i++) trip_queue(&trips[i], stream);
    for (int i = 0; i < count; i++) trip_check_and_clear(&trips[i]);
    capture_begin(stream);
    for (int i = 0; i < count - 1; i++) trip_queue(&trips[i], stream);
    struct CUgraphExec_st *graph = capture_end(stream);
    for (int round = 0; round < 3; round++) {
        if (round == 1) CHECK_OK(ferry_trim(NULL));
        if (round == 2) crowd_out_plans();
        graph_launch(graph, round ? other : stream);
        trip_queue(&trips[count - 1], round ? stream : other);
        for (int i = 0; i < count; i++) trip_check_and_clear(&trips[i]);
    }
    graph_destroy(graph);
    stream_destroy(stream);
    stream_destroy(other);
}

/* There are no plans at first, and again once the graph that held them has ended. */
static void refusals_leave_the_capture_whole(const round_trip *planned, const round_trip *fresh) {
    const ferry_options options = {.stream = stream_create()};
    ferry_array *made;
    trip_queue(planned, NULL);
    trip_check_and_clear(planned);
    capture_begin(options.stream);
    CHECK_FAILS(ferry_fft_into(fresh->spectrum, fresh->input, fresh->dimensions, 0, &options),
                FERRY_ERROR_CAPTURE, "make the same call once before the capture");
    CHECK_FAILS(ferry_fft(&made, planned->input, planned->dimensions, 0, &options),
                FERRY_ERROR_CAPTURE, "capture ferry_fft_into");
    trip_queue(planned, options.stream);
    struct CUgraphExec_st *graph = capture_end(options.stream);
    graph_launch(graph, options.stream);
    trip_check_and_clear(planned);
    graph_destroy(graph);

    /* The refused call did not make its result the spectrum of real data. */
    CHECK_OK(ferry_fft(&made, fresh->spectrum, fresh->dimensions, FERRY_INVERSE, NULL));
    CHECK_EQUAL(ferry_info_of(made).element.type, fresh->expected.type);
    CHECK_OK(ferry_free(made));
    stream_destroy(options.stream);
}

static void graphs_leave_nothing(const round_trip *trip, int64_t bytes_before) {
    const ferry_options options = {.stream = stream_create()};
    CHECK_OK(ferry_trim(NULL));
    CHECK_EQUAL(late_device_bytes() - ferry_counters_of(NULL).staging_bytes, bytes_before);
    capture_begin(options.stream);
    CHECK_FAILS(ferry_fft_into(trip->spectrum, trip->input, trip->dimensions, 0, &options),
                FERRY_ERROR_CAPTURE, "no plan yet");
    graph_destroy(capture_end(options.stream));
    stream_destroy(options.stream);
}

int main(int argc, char **argv) {
    samples_start(argc, argv);
    const int64_t extents[] = {131, 16}, rows[] = {5, 0};
    const int64_t lengths[] = {67, 4, 0, 67, 16}, swapped[] = {4, 67, 67, 16, 0};
    int64_t chirped[30];
    for (int i = 0; i < 30; i++) chirped[i] = 30 - i;
    chirp_as_on_gpu();
    const ferry_options columns = {.layout = FERRY_COLUMN_MAJOR};
    round_trip trips[] = {
        trip_open(samples_make(FERRY_FLOAT32, 2, extents, NULL), 2, &columns),
        trip_open(samples_make(FERRY_FLOAT32, 2, rows, lengths), 1, NULL),
        trip_open(samples_make(FERRY_FLOAT32, 2, rows, swapped), 1, NULL),
        trip_open(samples_make(FERRY_COMPLEX64, 2, (int64_t[]){30, 0}, chirped), 1, NULL),
        trip_open(samples_make(FERRY_FLOAT32, 2, extents, NULL), 2, &columns)};
    const int64_t bytes = late_device_bytes() - ferry_counters_of(NULL).staging_bytes;
    refusals_leave_the_capture_whole(&trips[0], &trips[1]);
    replays(trips, COUNT_OF(trips));
    if (test_backend_is("late")) graphs_leave_nothing(&trips[0], bytes);
    for (int i = 0; i < COUNT_OF(trips); i++) trip_close(&trips[i]);
    return test_finish();
}
