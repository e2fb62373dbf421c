#include "graph/address_map.h"

#include <inttypes.h>

/* What malloc gives, and what kernels with vector loads count on. */
enum { KEPT_ALIGNMENT = 16 };

static region region_of(record item, const schema *types) {
    const row_type *own = record_type(item, types);
    const uint64_t start = record_address(item);
    return (region){start, start + (uint64_t)record_bytes(item, own),
                    .alignment = (uint32_t)own->alignment,
                    .shift = (uint32_t)((0 - start) & (uint64_t)(own->alignment - 1))};
}

/* Joins the next region to the last, if it is near and can move by the same amount. */
static bool absorb(region *last, region next, uint64_t gap_bytes) {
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
    const address_map *map;
    uint64_t gap_bytes;
} joiner;

static int64_t join_records(void *items, const void *user, int64_t first, int64_t last) {
    const joiner *job = user;
    const address_map *self = job->map;
    region *regions = items, open = region_of(self->records.items[first], self->types);
    int64_t count = 0;
    uint64_t reach = 0;
    for (int64_t i = first; i < last; i++) {
        const region next = region_of(self->records.items[i], self->types);
        if (i % BLOCK_RECORDS == 0 || next.end > reach) reach = next.end;
        self->blocks[i / BLOCK_RECORDS].own = reach;
        if (absorb(&open, next, job->gap_bytes)) continue;
        if (regions) regions[count] = open;
        count++;
        open = next;
    }
    if (regions) regions[count] = open;
    return count + 1;
}

static void place(address_map *self, region item) {
    const uint64_t bytes = item.end - item.start;
    const int64_t alignment = max64(item.alignment, KEPT_ALIGNMENT);
    uint64_t offset = (uint64_t)self->bytes;
    if (bytes >= LARGE_REGION_BYTES) offset = (uint64_t)round_up(self->bytes, DEVICE_ALIGNMENT);
    item.offset = offset + ((item.start + item.shift - offset) & (uint64_t)(alignment - 1));
    self->bytes = (int64_t)item.offset + max64((int64_t)bytes, 1);
    self->alignment = max64(self->alignment, alignment);
    self->regions[self->region_count++] = item;
}

/* Gives each region its offset, after joining those that two threads made of one. */
static ferry_status place_all(address_map *self, int64_t count, uint64_t gap_bytes) {
    if (!count) return FERRY_OK;
    region open = self->regions[0];
    for (int64_t i = 1; i < count; i++) {
        const region next = self->regions[i];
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

static int64_t group_size(const address_map *self, int64_t group) {
    return min64(GROUP_REGIONS, self->region_count - group * GROUP_REGIONS);
}

static void index_groups(void *user, int64_t first, int64_t last) {
    address_map *self = user;
    for (int64_t group = first; group < last; group++) {
        const region *own = self->regions + group * GROUP_REGIONS;
        const int64_t count = group_size(self, group);
        uint64_t shift = 0;
        while ((own[count - 1].start - own->start) >> shift >= (uint64_t)count) shift++;
        self->groups[group] = (region_group){own->start, shift};
        for (int64_t cell = 0, at = 0; cell < count; cell++) {
            while (at + 1 < count && own[at + 1].start - own->start <= (uint64_t)cell << shift)
                at++;
            self->cells[group * GROUP_REGIONS + cell] = (uint16_t)at;
        }
    }
}

static ferry_status index_regions(address_map *self, counted_heap *heap, const workers *pool) {
    const int64_t groups = divide_up(self->region_count, GROUP_REGIONS);
    self->groups = heap_allocate(heap, groups * (int64_t)sizeof(region_group));
    self->cells = heap_allocate_shared(heap, self->region_count * (int64_t)sizeof(uint16_t), pool);
    if (!self->groups || !self->cells) return FAIL_BOOKKEEPING();
    workers_for(pool, groups, 1, index_groups, self);
    return FERRY_OK;
}

static void index_blocks(block_reach *blocks, int64_t count) {
    uint64_t reach = 0;
    for (int64_t i = 0; i < count; i++)
        blocks[i].so_far = reach = blocks[i].own > reach ? blocks[i].own : reach;
    for (int64_t i = count; i--;) {
        blocks[i].ahead = blocks[i].own;
        for (int64_t step = 1; step < blocks_ahead(i) && i + step < count; step *= 2)
            if (blocks[i + step].ahead > blocks[i].ahead) blocks[i].ahead = blocks[i + step].ahead;
    }
}

/* An object that is misaligned on the host must move apart from its neighbours. Then no gap is
 * kept, and one thread joins all the records, as each decision depends on the one before. */
ferry_status map_build(address_map *self, bool has_misaligned, counted_heap *heap,
                       const workers *pool) {
    const int64_t blocks = divide_up(self->records.count, BLOCK_RECORDS);
    self->blocks = heap_allocate(heap, blocks * (int64_t)sizeof(block_reach));
    if (!self->blocks) return FAIL_BOOKKEEPING();
    const joiner job = {self, has_misaligned ? 0 : KEPT_GAP_BYTES};
    const int64_t share = has_misaligned ? SIZE_LIMIT : SHARE_RECORDS;
    void *regions;
    int64_t count;
    TRY(heap_collect(heap, &regions, &count,
                     (collect_job){join_records, &job, self->records.count, share, sizeof(region)},
                     pool));
    self->regions = regions;
    self->alignment = DEVICE_ALIGNMENT;
    TRY(place_all(self, count, job.gap_bytes));
    self->regions[self->region_count] = (region){UINT64_MAX, UINT64_MAX, .offset = INT64_MAX};
    index_blocks(self->blocks, blocks);
    return index_regions(self, heap, pool);
}

void map_free(address_map *self, counted_heap *heap) {
    heap_free(heap, self->records.items);
    heap_free(heap, self->blocks);
    heap_free(heap, self->regions);
    heap_free(heap, self->groups);
    heap_free(heap, self->cells);
}

static int64_t cell_of(const address_map *self, uint64_t address) {
    const int64_t group =
        last_at_most(&self->groups->start, sizeof(region_group) / sizeof(uint64_t),
                     divide_up(self->region_count, GROUP_REGIONS), address);
    const region_group own = self->groups[group];
    const int64_t cell = (int64_t)(address - own.start) >> own.cell_shift;
    return group * GROUP_REGIONS + clamp64(cell, 0, group_size(self, group) - 1);
}

static const region *first_in_cell(const address_map *self, int64_t cell) {
    return self->regions + (cell & -GROUP_REGIONS) + self->cells[cell];
}

const region *map_region_at(const address_map *self, uint64_t address) {
    if (!self->region_count || address >> ADDRESS_BITS) return NULL;
    const int64_t cell = cell_of(self, address), next = cell + 1;
    const region *near = first_in_cell(self, cell);
    const region *end = next % GROUP_REGIONS && next < self->region_count
                            ? first_in_cell(self, next) + 1
                            : self->regions + next;
    near += last_at_most(&near->start, sizeof(region) / sizeof(uint64_t), end - near, address);
    return near->start <= address && address <= near->end ? near : NULL;
}

void map_translate(const address_map *self, uint64_t base, uint64_t *addresses, int count) {
    int64_t cells[TRANSLATED_TOGETHER];
    for (int i = 0; i < count; i++)
        __builtin_prefetch(&self->cells[cells[i] = cell_of(self, addresses[i])]);
    for (int i = 0; i < count; i++) {
        __builtin_prefetch(first_in_cell(self, cells[i]));
        __builtin_prefetch(address_plus(first_in_cell(self, cells[i]), CACHE_LINE));
    }
    for (int i = 0; i < count; i++) {
        const uint64_t address = addresses[i];
        const region *near = first_in_cell(self, cells[i]);
        /* A fixed number of steps has no branch to mispredict. They never pass the last region. */
        for (int step = 0; step < USUAL_CELL_REGIONS; step++) near += near[1].start < address + 1;
        if (address - near->start >= near->end - near->start) near = map_region_at(self, address);
        addresses[i] = near ? base + (uint64_t)region_place(near, address) : 0;
    }
}
