/* Calls that read on the host, or check before they queue, still come after earlier work. */
#include "fixtures.h"

#include <ferry/batches.h>
#include <ferry/interop.h>
#include <ferry/ops.h>
#include <ferry/pack.h>

static ferry_array *upload(ferry_host host, const ferry_options *options) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, options));
    return array;
}

static void lengths_from_a_kernel(const ferry_options *in_stream) {
    int *lengths = device_copy_of((int[]){1, 1}, 8), *later = device_copy_of((int[]){3, 2}, 8);
    int *rows[] = {device_copy_of((int[]){1, 2, 3}, 12), device_copy_of((int[]){4, 5}, 8)};
    const ferry_host host = ferry_jagged(&rows[0], 2, lengths);
    stream_copy_slowly(in_stream->stream, lengths, later, 8);
    ferry_task *task;
    ferry_array *array;
    CHECK_OK(ferry_upload_async(&task, &array, &host, NULL));
    CHECK_OK(ferry_wait(task));
    CHECK_EQUAL(ferry_info_of(array).count, 5);
    CHECK_OK(ferry_free(array));
    void *all[] = {lengths, later, rows[0], rows[1]};
    for (int i = 0; i < COUNT_OF(all); i++) gpu_free(all[i]);
}

static void after_a_queued_refresh(const ferry_options *in_stream) {
    const double unfit[] = {4, 0.5}, whole[] = {1, 2};
    const ferry_host first = ferry_dense1(&unfit[0], 2), second = ferry_dense1(&whole[0], 2);
    const ferry_options elsewhere = {.stream = stream_create()};
    ferry_array *array = upload(first, NULL);
    int *on_device = device_copy_of((int[]){0, 0}, 8);
    const ferry_host to = ferry_dense1(on_device, 2);
    ferry_task *refresh, *download;
    CHECK_OK(ferry_refresh_async(&refresh, array, &second, in_stream));
    CHECK_OK(ferry_download_async(
        &download, &to, array, &(ferry_options){.stream = elsewhere.stream, .type = FERRY_INT32}));
    CHECK_OK(ferry_wait(download));
    CHECK_OK(ferry_wait(refresh));
    CHECK(device_equals(on_device, (int[]){1, 2}, 8));

    ferry_packer *packer;
    double packed[2];
    CHECK_OK(ferry_refresh_async(&refresh, array, &first, in_stream));
    CHECK_OK(ferry_packer_of_array(&packer, array, NULL, &elsewhere));
    CHECK_OK(ferry_pack(packed, packer, 0, sizeof packed));
    ferry_packer_close(packer);
    CHECK(packed[0] == 4 && packed[1] == 0.5);
    CHECK_OK(ferry_wait(refresh));
    CHECK_OK(ferry_free(array));
    gpu_free(on_device);
    stream_destroy(elsewhere.stream);
}

static ferry_status twice(const ferry_batch *batch, void *user) {
    (void)user;
    return ferry_scale(batch->array, batch->array, 2, batch->options);
}

static void after_a_pull(const ferry_options *in_stream) {
    double *row = host_allocate(2, sizeof *row);
    ferry_item item = {.host = ferry_dense1(row, 2)};
    ferry_array *ints = upload(item.host, &(ferry_options){.type = FERRY_INT32});
    ferry_pinned *pinned;
    row[0] = 0.5;
    CHECK_OK(ferry_upload_all(&item, 1, NULL));
    CHECK_OK(ferry_pin(&pinned, &item, 1, NULL));

    ferry_task *task;
    CHECK_OK(ferry_fill(item.array, 3, in_stream));
    CHECK_OK(ferry_pull(pinned, in_stream));
    CHECK_OK(ferry_refresh_async(&task, ints, &item.host, NULL));
    CHECK_OK(ferry_wait(task));
    CHECK(device_equals(ferry_values(ints), (int[]){3, 3}, 8));

    CHECK_OK(ferry_fill(item.array, 10, in_stream));
    CHECK_OK(ferry_pull(pinned, in_stream));
    const ferry_batch_job job = {.function = twice, .write_back = 1};
    CHECK_OK(ferry_for_batches(NULL, &item.host, &job, in_stream));
    CHECK(row[0] == 20 && row[1] == 20);
    CHECK_OK(ferry_unpin(pinned));
    CHECK_OK(ferry_free(item.array));
    CHECK_OK(ferry_free(ints));
    free(row);
}

static void a_free_of_the_callers_memory(const ferry_options *in_stream) {
    int one = 1, *room = gpu_allocate(sizeof one), *five = device_copy_of(&(int){5}, sizeof one);
    const ferry_options into = {.into = room, .into_bytes = sizeof one};
    ferry_item items[] = {{.host = ferry_dense1(&one, 1), .options = &into},
                          {.host = ferry_dense1(&one, 1)}};
    CHECK_OK(ferry_upload_all(items, 2, NULL));
    stream_copy_slowly(in_stream->stream, room, five, sizeof one);
    CHECK_OK(ferry_free(items[0].array));
    CHECK(test_backend_is("cuda") ? device_equals(room, &(int){5}, sizeof one) : *room == 5);
    CHECK_OK(ferry_free(items[1].array));
    gpu_free(room);
    gpu_free(five);
}

/* The CPU backend ignores a stream, so its export must be ready on return. */
static void an_export_on_the_cpu(void) {
    enum { COUNT = 1 << 22 };
    int *values = host_allocate(COUNT, sizeof *values);
    const ferry_options options = {.stream = (struct CUstream_st *)values};
    const ferry_host host = ferry_dense1(values, COUNT);
    ferry_array *array = upload(host, NULL);
    values[COUNT - 1] = 7;
    ferry_task *task;
    DLManagedTensorVersioned *tensor;
    CHECK_OK(ferry_refresh_async(&task, array, &host, &options));
    CHECK_OK(ferry_to_dlpack(&tensor, array, &options));
    CHECK_EQUAL(((int *)tensor->dl_tensor.data)[COUNT - 1], 7);
    CHECK_OK(ferry_wait(task));
    tensor->deleter(tensor);
    CHECK_OK(ferry_free(array));
    free(values);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const ferry_options in_stream = {.stream = stream_create()};
    lengths_from_a_kernel(&in_stream);
    after_a_queued_refresh(&in_stream);
    after_a_pull(&in_stream);
    a_free_of_the_callers_memory(&in_stream);
    if (test_backend_is("cpu")) an_export_on_the_cpu();
    stream_destroy(in_stream.stream);
    return test_finish();
}
