/* Large transfers. The segments are cut into pieces, and piece p uses slot p % slots of the ring.
 * Each piece has a host stage (piece.c), which any thread may claim, and a bus stage (pipeline.c),
 * which the calling thread queues for batches of neighbouring pieces. Only the calling thread talks
 * to the device, so workers need no device state and never contend in the driver. */
#ifndef TRANSFER_PIPELINE_H
#define TRANSFER_PIPELINE_H

#include "transfer/route.h"

enum { MAX_SLOTS = 512 };

typedef struct slot {
    _Atomic int64_t host_done; /* one more than the last piece whose host stage has ended here */
    int32_t bus_bytes;
    route route;
} slot;

typedef struct pipeline {
    transfer *transfer;
    int64_t piece_bytes, slot_count;
    int64_t first_piece[MAX_SEGMENTS + 1]; /* of each segment; the last is the number of pieces */

    _Alignas(CACHE_LINE) _Atomic int64_t next_piece; /* for the host stage */
    _Alignas(CACHE_LINE) _Atomic int64_t bus_done;   /* pieces before it have crossed the bus */
    atomic_bool kernels_run;     /* ours would not have to wait behind the caller's */
    atomic_bool narrowing_pays;  /* in a download, by the last piece that tried */
    _Atomic int64_t plain_until; /* in an upload, pieces before it do not try narrowing */
    _Atomic int64_t try_spacing;
    _Alignas(CACHE_LINE) first_error error;
    _Alignas(CACHE_LINE) slot slots[MAX_SLOTS];
} pipeline;

typedef struct piece {
    const segment *part;
    int segment_number;
    int64_t offset, bytes; /* within the segment */
    int64_t ring_offset;
} piece;

piece pipeline_piece(const pipeline *self, int64_t number);

/* Runs a piece's host stage, and publishes the result or the error. `scratch` is the thread's own,
 * of SCRATCH_BYTES. */
void piece_run(pipeline *self, int64_t number, char *scratch);

#endif
