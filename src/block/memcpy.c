/* ferry_memcpy: one block as a source of the engine. */
#include "base/error.h"
#include "context/context.h"

/* Managed memory counts as the device's, as it does for cudaMemcpy, so no page moves to the host.
 */
static ferry_status copy(const ferry_work *work, char *to, const char *from, int64_t bytes) {
    const memory_kind to_kind = work_classify(work, to, 1),
                      from_kind = work_classify(work, from, 1);
    const bool uploads = to_kind >= MEMORY_MANAGED, downloads = from_kind >= MEMORY_MANAGED;
    if (uploads) TRY(work_check_reach(work, to, bytes, "the destination"));
    if (downloads) TRY(work_check_reach(work, from, bytes, "the source"));
    if (uploads && downloads) {
        TRY(work_device(work)->backend->copy(work_device(work), to, from, (size_t)bytes,
                                             work->stream));
        return work->waits ? work_wait(work, work->stream) : FERRY_OK;
    }
    if (!work->waits) TRY(work_wait(work, work->stream));
    segment block = {.bytes = bytes, .block = downloads ? to : (char *)from};
    if (!uploads && !downloads)
        return segment_move_parallel(&block,
                                     &(host_range){0, bytes, to, UPLOAD, bytes >= STREAMING_BYTES},
                                     work->context->workers);
    block.device = uploads ? to : (char *)from;
    /* Narrowing needs kernels, which may not reach another device's memory. */
    if ((uploads ? to_kind : from_kind) == MEMORY_DEVICE) block.element_bytes = sizeof(int32_t);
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
