/* A tile is a range of the image that fits a core's first cache. These make, check and take apart
 * its bytes, and touch no host memory outside the objects in it. */
#ifndef GRAPH_TILE_H
#define GRAPH_TILE_H

#include "graph/map.h"

enum { TILE_BYTES = 16 * KIB };

typedef struct tile {
    const map *map;
    uint64_t base; /* the image's device address */
    int64_t offset, bytes;
    uint64_t low, high; /* the host addresses that it spans */
    int64_t first_record;
    const extent *first_extent;
    uint64_t hint_start, hint_bytes, hint_distance; /* of the extent that the last pointer led to */
    struct far_links *waiting; /* NULL if each pointer is translated as it is met */
} tile;

/* A bit for each byte of a tile. */
typedef struct tile_mask {
    uint64_t words[TILE_BYTES / 64 + 1];
} tile_mask;

/* One member of every struct of a type, or with a NULL type everything. */
typedef struct selection {
    ferry_struct *type;
    int64_t offset, bytes;
} selection;

/* Whether the selected member leads to rows of this kind. */
static inline bool selection_leads_to(const selection *self, const kind *own) {
    return own->owner == self->type && own->member_offset >= self->offset &&
           own->member_offset < self->offset + max64(self->bytes, 1);
}

/* A slot that is not what it should be. */
typedef struct difference {
    const kind *kind;
    const slot *slot; /* NULL if there is no difference */
    const char *element;
    int64_t offset; /* within the slot */
} difference;

tile tile_open(const map *places, uint64_t base, int64_t offset, int64_t bytes);

/* The host's bytes, if the tile is nothing but part of one row that is not walked. */
char *tile_plain_source(const tile *self);

/* Whether it has anything to compare. This one suits a range of any size. */
bool tile_is_guarded(const tile *self);

/* Returns any interior pointer that leads outside the image. */
difference tile_gather(const tile *shared, char *image);

/* Compares the pointers and constants of the image with the host's. */
difference tile_compare(const tile *shared, const char *image);

/* The same for one element or one row that is not walked, which lies at the start of `image`. With
 * no image, it only looks for stray interior pointers. */
difference tile_compare_row(const map *places, uint64_t base, const char *image, const kind *own,
                            const char *first, int64_t count);

/* The selected bytes that belong to objects, other than pointers and host-only members. */
void tile_mark_values(tile *self, tile_mask *mask, const selection *only);

/* Shows each aligned word of values in an opaque element, with its offset there. */
typedef void word_reader(void *user, const kind *own, int64_t offset, uint64_t value);
void tile_read_words(tile *self, word_reader *read, void *user);

/* The first byte of each pointer. */
void tile_mark_pointers(tile *self, tile_mask *mask);

/* Whether any object, even an empty one, holds the address or ends at it. */
bool map_covers(const map *places, uint64_t address);

/* Writes the selected values to the host. Those that are unchanged are not written, since they may
 * be literals in read-only memory. */
void tile_scatter(tile *self, const char *image, const selection *only, bool streaming);

#endif
