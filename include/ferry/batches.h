/* Host data of any size, through a bounded amount of device memory.
 *
 *     static ferry_status process(const ferry_batch *batch, void *user) {
 *         twice<<<batch->rows, 128, 0, batch->stream>>>(ferry_pointer(batch->array, int, 2),
 *                                                       ferry_shape_of(batch->array));
 *         return FERRY_OK;
 *     }
 *
 *     ferry_batch_job job = FERRY_DEFAULTS;
 *     job.function = process;
 *     job.budget_bytes = 512 << 20;
 *     job.write_back = 1;
 *     if (ferry_for_batches(NULL, &rows, &job, NULL)) die(ferry_last_error());
 *
 * A "row" here is an entry of axis 0 with all that lies under it. */
#ifndef FERRY_BATCHES_H
#define FERRY_BATCHES_H

#include "ferry.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_batch {
    /* Ferry frees it, once the function has returned and its work in `stream` is done. An export or
     * alias that outlasts the function is an error. */
    ferry_array *array;
    int64_t first_row; /* the host's subscript of the array's first row */
    int64_t rows;
    struct CUstream_st *stream;   /* queue the work here; it is the same for every batch */
    const ferry_options *options; /* that stream and the array's context, for Ferry's own calls */
    uint64_t reserved[4];
} ferry_batch;

typedef struct ferry_progress {
    int64_t rows, bytes; /* in all; the bytes are those of the host's elements */
    /* From the start: the work on these rows has ended, and they are written back if asked. */
    int64_t rows_done, bytes_done;
    /* An error stopped a write-back part way in this many rows after those. All later rows
     * are untouched. */
    int64_t rows_undefined;
    uint64_t reserved[4];
} ferry_progress;

/* Both functions are called on the thread that called ferry_for_batches, in the rows' order. */
typedef struct ferry_batch_job {
    /* Queues the work on one batch, with its device current. Any status but FERRY_OK, such as
     * FERRY_STOPPED, ends the run: earlier batches are completed, and this one is not. */
    ferry_status (*function)(const ferry_batch *batch, void *user);
    /* Called once for each batch that is done; may be NULL. */
    void (*progress)(const ferry_progress *progress, void *user);
    void *user;
    /* All the device memory that the run may take. 0: 1 GiB, or a quarter of a smaller device. */
    size_t budget_bytes;
    int64_t most_rows; /* in a batch; 0 leaves it to Ferry and the budget */
    /* Nonzero: each batch is downloaded into the rows that it came from. Memory that rows of
     * several batches share is written by the last of them alone. */
    int write_back;
    uint64_t reserved[8];
} ferry_batch_job;

/* Runs the job over all the rows, uploading the next batches and writing back the last while the
 * device works on one. It waits for its stream's earlier work, and is finished when it returns.
 *
 * The options give each batch's layout and type, as in ferry_upload. A wrong description is refused
 * before the first batch, and so is a row that is over the budget, with FERRY_ERROR_CAPACITY.
 * `outcome`, which may be NULL, says how far the run came, whatever the status. */
FERRY_API ferry_status ferry_for_batches(ferry_progress *outcome, const ferry_host *host,
                                         const ferry_batch_job *job, const ferry_options *options);

#ifdef __cplusplus
}
#endif

#endif
