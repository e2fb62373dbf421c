/* Entering and leaving a context: every call's checks and waits. */
#include "base/error.h"
#include "context/context.h"

#include <inttypes.h>

ferry_status work_enter(ferry_work *work, ferry_context *context, const ferry_options *options,
                        stream_use use) {
    TRY(context_refuse_fork());
    if (context)
        work->context = context_retain(context);
    else
        TRY(context_for(&work->context, options));
    device *target = work_device(work);
    queue *stream = target->backend->is_host ? NULL : options->stream;
    work->backend = target->backend->kind;
    work->stream = stream ? stream : target->default_queue;
    work->waits = !stream && use != STREAM_ALWAYS_QUEUE;
    work->is_queued = use == STREAM_ALWAYS_QUEUE;
    work->follows_all = work->is_queued && !stream;
    work->saved[SAVED_IS_FOREIGN] = NULL;
    bool is_captured = false;
    ferry_status status = target->backend->enter(
        target, stream, stream && use == STREAM_CAPTURE ? &is_captured : NULL, work->saved);
    if (status) {
        context_release(work->context);
        return status;
    }
    work->is_captured = is_captured;
    work->is_foreign = work->saved[SAVED_IS_FOREIGN] != NULL;
    if (work->waits || use == STREAM_WAIT) status = work_wait(work, stream);
    return status ? work_leave(work, status) : FERRY_OK;
}

ferry_status work_leave(ferry_work *work, ferry_status status) {
    work_device(work)->backend->leave(work_device(work), work->saved);
    context_release(work->context);
    return status;
}

ferry_status work_wait_for_earlier(const ferry_work *work) {
    return work->waits ? FERRY_OK : work_wait(work, work->follows_all ? NULL : work->stream);
}

ferry_status work_reach_host(const ferry_work *work, const void *address, bool *is_on_device) {
    const memory_kind kind = work_classify(work, address, 1);
    *is_on_device = kind >= MEMORY_DEVICE;
    if (kind != MEMORY_MANAGED || work->waits) return FERRY_OK;
    return work_device(work)->shares_managed ? work_wait_for_earlier(work) : work_wait(work, NULL);
}

ferry_status work_check_reach(const ferry_work *work, const void *address, int64_t bytes,
                              const char *name) {
    device *target = work_device(work);
    if (!bytes || target->backend->is_host) return FERRY_OK;
    const int64_t reach = target->backend->reach(target, address, bytes);
    if (reach == bytes) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "%s runs past the end of its device allocation: it needs %" PRId64
                " bytes, and %" PRId64 " are there",
                name, bytes, reach);
}

ferry_status work_check_own_memory(const ferry_work *work, const void *address, int64_t bytes,
                                   const char *name) {
    if (!bytes || work_device(work)->backend->is_host) return FERRY_OK;
    const memory_kind kind = work_classify(work, address, 1);
    if (kind == MEMORY_DEVICE || kind == MEMORY_MANAGED)
        return work_check_reach(work, address, bytes, name);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is not memory of device %d", name,
                work_device(work)->ordinal);
}

ferry_status ferry_work_end(ferry_work *work, ferry_status status) {
    REQUIRE(work);
    if (!work->waits) return work_leave(work, status);
    saved_error failure;
    if (status) error_save(&failure, status);
    ferry_status waited = work_wait(work, work->stream);
    return work_leave(work, status ? error_restore(&failure) : waited);
}

ferry_status ferry_annex_of(ferry_annex **annex, const ferry_work *work,
                            ferry_status (*open)(ferry_annex **annex, const ferry_work *work)) {
    memory_store *memory = &work->context->memory;
    ferry_status status = FERRY_OK;
    pthread_mutex_lock(&memory->lock);
    for (*annex = memory->annexes; *annex && (*annex)->open != open;) *annex = (*annex)->next;
    if (!*annex && !(status = open(annex, work))) {
        (*annex)->open = open;
        (*annex)->next = memory->annexes;
        memory->annexes = *annex;
    }
    pthread_mutex_unlock(&memory->lock);
    return status;
}
