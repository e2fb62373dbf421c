/* How a consumer in another stream waits for an array that is still being computed. */
#include "array/array.h"
#include "base/error.h"

ferry_status ferry_mark_ready(const ferry_array *array, struct CUstream_st *stream) {
    ferry_work work;
    TRY(work_enter(&work, array->context, &(ferry_options){.stream = stream}, STREAM_QUEUE));
    return work_leave(&work, work.waits ? FERRY_OK : buffer_mark_ready(array->memory, &work));
}

ferry_status ferry_await_ready(const ferry_array *array, struct CUstream_st *stream) {
    const device_buffer *memory = array->memory;
    if (!memory->ready) return FERRY_OK;
    ferry_work work;
    TRY(work_enter(&work, array->context, &(ferry_options){.stream = stream},
                   stream ? STREAM_CAPTURE : STREAM_ALWAYS_QUEUE));
    device *target = work_device(&work);
    /* A graph cannot wait for an event from outside it. */
    return work_leave(&work, stream && !work.is_captured
                                 ? target->backend->queue_wait(target, stream, memory->ready)
                                 : target->backend->event_wait(target, memory->ready));
}
