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
    bool sees_rooms; /* which hold no data, and so are otherwise passed over */
} tile;

/* A bit for each byte of a tile. */
typedef struct tile_mask {
    uint64_t words[TILE_BYTES / 64 + 1];
} tile_mask;

FOLDED void mask_clear(tile_mask *self, int64_t bytes) {
    memset(self, 0, (size_t)(bytes / 64 + 1) * sizeof *self->words);
}

FOLDED void mask_subtract(tile_mask *self, const tile_mask *other, int64_t bytes) {
    for (int64_t i = 0; i < divide_up(bytes, 64); i++) self->words[i] &= ~other->words[i];
}

FOLDED void mask_add(tile_mask *self, const tile_mask *other, int64_t bytes) {
    for (int64_t i = 0; i < divide_up(bytes, 64); i++) self->words[i] |= other->words[i];
}

/* The first byte from `at` on whose bit is `is_set`, or `end`. */
FOLDED int64_t mask_find(const tile_mask *self, int64_t at, int64_t end, bool is_set) {
    for (; at < end; at = (at | 63) + 1) {
        const uint64_t word = self->words[(uint64_t)at / 64];
        const uint64_t bits = (is_set ? word : ~word) >> (uint64_t)at % 64;
        if (bits) return min64(at + __builtin_ctzll(bits), end);
    }
    return end;
}

/* One member of every struct of a type. */
typedef struct selected_member {
    const row_type *type;
    byte_run run;
    const char *name; /* such as "as.polygon.n"; may be NULL */
} selected_member;

/* Some members, and what they lead to. */
typedef struct member_choice {
    int count;
    selected_member members[FERRY_MAX_PARTS];
    const bool *is_whole; /* for each type: all its values are chosen */
    bool leads_on;        /* some type is whole */
} member_choice;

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
bool tile_has_structure(const tile *self);

/* Calls `body` with each tile of the image, on many threads. */
void map_for_each_tile(const address_map *map, uint64_t base, void *graph_user, const workers *pool,
                       void (*body)(void *user, tile *part), void *user);

/* Makes the tile's bytes. Returns any interior pointer that leads outside the image. */
difference tile_gather(tile *shared, char *image);

/* Compares the pointers and constants of the image with the host's. */
difference tile_compare(const tile *shared, const char *image);

/* The same for one record, whose bytes start at `image`. With no image, it only looks for stray
 * interior pointers. Of `self`, set `map`, `base` and `user`. */
difference tile_compare_record(tile *self, const char *image, record item);

/* Marks the bytes of objects, other than pointers and host-only members: those that are chosen, or
 * with no `choice`, all. */
void tile_mark_values(tile *self, tile_mask *mask, const member_choice *choice);

/* Unmarks pointers and host-only members. */
void tile_unmark_slots(tile *self, tile_mask *mask);

/* Marks all the bytes of objects. */
void tile_mark_objects(const tile *self, tile_mask *mask);

/* Sets of slot roles, a bit each. Sentinels and head counts go with SLOT_CONSTANT. */
enum {
    ALL_SLOTS = (2 << SLOT_CONSTANT) - 1,
    STRUCTURE_SLOTS = ((1 << SLOT_CAPACITY) - 1) | 1 << SLOT_CONSTANT, /* that lead to rows */
    UNLINKED_SLOTS = ALL_SLOTS & ~(1 << SLOT_BUFFER) /* that an unlinked object keeps */
};

/* Marks the slots of those roles. It reads no host memory. */
void tile_mark_slots(const tile *self, tile_mask *mask, unsigned roles);

/* Marks the first byte of each pointer. */
void tile_mark_pointers(const tile *shared, tile_mask *mask);

/* Where records overlap, the values of one may be the pointers of another. */
bool tile_has_overlaps(tile *self);

/* Write values to the host: all those of a tile with no overlaps, or the marked ones. */
void tile_scatter(const tile *shared, const char *image);
void tile_scatter_marked(const tile *self, const char *image, const tile_mask *mask);

#endif
