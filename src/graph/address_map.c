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

/* Takes in the records of one share, in order. */
typedef struct block_meter {
    uint64_t reach, own, longest;
    bool has_overlaps;
} block_meter;

FOLDED void measure_record(block_meter *self, const address_map *map, int64_t number, region next) {
    if (number % BLOCK_RECORDS == 0) self->own = self->longest = 0;
    self->has_overlaps |= next.start < self->reach && next.end > next.start;
    if (next.end > self->reach) self->reach = next.end;
    if (next.end > self->own) self->own = next.end;
    if (next.end - next.start > self->longest) self->longest = next.end - next.start;
    map->blocks[number / BLOCK_RECORDS] =
        (block_reach){self->own, self->has_overlaps, .longest = self->longest};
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
    block_meter meter = {0};
    for (int64_t i = first; i < last; i++) {
        const region next = region_of(self->records.items[i], self->types);
        if (!regions) measure_record(&meter, self, i, next);
        if (absorb(&open, next, job->gap_bytes)) continue;
        if (regions) regions[count] = open;
        count++;
        open = next;
    }
    if (regions) regions[count] = open;
    return count + 1;
}

static void place(address_map *self, region item, int64_t apart_bytes) {
    const uint64_t bytes = item.end - item.start;
    const int64_t alignment = max64(item.alignment, KEPT_ALIGNMENT);
    uint64_t offset = (uint64_t)self->bytes;
    if (bytes >= LARGE_REGION_BYTES) offset = (uint64_t)round_up(self->bytes, DEVICE_ALIGNMENT);
    item.offset = offset + ((item.start + item.shift - offset) & (uint64_t)(alignment - 1));
    self->bytes = (int64_t)item.offset + max64((int64_t)bytes + apart_bytes, 1);
    self->alignment = max64(self->alignment, alignment);
    self->regions[self->region_count++] = item;
}

/* Gives each region its offset, after joining those that two threads made of one. */
static ferry_status place_all(address_map *self, int64_t count, spacing spaces) {
    if (!count) return FERRY_OK;
    self->bytes = spaces.apart_bytes;
    region open = self->regions[0];
    for (int64_t i = 1; i < count; i++) {
        const region next = self->regions[i];
        if (absorb(&open, next, spaces.gap_bytes)) continue;
        if (next.start < open.end)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "two objects overlap at %#" PRIx64
                        ", and no place on the device is aligned for both their types",
                        next.start);
        place(self, open, spaces.apart_bytes);
        open = next;
    }
    place(self, open, spaces.apart_bytes);
    self->bytes = round_up(self->bytes, KEPT_ALIGNMENT); /* passes move whole words */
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

/* Until now, a block's `so_far` has said whether its share had overlaps. */
static void index_blocks(address_map *self) {
    block_reach *blocks = self->blocks;
    const int64_t count = divide_up(self->records.count, BLOCK_RECORDS);
    uint64_t reach = 0;
    self->has_overlaps = false;
    for (int64_t i = 0; i < count; i++) {
        self->has_overlaps |=
            blocks[i].so_far || record_address(self->records.items[i * BLOCK_RECORDS]) < reach;
        blocks[i].so_far = reach = blocks[i].own > reach ? blocks[i].own : reach;
    }
    for (int64_t i = count; i--;) {
        blocks[i].ahead = blocks[i].own;
        for (int64_t step = 1; step < blocks_ahead(i) && i + step < count; step *= 2)
            if (blocks[i + step].ahead > blocks[i].ahead) blocks[i].ahead = blocks[i + step].ahead;
    }
}

static ferry_status allocate_blocks(address_map *self, counted_heap *heap) {
    const int64_t count = divide_up(self->records.count, BLOCK_RECORDS);
    self->blocks = heap_allocate(heap, count * (int64_t)sizeof(block_reach));
    return self->blocks ? FERRY_OK : FAIL_BOOKKEEPING();
}

/* An object that is misaligned on the host must move apart from its neighbours. Then no gap is
 * kept, and one thread joins all the records, as each decision depends on the one before. */
ferry_status map_build(address_map *self, spacing spaces, counted_heap *heap, const workers *pool) {
    TRY(allocate_blocks(self, heap));
    const joiner job = {self, spaces.gap_bytes};
    const int64_t share = spaces.has_misaligned ? SIZE_LIMIT : SHARE_RECORDS;
    void *regions;
    int64_t count;
    TRY(heap_collect(heap, &regions, &count,
                     (collect_job){join_records, &job, self->records.count, share, sizeof(region)},
                     pool));
    self->regions = regions;
    self->alignment = DEVICE_ALIGNMENT;
    TRY(place_all(self, count, spaces));
    self->regions[self->region_count] = (region){UINT64_MAX, UINT64_MAX, .offset = INT64_MAX};
    index_blocks(self);
    return index_regions(self, heap, pool);
}

static void measure_records(void *user, int64_t first, int64_t last) {
    const address_map *self = user;
    block_meter meter = {0};
    for (int64_t i = first; i < last; i++)
        measure_record(&meter, self, i, region_of(self->records.items[i], self->types));
}

ferry_status submap_build(address_map *self, const address_map *whole, record_list records,
                          counted_heap *heap, const workers *pool) {
    *self = *whole;
    self->records = records;
    TRY(allocate_blocks(self, heap));
    workers_for(pool, records.count, SHARE_RECORDS, measure_records, self);
    index_blocks(self);
    return FERRY_OK;
}

void submap_free(address_map *self, counted_heap *heap) {
    heap_free(heap, self->records.items);
    heap_free(heap, self->blocks);
    self->records = (record_list){0};
    self->blocks = NULL;
}

void map_free(address_map *self, counted_heap *heap) {
    submap_free(self, heap);
    heap_free(heap, self->regions);
    heap_free(heap, self->groups);
    heap_free(heap, self->cells);
}

int64_t map_first_record_past(const address_map *self, uint64_t address) {
    const int64_t count = self->records.count, blocks = divide_up(count, BLOCK_RECORDS);
    if (!count) return 0;
    int64_t block = last_at_most(&self->blocks->so_far, sizeof(block_reach) / sizeof(uint64_t),
                                 blocks, address);
    if (self->blocks[block].so_far <= address && ++block == blocks) return count;
    const uint64_t longest = self->blocks[block].longest;
    const int64_t first = block * BLOCK_RECORDS;
    return first + last_at_most(&self->records.items[first].key, sizeof(record) / sizeof(uint64_t),
                                min64(BLOCK_RECORDS, count - first),
                                record_key(address > longest ? address - longest : 0, 0));
}

const region *map_region_before(const address_map *self, int64_t offset) {
    return self->regions + last_at_most(&self->regions->offset, sizeof(region) / sizeof(uint64_t),
                                        self->region_count, (uint64_t)offset);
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
