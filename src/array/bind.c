/* The library's half of ferry_bind and ferry_into. */
#include "array/array.h"
#include "base/error.h"

static ferry_status find_variable(void **address, const void *symbol, ferry_symbol_finder_ find) {
    if (!find)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "the array is on a GPU, but this file was not compiled by nvcc, so it has no "
                    "device variable: compile it with nvcc, or set FERRY_BACKEND=cpu");
    const int error = find(address, symbol);
    if (!error) return FERRY_OK;
    enum { INVALID_VALUE = 1, INVALID_SYMBOL = 13, SYMBOL_NOT_FOUND = 500 }; /* of cudaError_t */
    if (error != INVALID_VALUE && error != INVALID_SYMBOL && error != SYMBOL_NOT_FOUND)
        return FAIL(FERRY_ERROR_DEVICE, "CUDA reported error %d while looking up the variable",
                    error);
    return FAIL(FERRY_ERROR_ARGUMENT,
                "CUDA does not know the variable (error %d): it must be declared "
                "__device__",
                error);
}

/* The lookup comes after entering, because each device has its own copy of the variable. */
static ferry_status bind_on_device(const ferry_work *work, const void *symbol,
                                   ferry_symbol_finder_ find, void *root) {
    void *address;
    TRY(find_variable(&address, symbol, find));
    return work_transfer(
        work, UPLOAD, &(segment){.bytes = sizeof root, .block = (char *)&root, .device = address},
        1);
}

ferry_status ferry_bind_variable_(void *host_variable, const void *symbol,
                                  ferry_symbol_finder_ find, const ferry_array *array,
                                  ferry_element element, int depth, const ferry_options *options) {
    void *root;
    TRY(array_typed_root(&root, array, element, depth));
    ferry_work work;
    TRY(array_enter(&work, array, &options, OPTIONS_ORDER, STREAM_WAIT));
    if (work.backend == FERRY_BACKEND_CUDA)
        return work_leave(&work, bind_on_device(&work, symbol, find, root));
    memcpy(host_variable, &root, sizeof root);
    return work_leave(&work, FERRY_OK);
}

ferry_status ferry_into_variable_(ferry_options *options, const void *symbol,
                                  ferry_symbol_finder_ find, size_t bytes) {
    REQUIRE(options);
    const ferry_options *settled = options;
    TRY(options_settle(&settled, OPTIONS_NEW, NULL));
    ferry_work work;
    TRY(work_enter(&work, NULL, options, STREAM_QUEUE));
    if (work.backend != FERRY_BACKEND_CUDA)
        return work_leave(
            &work, FAIL(FERRY_ERROR_UNSUPPORTED, "the CPU backend cannot use a __device__ array"));
    ferry_status status = find_variable(&options->into, symbol, find);
    if (!status) options->into_bytes = bytes;
    return work_leave(&work, status);
}
