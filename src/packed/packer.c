#include "packed/packer.h"

#include "array/placement.h"
#include "base/error.h"
#include "describe/element.h"
#include "packed/header.h"
#include "transfer/rows.h"

#include <inttypes.h>
#include <stdlib.h>

static ferry_status packer_new(ferry_packer **created, ferry_context *context,
                               const ferry_options *options) {
    *created = calloc(1, sizeof **created);
    if (!*created) return FAIL_HOST_MEMORY("a packer");
    (*created)->context = context_retain(context);
    (*created)->stream = options->stream;
    return FERRY_OK;
}

void ferry_packer_close(ferry_packer *packer) {
    if (!packer) return;
    outline_release(packer->spec.outline);
    context_release(packer->context);
    free(packer);
}

/* Every pointer is followed now, so that no part is sent before a NULL row is refused. */
static ferry_status measure_host(ferry_packer *self, const ferry_work *work,
                                 const ferry_host *host) {
    TRY(outline_create(&self->spec.outline));
    const plan_tools tools = array_plan_tools(work, false);
    TRY(plan_measure(&self->data, self->spec.outline, host, &tools));
    if (self->can_unpack && host->read_only)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the host data is const, so nothing can be written to it");
    self->spec = array_spec_of_plan(&self->data, self->spec.outline);
    self->host_type = self->spec.element.type;
    return rows_segment(&self->rows, &self->data, self->can_unpack ? DOWNLOAD : UPLOAD, false,
                        work->context->workers);
}

ferry_status ferry_packer_of_host(ferry_packer **packer, const ferry_host *host, int to_unpack,
                                  const ferry_options *options) {
    REQUIRE(packer);
    *packer = NULL;
    TRY(options_settle(&options, OPTIONS_ORDER, NULL));
    ferry_work work;
    TRY(work_enter(&work, NULL, options, STREAM_QUEUE));
    ferry_packer *self;
    ferry_status status = packer_new(&self, work.context, options);
    if (!status) {
        self->can_unpack = to_unpack;
        status = measure_host(self, &work, host);
    }
    if (status)
        ferry_packer_close(self);
    else
        *packer = self;
    return work_leave(&work, status);
}

ferry_status packer_for_array(ferry_packer **created, const ferry_array *array,
                              ferry_element element, const ferry_options *options) {
    TRY(packer_new(created, array->context, options));
    ferry_packer *self = *created;
    self->array = array;
    self->spec = array_spec_of(array);
    self->spec.element = element;
    self->host_type = array->host_type;
    outline_retain(self->spec.outline);
    return FERRY_OK;
}

/* Every value is looked at now, so that no range is packed before one that does not fit is found.
 */
static ferry_status check_values(const ferry_work *work, const ferry_array *array,
                                 ferry_element element) {
    conversion change;
    TRY(conversion_start(&change, work, element, array->layout.element));
    ferry_status status =
        conversion_check(&change, &array->shape, 0, array->shape.count, work->stream);
    if (!status && change.fault.lowest) status = work_wait(work, work->stream);
    return conversion_finish_in(&change, status, array);
}

ferry_status ferry_packer_of_array(ferry_packer **packer, const ferry_array *array,
                                   const ferry_element *element, const ferry_options *options) {
    REQUIRE(packer);
    *packer = NULL;
    ferry_work work;
    TRY(array_enter(&work, array, &options, element ? OPTIONS_TRANSFER : OPTIONS_ORDER,
                    STREAM_WAIT));
    plan wanted = {.form = {.rank = array->layout.rank,
                            .element = element ? *element : array->layout.element}};
    ferry_status status = element_complete(&wanted.form.element);
    if (!status) status = match_kind(array, &wanted, DOWNLOAD, options);
    if (!status) status = check_values(&work, array, wanted.form.element);
    if (!status) status = packer_for_array(packer, array, wanted.form.element, options);
    return work_leave(&work, status);
}

ferry_status packer_check_rows(const ferry_packer *packer, int64_t first, int64_t count) {
    REQUIRE(packer);
    const int64_t rows = ferry_packer_rows(packer);
    if (first >= 0 && count >= 0 && first <= rows - count) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "%" PRId64 " rows from row %" PRId64 " do not lie in the packer's %" PRId64, count,
                first, rows);
}

int64_t ferry_packer_rows(const ferry_packer *packer) {
    return packer ? packer->spec.outline->levels[0].total : 0;
}

ferry_element ferry_packer_element(const ferry_packer *packer) {
    return packer ? packer->spec.element : (ferry_element){0};
}

int64_t ferry_packer_offset(const ferry_packer *packer, int64_t row) {
    if (packer_check_rows(packer, 0, row)) return -1;
    const array_spec *spec = &packer->spec;
    return outline_first_element(spec->outline, spec->rank, row) * (int64_t)spec->element.size;
}

/* A segment that starts `offset` bytes into another. */
typedef struct shifted {
    segment whole;
    int64_t offset;
} shifted;

static ferry_status arrange_shifted(void *user, int64_t offset, int64_t bytes, char *staged,
                                    queue *in) {
    const shifted *part = user;
    return part->whole.arrange(part->whole.user, part->offset + offset, bytes, staged, in);
}

static ferry_status transfer_range(const ferry_packer *self, const ferry_work *work,
                                   host_range range) {
    const ferry_element own = self->array->layout.element, packed = self->spec.element;
    const bool uploads = range.direction == UPLOAD;
    placement place = {.direction = range.direction, .part = {.shape = self->array->shape}};
    TRY(conversion_start(&place.conversion, work, uploads ? own : packed, uploads ? packed : own));
    shifted part = {{.bytes = range.bytes}, range.offset};
    placement_apply(&part.whole, &place);
    const segment elements = {.bytes = range.bytes,
                              .block = range.buffer,
                              .device = part.whole.device ? part.whole.device + range.offset : NULL,
                              .arrange = arrange_shifted,
                              .user = &part,
                              .element_bytes = (int64_t)packed.size};
    return conversion_finish_in(&place.conversion,
                                work_transfer(work, range.direction, &elements, 1), self->array);
}

static ferry_status move(ferry_packer *packer, char *buffer, int64_t offset, int64_t bytes,
                         bool packs) {
    REQUIRE(packer);
    TRY(body_check_range(ferry_packer_offset(packer, ferry_packer_rows(packer)), buffer, offset,
                         bytes));
    if ((offset | bytes) % power_of_two_in(packer->spec.element.size, 16))
        return FAIL(FERRY_ERROR_ARGUMENT, "%" PRId64 " bytes at %" PRId64 " split an element",
                    bytes, offset);
    if (!packs && !packer->can_unpack)
        return FAIL(FERRY_ERROR_ARGUMENT, "this packer was made for reading only");
    if (!bytes) return FERRY_OK;
    TRY(context_refuse_fork());
    /* Packing host rows is an upload's first half, and unpacking them a download's second. */
    if (!packer->array)
        return segment_move_parallel(
            &packer->rows, &(host_range){offset, bytes, buffer, packs ? UPLOAD : DOWNLOAD, false},
            packer->context->workers);
    ferry_work work;
    TRY(work_enter(&work, packer->context, &(ferry_options){.stream = packer->stream},
                   STREAM_QUEUE));
    const host_range range = {offset, bytes, buffer, packs ? DOWNLOAD : UPLOAD, false};
    return work_leave(&work, transfer_range(packer, &work, range));
}

ferry_status ferry_pack(void *buffer, ferry_packer *packer, int64_t offset, int64_t bytes) {
    return move(packer, buffer, offset, bytes, true);
}

ferry_status ferry_unpack(ferry_packer *packer, const void *buffer, int64_t offset, int64_t bytes) {
    return move(packer, (char *)buffer, offset, bytes, false);
}
