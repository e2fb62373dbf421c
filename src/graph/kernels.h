/* The kernels of deep copy, which both backends compile. */
#ifndef GRAPH_KERNELS_H
#define GRAPH_KERNELS_H

#include "backend/kernel.h"
#include "base/integer.h"

/* ---- Spans. An item is eight bytes of their packed form. ---- */

/* A range of the image. Packed, it follows the one before it, and ends where the next starts. Both
 * numbers are multiples of eight. */
typedef struct image_span {
    int64_t offset, packed;
} image_span;

typedef struct spans_place {
    char *image;
    const image_span
        *spans; /* as in a span_list; or NULL, if `image` is the place of the packed form */
    int64_t count;
    int64_t first; /* the packed byte of item 0 */
} spans_place;

FOLDED const image_span *span_at(const image_span *spans, int64_t count, int64_t packed) {
    for (; count > 1; count -= count / 2)
        if (spans[count / 2].packed <= packed) spans += count / 2;
    return spans;
}

/* The span that holds a place in the packed form. `*near` is NULL, or the span of the thread's last
 * item. */
FOLDED const image_span *span_near(const spans_place *self, const image_span **near,
                                   int64_t packed) {
    if (*near && packed >= (*near)[1].packed) ++*near;
    if (!*near || packed >= (*near)[1].packed) *near = span_at(self->spans, self->count, packed);
    return *near;
}

FOLDED char *place_of_item(const spans_place *self, const image_span **near, int64_t item) {
    const int64_t packed = self->first + item * 8;
    if (!self->spans) return self->image + packed;
    const image_span *own = span_near(self, near, packed);
    return self->image + own->offset + (packed - own->packed);
}

typedef struct pack_job {
    spans_place from;
    char *packed;
} pack_job;

FOLDED void pack_item(const pack_job *job, const image_span **near, int64_t item) {
    STORE_AS(uint64_t, job->packed + item * 8,
             LOAD_AS(uint64_t, place_of_item(&job->from, near, item)));
}

/* Part of an image goes up in blocks: its bytes, and then a bit for each that is to be written. */
enum {
    MERGE_BLOCK_BYTES = 4096,
    MERGE_ITEMS = 448,
    MERGE_VALUE_BYTES = 8 * MERGE_ITEMS,
};

typedef struct merge_job {
    spans_place to;
    const char *blocks;
} merge_job;

FOLDED void merge_item(const merge_job *job, const image_span **near, int64_t item) {
    const char *block = job->blocks + item / MERGE_ITEMS * MERGE_BLOCK_BYTES;
    const char *from = block + item % MERGE_ITEMS * 8;
    const unsigned bits = (unsigned char)block[MERGE_VALUE_BYTES + item % MERGE_ITEMS];
    if (!bits) return;
    char *to = place_of_item(&job->to, near, item);
    if (bits == 0xff) {
        STORE_AS(uint64_t, to, LOAD_AS(uint64_t, from));
        return;
    }
    for (int i = 0; bits >> i; i++)
        if (bits >> i & 1) to[i] = from[i];
}

/* ---- Columns. An item is `unit_bytes` of their packed form. ---- */

typedef struct column_job {
    spans_place runs; /* of structs, as in a column_set */
    char *packed;
    int64_t member_offset, member_bytes, struct_bytes;
    int unit_bytes; /* 1, 2, 4 or 8, which divides each member's address and size */
    bool packs;
} column_job;

FOLDED void column_item(const column_job *job, const image_span **near, int64_t item) {
    const int64_t at = job->runs.first + item * job->unit_bytes;
    int64_t number = at / job->member_bytes;
    char *own = job->runs.image + job->member_offset + at % job->member_bytes;
    if (job->runs.spans) {
        const image_span *run = span_near(&job->runs, near, number);
        own += run->offset;
        number -= run->packed;
    }
    own += number * job->struct_bytes;
    char *packed = job->packed + item * job->unit_bytes;
    store_unsigned(job->packs ? packed : own, job->unit_bytes,
                   load_unsigned(job->packs ? own : packed, job->unit_bytes));
}

/* ---- Marks. An item is one byte of them, and so eight bytes of the image. ---- */

/* Moves the pointers that start at the marked bytes, unless they are NULL. */
typedef struct relocate_job {
    char *image;
    const unsigned char *marks;
    uint64_t distance;
} relocate_job;

FOLDED void relocate_item(const relocate_job *job, int64_t item) {
    const unsigned bits = job->marks[item];
    for (int i = 0; bits >> i; i++) {
        if (!(bits >> i & 1)) continue;
        char *at = job->image + item * 8 + i;
        uint64_t pointer;
        memcpy(&pointer, at, sizeof pointer); /* a packed struct's may be misaligned */
        if (pointer) pointer += job->distance;
        memcpy(at, &pointer, sizeof pointer);
    }
}

#ifdef __cplusplus
extern "C" {
#endif

extern const kernel pack_kernel, merge_kernel, column_kernel, relocate_kernel;

int pack_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int column_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int merge_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int relocate_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif
