/* Pointers that have no line. They travel as plain values, so a download would write an old address
 * over one that the host has since freed or replaced.
 *
 * A C++ compiler can mostly say where they are, and check.c then refuses those that hold host
 * addresses. C cannot list a struct's members, so each aligned word with no line is judged by the
 * values that pass through it: an address is a vote for it being a pointer, and any other number
 * but 0 a vote against. For a pointer, the copy remembers the value that both sides last agreed on,
 * and a download skips it while the device still has that value. So a wrong judgement never loses a
 * kernel's work: at worst, a change that the host made is not undone. */
#ifndef GRAPH_UNLISTED_H
#define GRAPH_UNLISTED_H

#include "graph/mappings.h"
#include "graph/tile.h"

/* ---- The votes on one row type ---- */

/* Gives a type its `votes`, if it could hold a pointer. `find_padding` may be NULL. */
ferry_status votes_create(row_type *type, void (*find_padding)(unsigned char *bytes));

/* Lists the pointers that the compiler has found in a struct, and that have no line. `source` is
 * NULL for plain elements. */
ferry_status unlisted_find_pointers(row_type *type, const unsigned char *marks,
                                    const description *source);

/* These bytes have a line, so their words need no guessing. If the line applies only to some
 * objects (`always` is false), ferry_deep_check still looks at them. */
void votes_exclude(row_type *type, int64_t offset, int64_t bytes, bool always);

/* Shows each word that ferry_deep_check looks at: its number in its element, and its place in the
 * tile. */
typedef void word_reader(void *user, const row_type *type, int64_t word, int64_t at,
                         const char *host);
void unlisted_read_words(const tile *part, word_reader *read, void *user);

/* Unmarks the words that are taken for pointers. */
void unlisted_unmark_pointers(const tile *part, tile_mask *mask);

/* Whether no whole word of these bytes can be a pointer. */
bool votes_are_closed(const row_type *type, byte_run run);

/* ---- The agreed values of one copy ---- */

typedef struct agreed_values {
    counted_heap *heap;
    int64_t image_bytes;
    /* An array of pages, each with the words of part of the image. A missing one is all zero. */
    void *_Atomic pages;
} agreed_values;

void agreed_values_free(agreed_values *self);

/* A tile on its way up or down. It starts at a multiple of 8. */
typedef struct tile_exchange {
    agreed_values *agreed;
    mappings *addresses;
    const char *image;
    const tile_mask *moved; /* NULL if all its values are */
} tile_exchange;

/* Notes the values that are being sent. */
ferry_status unlisted_send(const tile *part, const tile_exchange *exchange);

/* Notes the values that have arrived. Returns whether the host must keep any of its own, and if so,
 * `kept` marks those. */
bool unlisted_receive(const tile *part, const tile_exchange *exchange, tile_mask *kept);

#endif
