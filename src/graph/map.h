/* Where each host byte lies in the device's image. The image holds the host's objects in the order
 * of their addresses, as extents that each move by one amount. So overlaps, interior pointers and
 * pointers one past the end need no thought anywhere else. */
#ifndef GRAPH_MAP_H
#define GRAPH_MAP_H

#include "graph/record.h"

enum { BLOCK_RECORDS = 64, GROUP_EXTENTS = 4096 };

typedef struct extent {
    uint64_t start, end; /* on the host */
    union {
        uint64_t offset; /* in the image */
        struct {         /* until that is known: it must move by `shift`, modulo `alignment` */
            uint32_t alignment, shift;
        };
    };
} extent;

/* The highest end address among a block of records, and among all the blocks up to it. */
typedef struct block_reach {
    uint64_t own, so_far;
} block_reach;

/* A fragmented heap has an extent for every few objects, and too many for a binary search. So each
 * group of them cuts its addresses into as many equal cells. */
typedef struct extent_group {
    uint64_t start;
    uint64_t cell_shift;
} extent_group;

typedef struct map {
    const schema *kinds;
    record *records; /* by address */
    int64_t record_count;
    block_reach *blocks;
    extent *extents; /* by address; one more follows them, which starts past every address */
    int64_t extent_count;
    extent_group *groups;
    uint16_t *cells;          /* the last extent of its group that starts at or before each cell */
    int64_t bytes, alignment; /* of the image */
} map;

/* Places the records that the map holds. Free it whatever the status. */
ferry_status map_build(map *self, bool has_misaligned, ledger *books, const workers *pool);
void map_free(map *self, ledger *books);

/* The extent that holds an address or ends at it, or NULL. */
const extent *map_extent_at(const map *self, uint64_t address);

/* Replaces each address by its place in an image at `base`, or by 0 if it has none. Where the map
 * is too large for the caches, taking them one at a time would wait for memory twice for each. */
enum { TRANSLATED_TOGETHER = 128 };
void map_translate(const map *self, uint64_t base, uint64_t *addresses, int count);

static inline int64_t extent_place(const extent *self, uint64_t address) {
    return (int64_t)(self->offset + (address - self->start));
}

#endif
