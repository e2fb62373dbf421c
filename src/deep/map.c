#include "deep/map.h"

#include "backend/backend.h"

#include <inttypes.h>

enum {
    SHARE_RECORDS = 16384,
    /* What malloc gives, and what kernels with vector loads count on. */
    KEPT_ALIGNMENT = 16,
    LARGE_EXTENT_BYTES = 16 * KIB
};

static extent extent_of(record item, const schema *kinds) {
    const kind *own = record_kind(item, kinds);
    const uint64_t start = record_address(item);
    return (extent){start, start + (uint64_t)record_bytes(item, own),
                    .alignment = (uint32_t)own->alignment,
                    .shift = (uint32_t)((0 - start) & (uint64_t)(own->alignment - 1))};
}

/* Joins the next extent to the last, if it is near and can move by the same amount. */
static bool absorb(extent *last, extent next, uint64_t gap_bytes) {
    const uint32_t common = last->alignment < next.alignment ? last->alignment : next.alignment;
    if (next.start > last->end + gap_bytes || (last->shift ^ next.shift) & (common - 1))
        return false;
    if (next.alignment > last->alignment) {
        last->alignment = next.alignment;
        last->shift = next.shift;
    }
    if (next.end > last->end) last->end = next.end;
    return true;
}

typedef struct joiner {
    const map *map;
    uint64_t gap_bytes;
} joiner;

static int64_t join_records(void *items, const void *user, int64_t first, int64_t last) {
    const joiner *job = user;
    const map *self = job->map;
    extent *extents = items, open = extent_of(self->records[first], self->kinds);
    int64_t count = 0;
    uint64_t reach = 0;
    for (int64_t i = first; i < last; i++) {
        const extent next = extent_of(self->records[i], self->kinds);
        if (i % BLOCK_RECORDS == 0 || next.end > reach) reach = next.end;
        self->blocks[i / BLOCK_RECORDS].own = reach;
        if (absorb(&open, next, job->gap_bytes)) continue;
        if (extents) extents[count] = open;
        count++;
        open = next;
    }
    if (extents) extents[count] = open;
    return count + 1;
}

static void place(map *self, extent item) {
    const uint64_t bytes = item.end - item.start;
    const int64_t alignment = max64(item.alignment, KEPT_ALIGNMENT);
    uint64_t offset = (uint64_t)self->bytes;
    if (bytes >= LARGE_EXTENT_BYTES) offset = (uint64_t)round_up(self->bytes, DEVICE_ALIGNMENT);
    item.offset = offset + ((item.start + item.shift - offset) & (uint64_t)(alignment - 1));
    self->bytes = (int64_t)item.offset + max64((int64_t)bytes, 1);
    self->alignment = max64(self->alignment, alignment);
    if (self->extent_count % FENCE_EXTENTS == 0)
        self->fences[self->extent_count / FENCE_EXTENTS] = item.start;
    self->extents[self->extent_count++] = item;
}

/* Joins the extents of neighbouring shares, in place. */
static ferry_status place_all(map *self, int64_t count, uint64_t gap_bytes) {
    if (!count) return FERRY_OK;
    extent open = self->extents[0];
    for (int64_t i = 1; i < count; i++) {
        const extent next = self->extents[i];
        if (absorb(&open, next, gap_bytes)) continue;
        if (next.start < open.end)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "two objects overlap at %#" PRIx64
                        ", and no place on the device is aligned for both their types",
                        next.start);
        place(self, open);
        open = next;
    }
    place(self, open);
    return FERRY_OK;
}

/* An object that is misaligned on the host is moved apart from its neighbours. That depends on all
 * that came before it, and on knowing which really touch. */
ferry_status map_build(map *self, bool has_misaligned, ledger *books, workers *pool) {
    const int64_t blocks = divide_up(self->record_count, BLOCK_RECORDS);
    self->blocks = ledger_allocate(books, blocks * (int64_t)sizeof(block_reach));
    if (!self->blocks) return FAIL_BOOKKEEPING();
    const joiner job = {self, has_misaligned ? 0 : KEPT_GAP_BYTES};
    const int64_t share = has_misaligned ? SIZE_LIMIT : SHARE_RECORDS;
    void *extents;
    int64_t count;
    TRY(ledger_collect(books, &extents, &count,
                       (production){join_records, &job, self->record_count, share, sizeof(extent)},
                       pool));
    self->extents = extents;
    self->fences = ledger_allocate(books, (count / FENCE_EXTENTS + 1) * (int64_t)sizeof(uint64_t));
    if (!self->fences) return FAIL_BOOKKEEPING();

    self->alignment = DEVICE_ALIGNMENT;
    TRY(place_all(self, count, job.gap_bytes));
    self->extents[self->extent_count] = (extent){UINT64_MAX, UINT64_MAX, .offset = INT64_MAX};
    uint64_t reach = 0;
    for (block_reach *block = self->blocks; block < self->blocks + blocks; block++)
        block->so_far = reach = block->own > reach ? block->own : reach;
    return FERRY_OK;
}

void map_free(map *self, ledger *books) {
    ledger_free(books, self->records);
    ledger_free(books, self->blocks);
    ledger_free(books, self->extents);
    ledger_free(books, self->fences);
}

const extent *map_extent_at(const map *self, uint64_t address) {
    if (!self->extent_count) return NULL;
    const int64_t fences = divide_up(self->extent_count, FENCE_EXTENTS);
    const int64_t first = last_at_most(self->fences, 1, fences, address) * FENCE_EXTENTS;
    const int64_t count = min64(FENCE_EXTENTS, self->extent_count - first);
    const extent *near = self->extents + first;
    int64_t passed = 0;
    for (int64_t i = 1; i < count; i++) passed += near[i].start <= address;
    return near[passed].start <= address && address <= near[passed].end ? &near[passed] : NULL;
}
