#include "array/placement.h"

#include "backend/rules/rearrange.h"
#include "base/error.h"

/* By a copy, since a kernel could be held up by the caller's. */
static ferry_status clear_fault(void *user, int64_t offset, int64_t bytes, char *staged,
                                queue *in) {
    (void)offset, (void)bytes, (void)staged;
    static const unsigned long long none = ~0ULL;
    const conversion *self = user;
    device *target = work_device(self->work);
    return target->backend->copy(target, self->fault.lowest, &none, sizeof none, in);
}

conversion conversion_behind_gate(const ferry_work *work, ferry_element to, ferry_element from,
                                  fault_word gate) {
    const bool can_fail = to.type != from.type && conversion_can_fail(to.type, from.type);
    return (conversion){work, to, from, can_fail ? gate : (fault_word){0}, gate.lowest};
}

ferry_status conversion_start(conversion *self, const ferry_work *work, ferry_element to,
                              ferry_element from) {
    *self = (conversion){.work = work, .to = to, .from = from};
    if (to.type == from.type || !conversion_can_fail(to.type, from.type)) return FERRY_OK;
    TRY(memory_borrow_word(&work->context->memory, &self->fault));
    if (!*self->fault.is_set) return FERRY_OK;
    const ferry_status status =
        work_transfer(work, UPLOAD, &(segment){.arrange = clear_fault, .user = self}, 1);
    *self->fault.is_set = status != FERRY_OK;
    if (status) {
        memory_return_word(&work->context->memory, self->fault);
        self->fault = (fault_word){0};
    }
    return status;
}

ferry_status conversion_finish(conversion *self, ferry_status status, int64_t *ordinal) {
    *ordinal = -1;
    if (!self->fault.lowest) return status;
    if (!status && *self->fault.is_set) {
        int64_t lowest;
        status = work_fetch(self->work, &lowest, self->fault.lowest, sizeof lowest);
        if (!status) *ordinal = lowest;
    }
    memory_return_word(&self->work->context->memory, self->fault);
    return *ordinal < 0 ? status : FERRY_ERROR_RANGE;
}

ferry_status conversion_report(const conversion *self, ferry_row_name element) {
    return FAIL(FERRY_ERROR_RANGE, "the %s at %s does not fit %s", ferry_type_name(self->from.type),
                element.text, ferry_type_name(self->to.type));
}

ferry_status conversion_queue(const conversion *self, const ferry_shape *to,
                              const ferry_shape *from, int64_t first_byte, int64_t bytes,
                              int64_t element_bytes, queue *in) {
    int64_t unit = element_bytes;
    if (self->to.type == self->from.type)
        unit = power_of_two_in((uint64_t)element_bytes | (uintptr_t)to->values |
                                   (uintptr_t)from->values,
                               VECTOR_BYTES);
    const rearrange_job job = {.to = *to,
                               .from = *from,
                               .to_type = self->to.type,
                               .from_type = self->from.type,
                               .unit_bytes = (int)unit,
                               .units_per_element = element_bytes / unit,
                               .first_unit = first_byte / unit,
                               .fault = self->fault,
                               .gate = self->gate};
    return work_launch(self->work, &rearrange_kernel, &job, bytes / unit, in);
}

ferry_status conversion_check(const conversion *self, const ferry_shape *from, int64_t first,
                              int64_t count, queue *in) {
    if (!self->fault.lowest) return FERRY_OK;
    const ferry_shape nowhere = {.packed = 1};
    return conversion_queue(self, &nowhere, from, first, count, 1, in);
}

static ferry_status check_staged(void *user, int64_t offset, int64_t bytes, char *staged,
                                 queue *in) {
    (void)in;
    const conversion *self = user;
    const int64_t size = (int64_t)self->from.size;
    const rearrange_job job = {
        .to = {.packed = 1},
        .from = {.values = address_plus(staged, -offset), .element_size = size, .packed = 1},
        .to_type = self->to.type,
        .from_type = self->from.type,
        .units_per_element = 1,
        .first_unit = offset / size,
        .fault = self->fault};
    rearrange_kernel.on_host(&job, 0, bytes / size);
    return FERRY_OK;
}

ferry_status conversion_check_host(const conversion *self, const segment *elements,
                                   int64_t *ordinal) {
    unsigned long long lowest = ~0ULL;
    conversion on_host = {self->work, self->to, self->from, {&lowest, &(int){0}}, NULL};
    segment checked = *elements;
    checked.arrange = check_staged;
    checked.user = &on_host;
    TRY(segment_move_parallel(&checked, &(host_range){0, checked.bytes, NULL, UPLOAD, false},
                              self->work->context->workers));
    *ordinal = (int64_t)lowest;
    return FERRY_OK;
}

static ferry_status arrange(void *user, int64_t offset, int64_t bytes, char *staged, queue *in) {
    const placement *place = user;
    const bool uploads = place->direction == UPLOAD;
    const int64_t size = (int64_t)(uploads ? place->conversion.from : place->conversion.to).size;
    const int64_t first_byte = place->part.first_element * size + offset;
    const ferry_shape stream = {
        .values = address_plus(staged, -first_byte), .element_size = size, .packed = 1};
    const ferry_shape *array = &place->part.shape;
    return conversion_queue(&place->conversion, uploads ? array : &stream,
                            uploads ? &stream : array, first_byte, bytes, size, in);
}

char *placement_block(const placement *place) {
    const ferry_shape *shape = &place->part.shape;
    if (!shape->packed || place->conversion.to.type != place->conversion.from.type) return NULL;
    return address_plus(shape->values, place->part.first_element * shape->element_size);
}

void placement_apply(segment *elements, placement *place) {
    if (!elements->bytes) return;
    elements->device = place->conversion.gate ? NULL : placement_block(place);
    if (elements->device) return;
    elements->arrange = arrange;
    elements->user = place;
}

ferry_status conversion_finish_in(conversion *self, ferry_status status, const ferry_array *array) {
    int64_t ordinal;
    status = conversion_finish(self, status, &ordinal);
    if (ordinal < 0) return status;
    return conversion_report(
        self, outline_name(array->outline, array->layout.rank, ordinal, array->layout.lower));
}
