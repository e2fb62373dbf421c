/* What the deep copy tests share. Device memory is read and written without Ferry. */
#ifndef TESTS_DEEP_FIXTURES_H
#define TESTS_DEEP_FIXTURES_H

#include "check.h"

#include <ferry/deep.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zeroed memory of exactly this size, so that a sanitizer sees any step outside it. */
void *make(size_t bytes);
void free_made(void);
#define MAKE(T, count) ((T *)make((size_t)(count) * sizeof(T)))

/* The object at a device pointer, and a store to one: what a kernel would see and do. */
#define PEEK(pointer) (*(__typeof__(pointer))peek(pointer, sizeof *(pointer)))
#define POKE(pointer, value)                                                                       \
    __extension__({                                                                                \
        __typeof__((void)0, *(pointer)) stored_ = (value);                                         \
        test_write_device(pointer, &stored_, sizeof stored_);                                      \
    })

void *peek(const void *twin, size_t bytes);

/* The device holds the host's bytes, at another address. */
void check_twin(const void *twin, const void *host, size_t bytes);
#define CHECK_TWIN(device, host, count) check_twin(device, host, (size_t)(count) * sizeof *(host))

ferry_deep *upload(const ferry_graph *graph);
/* The copy that another process would receive, in chunks of this size. */
ferry_deep *send_parcel(const ferry_deep *copy, int64_t chunk_bytes);

/* A host copy of a whole deep copy, for walking it quickly. */
typedef struct mirror {
    const char *device;
    char *bytes;
    size_t size;
} mirror;
mirror mirror_of(const ferry_deep *copy);
/* Fails unless the bytes lie in the copy. */
void *mirrored(const mirror *self, const void *twin, size_t bytes);
#define SEEN(self, pointer) ((__typeof__(pointer))mirrored(self, pointer, sizeof *(pointer)))
void mirror_write_back(const mirror *self);

/* ---- A mesh: mesh->cell[i].face[j]->area, where neighbouring cells share a face ---- */

/* [mesh] */
struct face {
    double area;
};

struct cell {
    int n_faces, n_samples;
    struct face **face;
    float *samples;
    double heat;
    struct cell *next;
};

struct mesh {
    int n_cells;
    struct cell *cell;
    char *name;
    void *log;
    double time;
};

FERRY_STRUCT(face_type, struct face) {}

FERRY_STRUCT(cell_type, struct cell) {
    FERRY_STRUCTS(face, face_type, FERRY_COUNT(n_faces), ferry_fixed(1));
    FERRY_VALUES(samples, FERRY_COUNT(n_samples));
    FERRY_LINK(next, cell_type);
}

FERRY_STRUCT(mesh_type, struct mesh) {
    FERRY_STRUCTS(cell, cell_type, FERRY_COUNT(n_cells));
    FERRY_STRING(name);
    FERRY_HOST_ONLY(log);
}
/* [/mesh] */

enum { CELL_FACES = 6 };

/* Cell i has heat i, i % 5 samples of i + j / 8, and faces with areas of 5 i to 5 i + 5. */
struct mesh *make_mesh(int cells);
/* Described in another file than the caller's, and so by other functions. */
ferry_graph describe_mesh(const struct mesh *mesh);
void check_mesh_values(const struct mesh *mesh);
void check_mesh_twin(const ferry_deep *copy, const struct mesh *mesh);

/* ---- Random graphs, whose pointers share, cycle, overlap and point into the middle ---- */

enum { KNOT_LINKS = 3 };

struct knot {
    int64_t number, value;
    struct knot *link[KNOT_LINKS];
    struct knot *run; /* neighbours in one of the graph's arrays */
    int run_length;
    unsigned char short_count;
    short *shorts, *shorts_end; /* a slice of a shared pool */
    short *cursor;              /* into the slice, or one past it */
    void *secret;
};

FERRY_STRUCT(knot_type, struct knot) {
    FERRY_INTERIOR(cursor);
    FERRY_LINKS(link, knot_type);
    FERRY_STRUCTS(run, knot_type, FERRY_COUNT(run_length));
    FERRY_VALUES(shorts, FERRY_END(shorts_end));
    FERRY_HOST_ONLY(secret);
}

typedef struct tangle {
    int64_t count;
    struct knot **knots; /* by number; the first is the root, and not all can be reached */
    short *pool;
    int64_t pool_length;
} tangle;

tangle make_tangle(uint64_t seed, int64_t count);

/* The same on the host and on the device: marks what the root leads to, and returns how many. */
FERRY_INLINE int64_t reach_knots(struct knot **found, struct knot **stack, struct knot *root) {
    int64_t count = 0, depth = 0;
    found[root->number] = stack[depth++] = root;
    while (depth) {
        const struct knot *at = stack[--depth];
        count++;
        for (int i = 0; i < KNOT_LINKS + at->run_length; i++) {
            struct knot *next = i < KNOT_LINKS ? at->link[i] : at->run + (i - KNOT_LINKS);
            if (next && found[next->number] && found[next->number] != next) return -1;
            if (next && !found[next->number]) found[next->number] = stack[depth++] = next;
        }
    }
    return count;
}

#ifdef __cplusplus
}
#endif

#endif
