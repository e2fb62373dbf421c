#include "pinned/pinned.h"

#include "base/error.h"
#include "transfer/transfer.h"

#include <stdlib.h>

static ferry_status clear_fault(ferry_pinned *self, const ferry_work *work) {
    self->signals->has_fault = 0;
    const segment none = {.bytes = sizeof *self->fault.lowest,
                          .block = (char *)&(unsigned long long){~0ULL},
                          .device = (char *)self->fault.lowest};
    const ferry_status status = work_transfer(work, UPLOAD, &none, 1);
    self->signals->has_fault = status != FERRY_OK;
    return status;
}

ferry_status pinned_start(ferry_pinned *self, const pin_kind *kind, const ferry_work *work) {
    device *target = work_device(work);
    self->kind = kind;
    self->work = *work;
    context_retain(work->context);
    queued_downloads_add(1); /* a graph may pull at any time */
    if (target->backend->is_host) {
        self->obstacle = "the CPU backend has no bus to cross";
        return FERRY_OK;
    }
    TRY(target->backend->pin(target, (void **)&self->signals, sizeof *self->signals));
    TRY(buffer_create(&self->fault_memory, work, sizeof *self->fault.lowest, NULL));
    self->fault = (fault_word){(unsigned long long *)self->fault_memory->block.address,
                               &self->signals->has_fault};
    return clear_fault(self, work);
}

static ferry_status queue_push(void *self, queue *in) {
    return ((ferry_pinned *)self)->kind->queue(self, UPLOAD, in);
}

static ferry_status queue_pull(void *self, queue *in) {
    return ((ferry_pinned *)self)->kind->queue(self, DOWNLOAD, in);
}

/* A recording costs the host one launch, however many copies and kernels it has. */
static ferry_status record_both(ferry_pinned *self) {
    device *target = work_device(&self->work);
    if (self->obstacle || !self->bytes) return FERRY_OK;
    TRY(target->backend->record(target, &self->recordings[UPLOAD], queue_push, self));
    return self->unpullable.status
               ? FERRY_OK
               : target->backend->record(target, &self->recordings[DOWNLOAD], queue_pull, self);
}

/* Returns `status`, with its message. The caller releases the context. */
static ferry_status destroy(ferry_pinned *self, bool is_lost, ferry_status status) {
    device *target = work_device(&self->work);
    saved_error outcome;
    error_save(&outcome, status);
    for (direction way = UPLOAD; way <= DOWNLOAD && !is_lost; way++)
        if (self->recordings[way])
            target->backend->recording_destroy(target, self->recordings[way]);
    self->kind->close(self, is_lost);
    link_close(&self->link, is_lost);
    buffer_drop(self->fault_memory, is_lost);
    if (self->signals && !is_lost) target->backend->unpin(target, self->signals);
    queued_downloads_add(-1);
    free(self);
    return error_restore(&outcome);
}

ferry_status pinned_finish(ferry_pinned **result, ferry_pinned *self, ferry_status status) {
    if (!status) status = record_both(self);
    *result = status ? NULL : self;
    if (!status) return FERRY_OK;
    ferry_context *context = self->work.context;
    status = destroy(self, false, status);
    context_release(context);
    return status;
}

/* Reports what a queued transfer found, and lets transfers run again. */
static ferry_status report_fault_of(ferry_pinned *self, const ferry_work *work) {
    if (!self->signals || !__atomic_load_n(&self->signals->has_fault, __ATOMIC_RELAXED))
        return FERRY_OK;
    if (work->is_captured)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "an earlier push or pull has failed: ferry_pin_wait says why");
    uint64_t fault;
    TRY(work_wait(work, work->stream));
    TRY(work_fetch(work, &fault, self->fault.lowest, sizeof fault));
    TRY(clear_fault(self, work));
    return self->kind->explain(self, fault);
}

static ferry_status enter(ferry_work *work, const ferry_pinned *pinned,
                          const ferry_options *options, stream_use use) {
    REQUIRE(pinned);
    TRY(options_settle(&options, OPTIONS_ORDER, NULL));
    TRY(options_check_place(options, pinned->work.context));
    return work_enter(work, pinned->work.context, options, use);
}

static ferry_status queue_transfer(ferry_pinned *self, const ferry_work *work, direction way) {
    device *target = work_device(work);
    if (!self->bytes) return FERRY_OK;
    if (!self->obstacle) engine_count_copy(work->context->engine, way, 1, self->bytes);
    /* A graph cannot be launched into a capture. */
    const ferry_status status =
        work->is_captured || self->obstacle
            ? FERRY_ERROR_UNSUPPORTED
            : target->backend->replay(target, self->recordings[way], work->stream);
    return status == FERRY_ERROR_UNSUPPORTED ? self->kind->queue(self, way, work->stream) : status;
}

/* With no stream, whatever the link cannot do is left to the ordinary call, which follows pointers
 * that have changed and names what it must refuse. */
static ferry_status transfer_inside(ferry_pinned *self, const ferry_work *work, direction way) {
    TRY(report_fault_of(self, work));
    if (way == DOWNLOAD && self->unpullable.status) return error_restore(&self->unpullable);
    if (!work->waits) return queue_transfer(self, work, way);
    if (self->obstacle) return self->kind->move_unpinned(self, way);
    TRY(queue_transfer(self, work, way));
    TRY(work_wait(work, work->stream));
    if (!self->signals->has_fault) return FERRY_OK;
    TRY(clear_fault(self, work));
    return self->kind->move_unpinned(self, way);
}

static ferry_status push_or_pull(ferry_pinned *pinned, const ferry_options *options,
                                 direction way) {
    ferry_work work;
    TRY(enter(&work, pinned, options, STREAM_CAPTURE));
    return work_leave(&work, transfer_inside(pinned, &work, way));
}

ferry_status ferry_push(ferry_pinned *pinned, const ferry_options *options) {
    return push_or_pull(pinned, options, UPLOAD);
}

ferry_status ferry_pull(ferry_pinned *pinned, const ferry_options *options) {
    return push_or_pull(pinned, options, DOWNLOAD);
}

ferry_status ferry_pin_wait(ferry_pinned *pinned, const ferry_options *options) {
    ferry_work work;
    TRY(enter(&work, pinned, options, STREAM_WAIT));
    return work_leave(&work, report_fault_of(pinned, &work));
}

ferry_status ferry_unpin(ferry_pinned *pinned) {
    if (!pinned) return FERRY_OK;
    ferry_context *context = pinned->work.context;
    ferry_work work;
    const ferry_status lost = enter(&work, pinned, NULL, STREAM_ALWAYS_QUEUE);
    ferry_status status = lost ? lost : work_wait(&work, NULL);
    if (!status) status = report_fault_of(pinned, &work);
    /* A reset has undone the pin already. */
    if (lost && lost != FERRY_ERROR_FORKED && context->device->backend->is_lost(context->device))
        status = FERRY_OK;
    const bool stays = status == FERRY_ERROR_CAPTURE || status == FERRY_ERROR_FORKED;
    if (!stays) status = destroy(pinned, lost, status);
    if (!lost) work_leave(&work, status);
    if (!stays) context_release(context);
    return status;
}

ferry_pin_info ferry_pin_info_of(const ferry_pinned *pinned) {
    if (!pinned) return (ferry_pin_info){.obstacle = "nothing is pinned"};
    ferry_pin_info info = {.obstacle = pinned->obstacle, .device_bytes = pinned->own_device_bytes};
    link_describe(&pinned->link, &info);
    return info;
}
