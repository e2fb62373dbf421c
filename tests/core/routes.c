/* Each way across the bus is taken when it should be, and brings the right bytes. */
#include "base/simd/simd.h"
#include "context/context.h"
#include "fixtures.h"
#include "transfer/transfer.h"

/* Returns a bit for each route that batches took since the last call. */
static unsigned routes_taken(const ferry_context *context) {
    unsigned routes = 0;
    for (int way = 0; way < ROUTES; way++)
        routes |= (unsigned)(atomic_exchange(&context->engine->batches[way], 0) != 0) << way;
    return routes;
}

static void check_routes(int threads, int64_t bytes, uint64_t mask, route up, route down) {
    ferry_context *context = test_context(&(ferry_context_options){.threads = threads});
    const int64_t count = bytes / (int64_t)sizeof(uint64_t);
    uint64_t seed = 1, *values = host_allocate(count, sizeof *values),
             *back = host_allocate(count, sizeof *back);
    for (int64_t i = 0; i < count; i++) values[i] = test_random(&seed) & mask;
    const ferry_host from = ferry_dense1(values, count), to = ferry_dense1(back, count);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &from, &(ferry_options){.context = context}));
    CHECK_EQUAL(routes_taken(context), 1U << up);
    CHECK(device_equals(ferry_values(array), values, (size_t)bytes));
    CHECK_OK(ferry_download(&to, array, NULL));
    /* A download must try narrowing to learn whether it pays. */
    const unsigned tries = threads >= FILLING_THREADS ? 1U << ROUTE_NARROWED : 0;
    CHECK_EQUAL(routes_taken(context) & ~(down == ROUTE_NARROWED ? 1U << ROUTE_KERNEL : 0),
                1U << down | tries);
    CHECK(!memcmp(back, values, (size_t)bytes));
    CHECK_OK(ferry_free(array));
    ferry_context_destroy(context);
    free(back);
    free(values);
}

/* Kernels move whole vectors, so an odd address needs a copy engine, as a full GPU does. */
static void check_copy_engines(void) {
    const int64_t bytes = LONG_TRANSFER_BYTES;
    const route expected = cache_can_demote() ? ROUTE_DEMOTED : ROUTE_COPY;
    const ferry_options options = {
        .context = test_context(&(ferry_context_options){.threads = DEMOTING_THREADS})};
    char *memory = gpu_allocate((size_t)bytes + 1), *values = host_allocate(bytes, 1),
         *back = host_allocate(bytes, 1);
    for (int64_t i = 0; i < bytes; i++) values[i] = (char)(i % 251);
    CHECK_OK(ferry_memcpy(memory + 1, values, (size_t)bytes, &options));
    CHECK_EQUAL(routes_taken(options.context), 1U << expected);
    CHECK(device_equals(memory + 1, values, (size_t)bytes));
    CHECK_OK(ferry_memcpy(back, memory + 1, (size_t)bytes, &options));
    CHECK_EQUAL(routes_taken(options.context), 1U << expected);
    CHECK(!memcmp(back, values, (size_t)bytes));
    ferry_context_destroy(options.context);
    gpu_free(memory);
    free(back);
    free(values);
}

/* No kernel may run then, not even for an index that is usually built on the device. */
static void check_shared_device(void) {
    const ferry_options options = {
        .context = test_context(&(ferry_context_options){.threads = FILLING_THREADS})};
    int_rows rows = rows_make(1, 20000, 0, 80);
    const ferry_host host = rows_host(&rows);
    options.context->engine->shared_until = INT64_MAX;
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &options));
    CHECK_EQUAL(ferry_counters_of(options.context).staging_bytes, 0);
    CHECK(device_pointer_at(ferry_pointer(array, int, 2), 1) ==
          (int *)ferry_values(array) + rows.lengths[0]);
    rows_write(&rows, 1);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(&rows, 0));
    CHECK_EQUAL(routes_taken(options.context), 1U << ROUTE_COPY);
    CHECK_OK(ferry_free(array));
    ferry_context_destroy(options.context);
    rows_free(&rows);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (test_backend_is("cpu")) test_skip("the CPU backend has no bus");
    check_routes(1, LONG_TRANSFER_BYTES, UINT64_MAX, ROUTE_COPY, ROUTE_KERNEL);
    check_routes(FILLING_THREADS, LONG_TRANSFER_BYTES / 2, UINT64_MAX, ROUTE_COPY, ROUTE_KERNEL);
    check_routes(FILLING_THREADS, LONG_TRANSFER_BYTES, UINT64_MAX, ROUTE_KERNEL, ROUTE_KERNEL);
    check_routes(FILLING_THREADS, LONG_TRANSFER_BYTES, UINT8_MAX, ROUTE_NARROWED, ROUTE_NARROWED);
    check_copy_engines();
    check_shared_device();
    return test_finish();
}
