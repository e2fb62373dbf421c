/* Where each host byte lies in the image. The image holds the host's objects in the order of their
 * addresses, as regions that each move by one amount. So overlaps, interior pointers and pointers
 * one past the end need no thought anywhere else. */
#ifndef GRAPH_ADDRESS_MAP_H
#define GRAPH_ADDRESS_MAP_H

#include "graph/record.h"

typedef struct region {
    uint64_t start, end; /* on the host */
    union {
        uint64_t offset; /* in the image */
        struct {         /* until that is known: it must move by `shift`, modulo `alignment` */
            uint32_t alignment, shift;
        };
    };
} region;

/* The highest end addresses of records, so that a tile can skip those that end before it. */
typedef struct block_reach {
    uint64_t own;     /* in this block of records */
    uint64_t so_far;  /* in all the blocks up to it */
    uint64_t ahead;   /* in the next blocks_ahead(block) blocks, starting with this one */
    uint64_t longest; /* the bytes of this block's longest record */
} block_reach;

/* The lowest set bit of a block's number. Such jumps cross any number of blocks in a few steps. */
static inline int64_t blocks_ahead(int64_t block) {
    return block & -block;
}

/* A fragmented heap has a region for every few objects, and too many for a binary search. So each
 * group of regions cuts its range of addresses into equal cells, about one for each region. */
typedef struct region_group {
    uint64_t start;
    uint64_t cell_shift;
} region_group;

typedef struct address_map {
    const schema *types;
    record_list records; /* by address */
    block_reach *blocks;
    bool has_overlaps; /* some record starts before an earlier one ends */
    /* The rest is the same in a submap, which borrows it. */
    region *regions; /* by address; one more follows them, which starts past every address */
    int64_t region_count;
    region_group *groups;
    uint16_t *cells;          /* the last region of its group that starts at or before each cell */
    int64_t bytes, alignment; /* of the image */
} address_map;

typedef struct spacing {
    uint64_t gap_bytes;  /* records that are no further apart on the host stay as they are */
    int64_t apart_bytes; /* at least this much lies before and after each region in the image */
    bool has_misaligned; /* `gap_bytes` must then be 0 */
} spacing;

/* Places the records that the map holds. Free it whatever the status. */
ferry_status map_build(address_map *self, spacing spaces, counted_heap *heap, const workers *pool);
void map_free(address_map *self, counted_heap *heap);

/* A submap has other records than its map, but they lie within its objects, and in its places.
 * This makes one that takes over `records`. Free it whatever the status. */
ferry_status submap_build(address_map *self, const address_map *whole, record_list records,
                          counted_heap *heap, const workers *pool);
void submap_free(address_map *self, counted_heap *heap);

/* The number of a record such that none before it ends after the address. */
int64_t map_first_record_past(const address_map *self, uint64_t address);

/* The last region that starts at or before an offset in the image, or else the first. */
const region *map_region_before(const address_map *self, int64_t offset);

/* The region that holds an address or ends at it, or NULL. */
const region *map_region_at(const address_map *self, uint64_t address);

/* Replaces up to TRANSLATED_TOGETHER addresses, each by its place in an image at `base`, or by 0 if
 * it has none. Where the map is too large for the caches, taking them one at a time would wait for
 * memory twice for each. */
void map_translate(const address_map *self, uint64_t base, uint64_t *addresses, int count);

static inline int64_t region_place(const region *self, uint64_t address) {
    return (int64_t)(self->offset + (address - self->start));
}

/* The host address that an offset in the image stands for, or 0. `*hint` is NULL at first. */
FOLDED uint64_t map_host_address(const address_map *self, const region **hint, uint64_t offset) {
    const region *near = *hint;
    if (!near || offset - near->offset >= near->end - near->start) {
        if (!self->region_count || offset > (uint64_t)self->bytes) return 0;
        *hint = near = map_region_before(self, (int64_t)offset);
        if (offset - near->offset > near->end - near->start) return 0;
    }
    return near->start + (offset - near->offset);
}

#endif
