/* The late backend's device, pinned and registered memory. */
#include "late_parts.h"

enum { GUARD_BYTES = 256, GUARD = 0xa5, POISON = 0xcd };

typedef struct block {
    struct block *next;
    char *first;
    size_t bytes;
    memory_kind kind;
    bool is_registered; /* the memory is the caller's */
} block;

static block *blocks;

void *late_allocate(size_t bytes, bool pinned) {
    LOCKED;
    char *memory = own_memory(bytes + (size_t)2 * GUARD_BYTES);
    memset(memory, GUARD, GUARD_BYTES);
    memset(memory + GUARD_BYTES, POISON, bytes);
    memset(memory + GUARD_BYTES + bytes, GUARD, GUARD_BYTES);
    block *added = own_memory(sizeof *added);
    *added =
        (block){blocks, memory + GUARD_BYTES, bytes, pinned ? MEMORY_PINNED : MEMORY_DEVICE, false};
    blocks = added;
    live_objects++;
    return added->first;
}

int64_t late_device_bytes(void) {
    LOCKED;
    int64_t bytes = 0;
    for (const block *each = blocks; each; each = each->next)
        bytes += each->kind == MEMORY_DEVICE ? (int64_t)each->bytes : 0;
    return bytes;
}

static int64_t memory_limit_bytes;

void late_limit_memory(int64_t bytes) {
    memory_limit_bytes = bytes;
}

void late_free(void *memory) {
    LOCKED;
    block **link = &blocks;
    while (*link && (*link)->first != memory) link = &(*link)->next;
    block *freed = *link;
    CHECK(freed != NULL);
    for (int i = 0; i < GUARD_BYTES; i++)
        CHECK((unsigned char)freed->first[-1 - i] == GUARD &&
              (unsigned char)freed->first[freed->bytes + (size_t)i] == GUARD);
    memset(freed->first, POISON, freed->bytes);
    *link = freed->next;
    live_objects--;
    free(freed->first - GUARD_BYTES);
    free(freed);
}

ferry_status late_allocate_device(device *self, void **memory, size_t bytes) {
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_DEVICE, "allocate"));
    if (memory_limit_bytes && late_device_bytes() + (int64_t)bytes > memory_limit_bytes)
        return FAIL(FERRY_ERROR_DEVICE_MEMORY, "the test backend is full");
    *memory = late_allocate(bytes, false);
    return FERRY_OK;
}

ferry_status late_release(device *self, void *memory, queue *after) {
    (void)self;
    if (after)
        late_stream_call(after, late_free, memory);
    else
        late_free(memory);
    return maybe_fail(FERRY_ERROR_DEVICE, "release");
}

ferry_status late_trim(device *self) {
    (void)self;
    return maybe_fail(FERRY_ERROR_DEVICE, "trim");
}

ferry_status late_pin(device *self, void **memory, size_t bytes) {
    (void)self;
    TRY(maybe_fail(FERRY_ERROR_HOST_MEMORY, "pin"));
    *memory = late_allocate(bytes, true);
    return FERRY_OK;
}

void late_unpin(device *self, void *memory) {
    (void)self;
    late_free(memory);
}

static int64_t bytes_left_in(const block *holder, const void *address) {
    const uintptr_t at = (uintptr_t)address - (uintptr_t)holder->first;
    return at < holder->bytes ? (int64_t)(holder->bytes - at) : 0;
}

static const block *block_at(const void *address) {
    const block *each = blocks;
    while (each && !bytes_left_in(each, address)) each = each->next;
    return each;
}

static int64_t registrable_bytes = INT64_MAX;

void late_limit_registration(int64_t bytes) {
    registrable_bytes = bytes ? bytes : INT64_MAX;
}

int64_t late_registered_bytes(void) {
    LOCKED;
    int64_t bytes = 0;
    for (const block *each = blocks; each; each = each->next)
        bytes += each->is_registered ? (int64_t)each->bytes : 0;
    return bytes;
}

registration late_register(device *self, void *first, size_t bytes, bool is_read_only) {
    LOCKED;
    (void)self, (void)is_read_only;
    const block added = {blocks, first, bytes, MEMORY_PINNED, true};
    for (const block *each = blocks; each; each = each->next)
        if (bytes_left_in(each, first) || bytes_left_in(&added, each->first))
            return REGISTRATION_OVERLAPS;
    if (late_registered_bytes() + (int64_t)bytes > registrable_bytes) return REGISTRATION_REFUSED;
    blocks = own_memory(sizeof added);
    *blocks = added;
    live_objects++;
    return REGISTERED;
}

void late_unregister(device *self, void *first) {
    LOCKED;
    (void)self;
    block **link = &blocks;
    while (*link && (*link)->first != first) link = &(*link)->next;
    block *gone = *link;
    CHECK(gone && gone->is_registered);
    *link = gone->next;
    live_objects--;
    free(gone);
}

const char *late_pinned_end(device *self, const void *address) {
    LOCKED;
    (void)self;
    const block *holder = block_at(address);
    return holder && holder->kind == MEMORY_PINNED ? holder->first + holder->bytes : NULL;
}

memory_kind late_classify(device *self, const void *address, size_t bytes) {
    LOCKED;
    (void)self;
    const block *holder = block_at(address);
    if (!holder) return MEMORY_HOST;
    const bool is_whole = bytes_left_in(holder, address) >= (int64_t)bytes;
    return holder->kind != MEMORY_PINNED || is_whole ? holder->kind : MEMORY_HOST;
}

int64_t late_reach(device *self, const void *address, int64_t bytes) {
    LOCKED;
    (void)self;
    const block *holder = block_at(address);
    return holder ? min64(bytes, bytes_left_in(holder, address)) : 0;
}
