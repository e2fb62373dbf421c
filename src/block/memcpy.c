/* ferry_memcpy: one block as a source of the engine. */
#include "base/error.h"
#include "base/simd/simd.h"
#include "context/context.h"

enum { HOST_GRAIN_BYTES = 128 * KIB };

typedef struct host_copy {
    char *to;
    const char *from;
    bool streaming;
} host_copy;

static void copy_share(void *user, int64_t first, int64_t last) {
    const host_copy *job = user;
    if (!job->streaming) {
        memcpy(job->to + first, job->from + first, (size_t)(last - first));
        return;
    }
    simd()->copy(job->to + first, job->from + first, last - first, true);
    simd()->fence();
}

static ferry_status copy(const ferry_work *work, char *to, const char *from, int64_t bytes) {
    const memory_kind to_kind = work_classify(work, to, 1),
                      from_kind = work_classify(work, from, 1);
    const bool uploads = to_kind >= MEMORY_DEVICE, downloads = from_kind >= MEMORY_DEVICE;
    /* A kernel would fault where cudaMemcpy refuses, and a fault lasts as long as the process. */
    if (bytes > ONE_COPY_BYTES &&
        ((uploads && work_classify(work, to + bytes - 1, 1) != to_kind) ||
         (downloads && work_classify(work, from + bytes - 1, 1) != from_kind)))
        return FAIL(FERRY_ERROR_ARGUMENT, "the copy runs past the end of the device memory");
    if (uploads && downloads) {
        TRY(work_device(work)->backend->copy(work_device(work), to, from, (size_t)bytes,
                                             work->stream));
        return work->waits ? work_wait(work, work->stream) : FERRY_OK;
    }
    if (!work->waits) TRY(work_wait(work, work->stream));
    if (!uploads && !downloads) {
        workers_for(work->context->workers, bytes, HOST_GRAIN_BYTES, copy_share,
                    &(host_copy){to, from, bytes >= (int64_t)16 * MIB});
        return FERRY_OK;
    }
    /* Narrowing needs kernels, which cannot reach another device's memory. */
    const bool is_own = to_kind != MEMORY_OTHER_DEVICE && from_kind != MEMORY_OTHER_DEVICE;
    const segment block = {.bytes = bytes,
                           .block = uploads ? (char *)from : to,
                           .device = uploads ? to : (char *)from,
                           .element_bytes = is_own ? sizeof(int32_t) : 0};
    return work_transfer(work, uploads ? UPLOAD : DOWNLOAD, &block, 1);
}

ferry_status ferry_memcpy(void *destination, const void *source, size_t bytes,
                          const ferry_options *options) {
    TRY(options_settle(&options, OPTIONS_ORDER, NULL));
    if (bytes > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "%zu bytes overflow the limit of 2^48", bytes);
    if (bytes) {
        REQUIRE(destination);
        REQUIRE(source);
    }
    const uintptr_t to = (uintptr_t)destination, from = (uintptr_t)source;
    if ((to > from ? to - from : from - to) < bytes)
        return FAIL(FERRY_ERROR_ARGUMENT, "the source and the destination overlap");
    ferry_work work;
    TRY(work_enter(&work, NULL, options, STREAM_QUEUE));
    return work_leave(&work, bytes ? copy(&work, destination, source, (int64_t)bytes) : FERRY_OK);
}
