#include "graph/map.h"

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

static int64_t group_size(const map *self, int64_t group) {
    return min64(GROUP_EXTENTS, self->extent_count - group * GROUP_EXTENTS);
}

static void index_groups(void *user, int64_t first, int64_t last) {
    map *self = user;
    for (int64_t group = first; group < last; group++) {
        const extent *own = self->extents + group * GROUP_EXTENTS;
        const int64_t count = group_size(self, group);
        uint64_t shift = 0;
        while ((own[count - 1].start - own->start) >> shift >= (uint64_t)count) shift++;
        self->groups[group] = (extent_group){own->start, shift};
        for (int64_t cell = 0, at = 0; cell < count; cell++) {
            while (at + 1 < count && own[at + 1].start - own->start <= (uint64_t)cell << shift)
                at++;
            self->cells[group * GROUP_EXTENTS + cell] = (uint16_t)at;
        }
    }
}

static ferry_status index_extents(map *self, ledger *books, const workers *pool) {
    const int64_t groups = divide_up(self->extent_count, GROUP_EXTENTS);
    self->groups = ledger_allocate(books, groups * (int64_t)sizeof(extent_group));
    self->cells =
        ledger_allocate_shared(books, self->extent_count * (int64_t)sizeof(uint16_t), pool);
    if (!self->groups || !self->cells) return FAIL_BOOKKEEPING();
    workers_for(pool, groups, 1, index_groups, self);
    return FERRY_OK;
}

/* An object that is misaligned on the host is moved apart from its neighbours. That depends on all
 * that came before it, and on knowing which really touch. */
ferry_status map_build(map *self, bool has_misaligned, ledger *books, const workers *pool) {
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
    self->alignment = DEVICE_ALIGNMENT;
    TRY(place_all(self, count, job.gap_bytes));
    self->extents[self->extent_count] = (extent){UINT64_MAX, UINT64_MAX, .offset = INT64_MAX};
    uint64_t reach = 0;
    for (block_reach *block = self->blocks; block < self->blocks + blocks; block++)
        block->so_far = reach = block->own > reach ? block->own : reach;
    return index_extents(self, books, pool);
}

void map_free(map *self, ledger *books) {
    ledger_free(books, self->records);
    ledger_free(books, self->blocks);
    ledger_free(books, self->extents);
    ledger_free(books, self->groups);
    ledger_free(books, self->cells);
}

static int64_t cell_of(const map *self, uint64_t address) {
    const int64_t group =
        last_at_most(&self->groups->start, sizeof(extent_group) / sizeof(uint64_t),
                     divide_up(self->extent_count, GROUP_EXTENTS), address);
    const extent_group own = self->groups[group];
    const int64_t cell = (int64_t)(address - own.start) >> own.cell_shift;
    return group * GROUP_EXTENTS + clamp64(cell, 0, group_size(self, group) - 1);
}

static const extent *first_in_cell(const map *self, int64_t cell) {
    return self->extents + (cell & -GROUP_EXTENTS) + self->cells[cell];
}

const extent *map_extent_at(const map *self, uint64_t address) {
    if (!self->extent_count || address >> ADDRESS_BITS) return NULL;
    const int64_t cell = cell_of(self, address), next = cell + 1;
    const extent *near = first_in_cell(self, cell);
    const extent *end = next % GROUP_EXTENTS && next < self->extent_count
                            ? first_in_cell(self, next) + 1
                            : self->extents + next;
    near += last_at_most(&near->start, sizeof(extent) / sizeof(uint64_t), end - near, address);
    return near->start <= address && address <= near->end ? near : NULL;
}

void map_translate(const map *self, uint64_t base, uint64_t *addresses, int count) {
    enum { USUAL_STEPS = 3 };
    int64_t cells[TRANSLATED_TOGETHER];
    for (int i = 0; i < count; i++)
        __builtin_prefetch(&self->cells[cells[i] = cell_of(self, addresses[i])]);
    for (int i = 0; i < count; i++) {
        __builtin_prefetch(first_in_cell(self, cells[i]));
        __builtin_prefetch(address_plus(first_in_cell(self, cells[i]), CACHE_LINE));
    }
    for (int i = 0; i < count; i++) {
        const uint64_t address = addresses[i];
        const extent *near = first_in_cell(self, cells[i]);
        /* A fixed number of steps has no branch to mispredict. They never pass the last extent. */
        for (int step = 0; step < USUAL_STEPS; step++) near += near[1].start < address + 1;
        if (address - near->start >= near->end - near->start) near = map_extent_at(self, address);
        addresses[i] = near ? base + (uint64_t)extent_place(near, address) : 0;
    }
}
