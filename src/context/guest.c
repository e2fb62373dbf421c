#include "context/guest.h"

#include "base/error.h"
#include "tuning/core.h"

static const ferry_framework *_Atomic framework;

void ferry_set_framework(const ferry_framework *calls) {
    framework = calls;
}

void guest_open(guest *self, device *target) {
    self->device = target;
    pthread_mutex_init(&self->lock, NULL);
}

void guest_close(guest *self, bool is_lost) {
    device *target = self->device;
    for (loan_queue *each = self->queues; !is_lost && each < self->queues + LOAN_QUEUES; each++) {
        if (each->last_fence) target->backend->event_destroy(target, each->last_fence);
        if (each->stream) target->backend->queue_destroy(target, each->stream);
    }
    pthread_mutex_destroy(&self->lock);
}

bool guest_is_active(const guest *self) {
    return framework && !self->device->backend->is_host;
}

/* ---- Loan queues, under the lock ---- */

static ferry_status open_queue(device *target, loan_queue *own) {
    queue *stream;
    event *mark;
    if (!own->stream) {
        TRY(target->backend->queue_create(target, &stream));
        own->stream = stream;
    }
    if (own->last_fence) return FERRY_OK;
    TRY(target->backend->event_create(target, &mark));
    own->last_fence = mark;
    return FERRY_OK;
}

static ferry_status poll_queue(device *target, loan_queue *own) {
    bool has_passed = false;
    if (own->fence_number) TRY(target->backend->event_poll(target, own->last_fence, &has_passed));
    if (has_passed) own->fence_number = own->pending_bytes = 0;
    return FERRY_OK;
}

/* The first that is clear, so that few of them keep memory. A host that has run far ahead of the
 * device gets the one with the oldest fence, and will wait for it. */
static ferry_status choose_queue(guest *self, loan_queue **chosen) {
    int64_t pending_bytes = 0;
    *chosen = self->queues;
    for (int i = 0; i < LOAN_QUEUES; i++) {
        if (i > PENDING_ROUNDS && pending_bytes > PENDING_FLOOR_BYTES) break;
        loan_queue *own = &self->queues[i];
        TRY(poll_queue(self->device, own));
        if (own->fence_number < (*chosen)->fence_number) *chosen = own;
        if (!own->fence_number) break;
        pending_bytes += own->pending_bytes;
    }
    return open_queue(self->device, *chosen);
}

static ferry_status fence(guest *self, loan_queue *own, int64_t bytes, queue *after) {
    device *target = self->device;
    TRY(open_queue(target, own));
    event *mark = NULL;
    ferry_status status = after ? target->backend->event_create(target, &mark) : FERRY_OK;
    if (status) return status;
    if (mark) status = target->backend->event_record(target, mark, after);
    if (!status) status = target->backend->queue_wait(target, own->stream, mark);
    if (mark) target->backend->event_destroy(target, mark);
    TRY(status);
    own->fence_number = ++self->fences;
    own->pending_bytes += bytes;
    return target->backend->event_record(target, own->last_fence, own->stream);
}

/* ---- Borrowing and giving back ---- */

/* Sets `is_overtaken` if another thread fenced the queue meanwhile. The block may then be one that
 * it has just given back. */
static ferry_status borrow_once(guest *self, void **address, loan *made, int64_t bytes,
                                bool *is_overtaken) {
    loan_queue *own;
    pthread_mutex_lock(&self->lock);
    const ferry_status status = choose_queue(self, &own);
    const int64_t fences = self->fences;
    pthread_mutex_unlock(&self->lock);
    TRY(status);
    *made = (loan){NULL, (int)(own - self->queues)};
    TRY(framework->allocate(address, &made->token, (size_t)bytes, self->device->ordinal,
                            own->stream));
    pthread_mutex_lock(&self->lock);
    *is_overtaken = own->fence_number > fences;
    pthread_mutex_unlock(&self->lock);
    return FERRY_OK;
}

ferry_status guest_borrow(guest *self, void **address, loan *made, int64_t bytes) {
    *address = NULL;
    *made = (loan){0};
    if (!guest_is_active(self) || !framework->has_allocator()) return FERRY_OK;
    bool is_overtaken;
    TRY(borrow_once(self, address, made, bytes, &is_overtaken));
    if (is_overtaken) {
        guest_give_back(*made);
        TRY(borrow_once(self, address, made, bytes, &is_overtaken));
    }
    /* An allocator may have queued the allocation itself, as cudaMallocAsync does. */
    ferry_status status =
        self->device->backend->wait(self->device, self->queues[made->queue_number].stream);
    if (!status && (uintptr_t)*address % DEVICE_ALIGNMENT)
        status = FAIL(FERRY_ERROR_ARGUMENT, "the allocator gave memory that is not aligned to 256");
    if (status) guest_give_back(*made);
    return status;
}

static ferry_status refuse_captures(device *target) {
    queue *streams[FERRY_FRAMEWORK_STREAMS];
    const int count = framework->list_streams(streams, target->ordinal);
    if (count < 0) return FAIL(FERRY_ERROR_CAPTURE, "a stream may be being captured into a graph");
    for (int i = 0; i < count; i++) {
        void *saved[3];
        TRY(target->backend->enter(target, streams[i], NULL, saved));
        target->backend->leave(target, saved);
    }
    return FERRY_OK;
}

ferry_status guest_fence(guest *self, queue **fenced, loan own, int64_t bytes, queue *after) {
    if (!after) TRY(refuse_captures(self->device));
    pthread_mutex_lock(&self->lock);
    const ferry_status status = fence(self, &self->queues[own.queue_number], bytes, after);
    *fenced = self->queues[own.queue_number].stream;
    pthread_mutex_unlock(&self->lock);
    return status;
}

void guest_give_back(loan own) {
    if (own.token) framework->release(own.token);
}

void guest_make_room(const guest *self) {
    if (guest_is_active(self)) framework->make_room();
}
