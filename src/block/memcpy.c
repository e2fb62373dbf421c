/* ferry_memcpy and ferry_memcpy_all: plain blocks as a source of the engine. */
#include "base/error.h"
#include "context/addresses.h"
#include "transfer/bundle.h"
#include "transfer/copy_list.h"

#include <inttypes.h>
#include <stdlib.h>

/* A bit for each end of a copy that is the device's. Managed memory counts, as it does for
 * cudaMemcpy, so no page moves to the host. */
enum { WITHIN_HOST, TO_DEVICE, FROM_DEVICE, WITHIN_DEVICE };

typedef struct block_copy {
    segment crossing;
    int way;
    bool is_own; /* this device's kernels can reach its device memory */
} block_copy;

static ferry_status check_end(address_memo *memo, block_copy *self, const void *address, int side,
                              const char *name) {
    const int64_t bytes = self->crossing.bytes;
    const memory_kind kind = memo_classify(memo, address);
    if (kind == MEMORY_HOST) return FERRY_OK;
    self->way |= side;
    self->is_own &= kind == MEMORY_DEVICE;
    if (kind == MEMORY_DEVICE && memo_is_own_memory(memo, address, bytes)) return FERRY_OK;
    return work_check_reach(memo->work, address, bytes, name);
}

static ferry_status check_copy(address_memo *memo, block_copy *self, ferry_copy given) {
    void *destination = given.destination;
    const void *source = given.source;
    if (given.bytes > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "%zu bytes overflow the limit of 2^48", given.bytes);
    *self = (block_copy){{.bytes = (int64_t)given.bytes}, WITHIN_HOST, true};
    if (!given.bytes) return FERRY_OK;
    REQUIRE(destination);
    REQUIRE(source);
    const uintptr_t to = (uintptr_t)destination, from = (uintptr_t)source;
    if ((to > from ? to - from : from - to) < given.bytes)
        return FAIL(FERRY_ERROR_ARGUMENT, "the source and the destination overlap");
    TRY(check_end(memo, self, destination, TO_DEVICE, "the destination"));
    TRY(check_end(memo, self, source, FROM_DEVICE, "the source"));
    self->crossing.block = (char *)(self->way == FROM_DEVICE ? to : from);
    self->crossing.device = (char *)(self->way == FROM_DEVICE ? from : to);
    self->crossing.element_bytes = self->is_own ? sizeof(int32_t) : 0;
    return FERRY_OK;
}

/* One large copy is quickest by a copy engine, and many small ones by a kernel. */
static ferry_status copy_within_device(const ferry_work *work, const block_copy *copies,
                                       int64_t count) {
    device *target = work_device(work);
    copy_list small;
    copy_list_open(&small, target, work->stream);
    for (const block_copy *each = copies; each < copies + count; each++) {
        const segment *ends = &each->crossing;
        if (each->way != WITHIN_DEVICE) continue;
        TRY(each->is_own && count > 1
                ? copy_list_add(&small, ends->device, ends->block, ends->bytes)
                : target->backend->copy(target, ends->device, ends->block, (size_t)ends->bytes,
                                        work->stream));
    }
    TRY(copy_list_flush(&small));
    return work->waits ? work_wait(work, work->stream) : FERRY_OK;
}

typedef struct host_copies {
    const block_copy *copies;
    const workers *pool;
} host_copies;

static void copy_on_host(void *user, int64_t first, int64_t last) {
    const host_copies *job = user;
    for (const block_copy *each = job->copies + first; each < job->copies + last; each++) {
        const segment *ends = &each->crossing;
        if (each->way == WITHIN_HOST)
            segment_move_parallel(
                ends,
                &(host_range){0, ends->bytes, ends->device, UPLOAD, ends->bytes >= STREAMING_BYTES},
                job->pool);
    }
}

static ferry_status cross(const ferry_work *work, const block_copy *copies, int64_t count,
                          int way) {
    const direction towards = way == TO_DEVICE ? UPLOAD : DOWNLOAD;
    bundle all;
    bundle_open(&all, work_device(work), towards);
    ferry_status status = FERRY_OK;
    for (const block_copy *each = copies; each < copies + count && !status; each++)
        if (each->way == way)
            status = each->is_own ? bundle_add(&all, &each->crossing, 0, each->crossing.bytes)
                                  : work_transfer(work, towards, &each->crossing, 1);
    const segment whole = bundle_segment(&all);
    if (!status && whole.bytes) status = work_transfer(work, towards, &whole, 1);
    bundle_close(&all);
    return status;
}

static ferry_status copy_all(const ferry_work *work, block_copy *checked, const ferry_copy *copies,
                             int64_t count, bool names_copies) {
    address_memo memo = {.work = work};
    unsigned ways = 0;
    for (int64_t i = 0; i < count; i++) {
        const ferry_status status = check_copy(&memo, &checked[i], copies[i]);
        if (status)
            return names_copies ? FAIL(status, "copies[%" PRId64 "]: %s", i, ferry_last_error())
                                : status;
        if (copies[i].bytes) ways |= 1U << checked[i].way;
    }
    if (ways & ~(1U << WITHIN_DEVICE) && !work->waits) TRY(work_wait(work, work->stream));
    if (ways & 1U << WITHIN_HOST)
        workers_for(work->context->workers, count, ITEM_GRAIN, copy_on_host,
                    &(host_copies){checked, work->context->workers});
    if (ways & 1U << TO_DEVICE) TRY(cross(work, checked, count, TO_DEVICE));
    if (ways & 1U << FROM_DEVICE) TRY(cross(work, checked, count, FROM_DEVICE));
    return ways & 1U << WITHIN_DEVICE ? copy_within_device(work, checked, count) : FERRY_OK;
}

static ferry_status enter_and_copy(const ferry_copy *copies, int64_t count, bool names_copies,
                                   const ferry_options *options) {
    TRY(options_settle(&options, OPTIONS_ORDER, NULL));
    ferry_work work;
    TRY(work_enter(&work, NULL, options, STREAM_QUEUE));
    block_copy only, *checked = count <= 1 ? &only : malloc((size_t)count * sizeof *checked);
    const ferry_status status = checked ? copy_all(&work, checked, copies, count, names_copies)
                                        : FAIL_HOST_MEMORY("a list of copies");
    if (checked != &only) free(checked);
    return work_leave(&work, status);
}

ferry_status ferry_memcpy(void *destination, const void *source, size_t bytes,
                          const ferry_options *options) {
    return enter_and_copy(&(ferry_copy){destination, source, bytes}, 1, false, options);
}

ferry_status ferry_memcpy_all(const ferry_copy *copies, int64_t count,
                              const ferry_options *options) {
    if (count < 0 || count > INT32_MAX)
        return FAIL(FERRY_ERROR_ARGUMENT, "the count of copies must be 0 to 2^31 - 1");
    if (count) REQUIRE(copies);
    return enter_and_copy(copies, count, true, options);
}
