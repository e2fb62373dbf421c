/* A mirror is a copy of the device's bytes in host memory. Following it from its root shows what
 * structure kernels have left: each pointer is moved into the mirror just before it is read, so
 * that length rules and callbacks work on it as they do on the original. */
#ifndef GRAPH_MIRROR_H
#define GRAPH_MIRROR_H

#include "graph/copy.h"

typedef struct mirror mirror;

/* Sees each row that the mirror leads to, by its offset there. Returns what is wrong with it, in
 * words that follow its path, or NULL. `step` is NULL unless the mirror `explains`. */
typedef const char *row_judge(mirror *self, const row_type *type, int64_t offset, int64_t count,
                              const path_step *step);

struct mirror {
    const ferry_deep *copy;
    char *bytes;
    int64_t size;
    char *marks; /* zeroed, a bit for each byte: set where a pointer was moved */
    void *graph_user;
    /* Pointers must stay within the uploaded objects, and no tag has changed. */
    bool is_relinked;
    bool explains;
    row_judge *judge; /* may be NULL */
    void *user;
    ferry_graph graph; /* of the mirror, for paths */
};

/* Fails with FERRY_ERROR_SHAPE and a path, if the structure leads outside or the judge objects. */
ferry_status mirror_follow(mirror *self, const ferry_work *work);

/* Fetches `size` bytes into memory of the heap, with marks, and follows them. Close it whatever the
 * status. */
ferry_status mirror_fetch_and_follow(mirror *self, const ferry_work *work, counted_heap *heap);
void mirror_close(mirror *self, counted_heap *heap);

/* Zeroed marks for `bytes`, in memory of the heap; or NULL. */
char *marks_create(counted_heap *heap, int64_t bytes);

/* Moves each marked pointer that is no further than `overhang` from the device's bytes, and unmarks
 * the others unless they are NULL. Returns the offset of the first of those, or -1. */
int64_t mirror_move_marked(const mirror *self, int64_t overhang, const workers *pool);

/* Undoes mirror_follow. */
void mirror_move_back(const mirror *self, const workers *pool);

#endif
