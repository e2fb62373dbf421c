/* Places arrays in one allocation: all their indexes, and then all their values, so that each kind
 * can cross the bus as one block. */
#include "array/array.h"
#include "base/error.h"

#include <inttypes.h>

static bool borrows_values(const ferry_array *self) {
    return self->made_with.into || self->is_wrapped;
}

/* Steps `*next` past an array's values, and returns where they start. */
static uintptr_t take_values(const ferry_array *self, uintptr_t *next) {
    const uintptr_t first = *next + (-*next & (uintptr_t)(self->layout.value_alignment - 1));
    *next = first + (uintptr_t)max64(layout_value_bytes(&self->layout), 1);
    return first;
}

int64_t array_values_bytes(ferry_array *const *arrays, int64_t count) {
    int64_t bytes = 0;
    for (int64_t i = 0; i < count && bytes <= SIZE_LIMIT; i++) {
        const layout *stored = &arrays[i]->layout;
        if (borrows_values(arrays[i])) continue;
        bytes = round_up(bytes, DEVICE_ALIGNMENT) + stored->value_alignment - DEVICE_ALIGNMENT +
                max64(layout_value_bytes(stored), 1);
    }
    return bytes;
}

enum { REMEMBERED = 32 };

/* The array among the latest few with offsets of their own that has the same; or else `self`. */
static ferry_array *find_owner(ferry_array *self, ferry_array **latest, int64_t *owners,
                               const workers *pool) {
    for (int64_t i = *owners - 1; i >= max64(*owners - REMEMBERED, 0); i--) {
        ferry_array *other = latest[i % REMEMBERED];
        if (layout_same_offsets(&self->layout, self->outline, &other->layout, other->outline, pool))
            return other;
    }
    return latest[(*owners)++ % REMEMBERED] = self;
}

/* Sets each array's `offsets` to the first array that has the same, for now, and counts the sharers
 * there. Only a few are tried, which keeps this linear. */
static int64_t find_shared_offsets(ferry_array *const *arrays, int64_t count, const workers *pool) {
    ferry_array *latest[REMEMBERED];
    int64_t bytes = 0, owners = 0;
    for (int64_t i = 0; i < count; i++) {
        ferry_array *self = arrays[i];
        const layout *stored = &self->layout;
        ferry_array *owner = stored->offsets_bytes ? find_owner(self, latest, &owners, pool) : self;
        self->offsets = (char *)owner;
        owner->offset_sharers++;
        self->device_bytes = stored->index_bytes - (owner == self ? 0 : stored->offsets_bytes);
        bytes = min64(bytes + self->device_bytes, 2 * SIZE_LIMIT);
    }
    return bytes;
}

static void place(ferry_array *const *arrays, int64_t count, device_buffer *memory, char *index,
                  uintptr_t values) {
    memory->owners += (int)(count - 1);
    for (int64_t i = 0; i < count; i++) {
        ferry_array *self = arrays[i];
        const ferry_array *owner = (const ferry_array *)self->offsets;
        index = address_plus(index, self->device_bytes);
        self->memory = memory;
        self->index = address_plus(index, -self->layout.index_bytes);
        self->offsets = owner->index;
        self->offset_sharers = owner->offset_sharers;
        if (borrows_values(self)) continue;
        const uintptr_t before = values;
        self->values = (char *)take_values(self, &values);
        self->device_bytes += (int64_t)(values - before);
    }
}

static ferry_status check_callers_memory(const ferry_work *work, const void *into,
                                         size_t into_bytes, int64_t bytes) {
    if ((uint64_t)bytes > into_bytes) {
        ferry_set_needed(bytes);
        return FAIL(FERRY_ERROR_CAPACITY,
                    "the values need %" PRId64 " bytes, but options.into_bytes is %zu", bytes,
                    into_bytes);
    }
    if ((uintptr_t)into % DEVICE_ALIGNMENT)
        return FAIL(FERRY_ERROR_ARGUMENT, "options.into is not aligned to 256 bytes");
    return work_check_own_memory(work, into, bytes, "options.into");
}

ferry_status array_allocate(ferry_array *const *arrays, int64_t count, const ferry_work *work,
                            void *into, size_t into_bytes) {
    const int64_t value_bytes = array_values_bytes(arrays, count);
    if (into) TRY(check_callers_memory(work, into, into_bytes, value_bytes));
    const int64_t index_bytes = find_shared_offsets(arrays, count, work->context->workers);
    device_buffer *memory;
    const ferry_status status =
        buffer_create(&memory, work, index_bytes + (into ? 0 : value_bytes), NULL);
    if (status) return count == 1 ? array_explain_size(*arrays, status) : status;
    char *first = memory->block.address;
    place(arrays, count, memory, first,
          (uintptr_t)(into ? into : address_plus(first, index_bytes)));
    for (int64_t i = 0; into && i < count; i++)
        if (!borrows_values(arrays[i]))
            arrays[i]->made_with.into = into, arrays[i]->made_with.into_bytes = into_bytes;
    if (count == 1) arrays[0]->device_bytes = memory->block.bytes;
    return FERRY_OK;
}

/* A batch is placed in its part of a larger buffer, and an alias keeps its owner's alive. */
static ferry_status allocate_under(ferry_array *self, const ferry_work *work,
                                   const array_spec *spec) {
    const int64_t index_bytes = find_shared_offsets(&self, 1, NULL);
    device_buffer *memory;
    TRY(buffer_create(&memory, work, spec->storage ? 0 : index_bytes, spec->parent));
    char *first = spec->storage ? spec->storage : memory->block.address;
    place(&self, 1, memory, first, (uintptr_t)first + (uintptr_t)index_bytes);
    return FERRY_OK;
}

ferry_status array_new(ferry_array **created, const ferry_work *work, const array_spec *spec,
                       const ferry_options *options) {
    TRY(array_lay_out(created, work, spec, options));
    const ferry_status status = spec->parent ? allocate_under(*created, work, spec)
                                             : array_allocate(created, 1, work, NULL, 0);
    if (!status) array_update_shape(*created);
    return array_keep(created, status);
}
