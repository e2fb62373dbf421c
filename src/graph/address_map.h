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
    uint64_t own;    /* in this block of records */
    uint64_t so_far; /* in all the blocks up to it */
    uint64_t ahead;  /* in the blocks_ahead from it on */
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
    region *regions; /* by address; one more follows them, which starts past every address */
    int64_t region_count;
    region_group *groups;
    uint16_t *cells;          /* the last region of its group that starts at or before each cell */
    int64_t bytes, alignment; /* of the image */
} address_map;

/* Places the records that the map holds. Free it whatever the status. */
ferry_status map_build(address_map *self, bool has_misaligned, counted_heap *heap,
                       const workers *pool);
void map_free(address_map *self, counted_heap *heap);

/* The region that holds an address or ends at it, or NULL. */
const region *map_region_at(const address_map *self, uint64_t address);

/* Replaces up to TRANSLATED_TOGETHER addresses, each by its place in an image at `base`, or by 0 if
 * it has none. Where the map is too large for the caches, taking them one at a time would wait for
 * memory twice for each. */
void map_translate(const address_map *self, uint64_t base, uint64_t *addresses, int count);

static inline int64_t region_place(const region *self, uint64_t address) {
    return (int64_t)(self->offset + (address - self->start));
}

#endif
