#include "array/device_rows.h"

#include "backend/rules/locate.h"
#include "base/error.h"
#include "context/addresses.h"
#include "plan/cursor.h"

enum { ADDRESS_BYTES = sizeof(uint64_t) };

static const level *leaf_of(const plan *data) {
    return &data->outline->levels[data->leaf];
}

/* A kernel that followed a wrong address would end the process's use of the device, so every row is
 * asked about, and not only the first. */
static ferry_status check_rows(device_rows *self, address_memo *memo) {
    const plan *data = self->data;
    const int64_t step = data->form.axes[data->leaf].step_bytes;
    cursor walk;
    TRY(cursor_seek(&walk, data, data->leaf, 0));
    self->address_bits = (uint64_t)step;
    for (int64_t row = 0; row < leaf_of(data)->rows; row++) {
        uint64_t first;
        TRY(cursor_list_addresses(&walk, &first, 1));
        const int64_t reach = (level_length(leaf_of(data), row) - 1) * step;
        self->address_bits |= first;
        if (!first || memo_is_own_memory(memo, (char *)first + min64(reach, 0),
                                         abs64(reach) + data->item_bytes))
            continue;
        int64_t lower[FERRY_MAX_RANK] = {0};
        plan_first_subscripts(data, lower);
        return work_check_own_memory(memo->work, (char *)first + min64(reach, 0),
                                     abs64(reach) + data->item_bytes,
                                     outline_name(data->outline, data->leaf, row, lower).text);
    }
    return FERRY_OK;
}

static ferry_status write_addresses(void *host, const host_range *range) {
    const device_rows *self = host;
    cursor walk;
    TRY(cursor_seek(&walk, self->data, self->data->leaf, range->offset / ADDRESS_BYTES));
    uint64_t *addresses = (uint64_t *)range->buffer;
    TRY(cursor_list_addresses(&walk, addresses, range->bytes / ADDRESS_BYTES));
    /* The one row of axis 0 starts where the whole array's would. */
    if (!self->data->leaf)
        *addresses -= (uint64_t)(self->place->part.first_row * self->data->form.axes[0].step_bytes);
    return FERRY_OK;
}

ferry_shape device_rows_shape(const device_rows *self, const void *addresses, int64_t first_row) {
    const plan *data = self->data;
    ferry_shape rows = self->place->part.shape;
    const int leaf = data->leaf;
    rows.reserved = SHAPE_BY_ADDRESS;
    rows.values = (void *)self->address_bits;
    rows.element_size = (int64_t)data->form.element.size;
    rows.packed = leaf == rows.rank;
    rows.starts_axis = leaf;
    rows.starts =
        (const int64_t *)address_plus(addresses, -(self->rows_before + first_row) * ADDRESS_BYTES);
    int64_t stride = rows.element_size;
    for (int axis = rows.rank - 1; axis >= leaf; axis--) {
        rows.axes[axis].stride = axis == leaf ? data->form.axes[leaf].step_bytes : stride;
        stride *= data->outline->levels[axis].longest;
    }
    return rows;
}

/* The ordinal, within the data, of a leaf row's first element. */
static int64_t first_element_of(const plan *data, int64_t row) {
    return level_offset(leaf_of(data), row) * (data->item_bytes / (int64_t)data->form.element.size);
}

static ferry_status move_elements(void *user, int64_t offset, int64_t bytes, char *staged,
                                  queue *in) {
    const device_rows *self = user;
    const array_part *part = &self->place->part;
    const int64_t row = offset / ADDRESS_BYTES, size = (int64_t)self->data->form.element.size;
    const int64_t first = first_element_of(self->data, row);
    const int64_t count = first_element_of(self->data, row + bytes / ADDRESS_BYTES) - first;
    const ferry_shape rows = device_rows_shape(self, staged, row);
    const bool gathers = self->place->direction == UPLOAD;
    return conversion_queue(&self->place->conversion, gathers ? &part->shape : &rows,
                            gathers ? &rows : &part->shape, (part->first_element + first) * size,
                            count * size, size, in);
}

ferry_status device_rows_open(device_rows *self, segment *addresses, const plan *data,
                              const placement *place, const outline *whole) {
    const int64_t first = place->part.first_row;
    *self = (device_rows){
        data, place, 0, first && data->leaf ? outline_first_element(whole, data->leaf, first) : 0};
    if (!data->bytes) return FERRY_OK;
    const conversion *change = &place->conversion;
    TRY(check_rows(self, &(address_memo){.work = change->work}));
    if (change->to.type != change->from.type && self->address_bits % data->form.element.alignment)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "rows on the device must be aligned for %s to be converted",
                    ferry_type_name(data->form.element.type));
    *addresses = (segment){.bytes = leaf_of(data)->rows * ADDRESS_BYTES,
                           .move = write_addresses,
                           .host = self,
                           .is_costly = true,
                           .arrange = move_elements,
                           .user = self};
    return FERRY_OK;
}
