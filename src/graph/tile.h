/* A tile is a range of the image that fits a core's first cache. These make its bytes from the
 * host's, compare them, and write them back. They touch no host memory outside its objects. */
#ifndef GRAPH_TILE_H
#define GRAPH_TILE_H

#include "graph/address_map.h"

typedef struct tile {
    const address_map *map;
    uint64_t base; /* the image's device address */
    void *user;    /* the graph's, for follow functions */
    int64_t offset, bytes;
    uint64_t low, high;    /* the host addresses that it spans */
    int64_t record_number; /* no earlier record reaches it */
    const region *first_region;
    uint64_t hint_start, hint_bytes, hint_distance; /* of the region that the last pointer led to */
    struct far_links *waiting; /* NULL if each pointer is translated as it is met */
    /* Whether unlisted.h has work here. To save a loop over the records, it is set along the way by
     * tile_gather and tile_mark_values, and wherever the answer of tile_plain_source or
     * tile_has_overlaps makes those needless. */
    bool has_open_words;
} tile;

/* A bit for each byte of a tile. */
typedef struct tile_mask {
    uint64_t words[TILE_BYTES / 64 + 1];
} tile_mask;

/* One member of every struct of a type. */
typedef struct selected_member {
    const row_type *type;
    byte_run run;
} selected_member;

/* Whether the member leads to plain values of this type. */
static inline bool member_leads_to(const selected_member *self, const row_type *type) {
    return type->holder == self->type->described && type->member_offset >= self->run.offset &&
           type->member_offset < self->run.offset + max64(self->run.bytes, 1);
}

/* A slot that is not what it should be. */
typedef struct difference {
    const row_type *type;
    const slot *slot; /* NULL if there is no difference */
    const char *element;
    int64_t offset; /* within the slot */
} difference;

tile tile_open(const address_map *map, uint64_t base, void *user, int64_t offset, int64_t bytes);

/* The host's bytes, if the tile is nothing but part of one row that is not traversed. */
char *tile_plain_source(tile *self);

/* Whether it has anything to compare. For this, a tile may have any size. */
bool tile_is_guarded(const tile *self);

/* Whether any object, even an empty one, holds the address or ends at it. */
bool map_covers(const address_map *map, uint64_t address);

/* Makes the tile's bytes. Returns any interior pointer that leads outside the image. */
difference tile_gather(tile *shared, char *image);

/* Compares the pointers and constants of the image with the host's. */
difference tile_compare(const tile *shared, const char *image);

/* The same for one element, or one row that is not traversed, which lies at the start of `image`.
 * With no image, it only looks for stray interior pointers. Of `self`, set `map`, `base` and
 * `user`. */
difference tile_compare_row(tile self, const char *image, const row_type *own, const char *first,
                            int64_t count);

/* Marks the bytes of objects, other than pointers and host-only members: those that the members
 * select, or with a `count` of 0, all. */
void tile_mark_values(tile *self, tile_mask *mask, const selected_member *members, int count);

/* Marks the first byte of each pointer. */
void tile_mark_pointers(const tile *shared, tile_mask *mask);

/* Where records overlap, the values of one may be the pointers of another. */
bool tile_has_overlaps(tile *self);

/* Write values to the host: all those of a tile with no overlaps, or the marked ones. */
void tile_scatter(const tile *shared, const char *image);
void tile_scatter_marked(const tile *self, const char *image, const tile_mask *mask);

#endif
