/* What the core exports for Ferry's own libraries: FFT, MPI and Python. It is not installed, and
 * its symbols have a private version, so a library loads only beside the core of its own release.
 * Apart from this, the libraries use the public headers and the inline helpers of base/. */
#ifndef EXTEND_H
#define EXTEND_H

#include "context/options.h"

#include <ferry/detail/support.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Errors ---- */

/* Sets this thread's ferry_last_error, which may be one of the arguments, and returns `status`. */
FERRY_API ferry_status ferry_fail(ferry_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets this thread's ferry_last_needed, to go with a FERRY_ERROR_CAPACITY. */
FERRY_API void ferry_set_needed(int64_t needed);

typedef struct ferry_row_name {
    char text[8 + FERRY_MAX_RANK * 22];
} ferry_row_name;

/* "rows[3][7]" for `count` subscripts, as Ferry's messages name a row. */
FERRY_API ferry_row_name ferry_name_row(int count, const int64_t *subscripts);

/* options_settle for a call on `count` arrays, which may be none. It accepts the options that made
 * any of them. With OPTIONS_NEW, it checks that they suit a new array made from the first. */
FERRY_API ferry_status ferry_settle_options(const ferry_options **options, option_use use,
                                            const ferry_array *const *arrays, int count);

/* ---- Cores and threads ---- */

/* The GPUs that this process sees, or 0; and its cores, by its affinity mask and cgroup quota. */
FERRY_API int ferry_device_count(void);
FERRY_API int ferry_core_count(void);

/* For each of the machine's first `count` cores, whether this process was given it. */
FERRY_API void ferry_mark_cores(bool *is_given, int count);

/* Runs `lead` on this thread, and `help` on up to `helpers` of the context's that are free. It
 * returns when all have ended. `lead` must be able to finish alone. */
FERRY_API void ferry_run_with_helpers(ferry_context *context, int helpers, void (*lead)(void *),
                                      void (*help)(void *), void *user);

/* ---- Work on a device ---- */

/* One call's use of a device, from ferry_work_begin to ferry_work_end on one thread. */
typedef struct ferry_work {
    ferry_context *context;
    ferry_backend backend;
    struct CUstream_st *stream; /* queue the work here; never NULL on CUDA */
    int waits;                  /* the caller gave no stream, so the end waits */
    int is_queued;              /* an _async call, which must not wait for its stream */
    int follows_all;            /* one with no stream, which comes after the work of every stream */
    int is_captured; /* into a graph: nothing may wait, and the work may run many times */
    int is_foreign;  /* the current CUDA context is the caller's, not the primary one */
    void *saved[3];
} ferry_work;

/* Refuses an invalid array, a forked process and a capturing stream; makes the array's device
 * current; and with no stream waits for earlier work. On failure there is nothing to end. */
FERRY_API ferry_status ferry_work_begin(ferry_work *work, const ferry_array *array,
                                        const ferry_options *options);

/* The same for a call that only queues work, and so takes a capturing stream too. It settles the
 * options for all the arrays, which the caller has checked, and works in the first one's context. A
 * graph gets a hold on the lengths of each. */
FERRY_API ferry_status ferry_work_begin_capturable(ferry_work *work,
                                                   const ferry_array *const *arrays, int count,
                                                   const ferry_options *options);

/* Waits for the work if the caller gave no stream, and restores the current device. Returns
 * `status`, or the wait's error if `status` is FERRY_OK. */
FERRY_API ferry_status ferry_work_end(ferry_work *work, ferry_status status);

/* Blocks until the work's stream is empty. */
FERRY_API ferry_status ferry_work_wait(const ferry_work *work);

/* Queues items 0 to `count` of a library's own kernel; see backend/kernel.h. */
struct kernel;
FERRY_API ferry_status ferry_queue_kernel(const ferry_work *work, const struct kernel *code,
                                          const void *job, int64_t count);

/* Queues a copy between two layouts of the same lengths and element size. */
FERRY_API ferry_status ferry_queue_copy(const ferry_work *work, const ferry_shape *to,
                                        const ferry_shape *from);

/* Queues to = from * factor, for shapes of floats or doubles. `to` may be `from`. If `row_factors`
 * is not NULL, it is device memory with a factor for each entry of axis 0, to use instead. */
FERRY_API ferry_status ferry_queue_scale(const ferry_work *work, const ferry_shape *to,
                                         const ferry_shape *from, double factor,
                                         const void *row_factors);

/* Device memory for the work that is queued between these two calls, in the work's stream. The
 * context keeps it for later calls until it is trimmed. Borrowing may trim the context. What
 * captured work borrows is its graph's alone, for as long as that can replay. */
typedef struct ferry_scratch ferry_scratch;
FERRY_API ferry_status ferry_scratch_borrow(ferry_scratch **scratch, char **memory,
                                            const ferry_work *work, int64_t bytes);

/* Returns `status`, or else its own error. After any failure, and if the caller gave no stream, it
 * has waited for the work, unless that is captured. A NULL `scratch` is ignored. */
FERRY_API ferry_status ferry_scratch_return(ferry_scratch *scratch, const ferry_work *work,
                                            ferry_status status);

/* Copies a host table to `*place` in borrowed scratch memory, after waiting for the work's stream.
 * A replay could not do that again, so for captured work it moves `*place` to memory that the graph
 * holds and no work writes. */
FERRY_API ferry_status ferry_scratch_send(char **place, const ferry_work *work, const void *table,
                                          int64_t bytes);

/* The start of what a library keeps in a context, such as plans. Both functions are called with the
 * device current, unless `is_lost`: then the device is out of reach, and only host memory goes. */
typedef struct ferry_annex {
    void (*trim)(struct ferry_annex *annex); /* by ferry_trim, and when device memory runs out */
    void (*close)(struct ferry_annex *annex, int is_lost); /* when the context ends */
    /* The core sets these. */
    ferry_status (*open)(struct ferry_annex **annex, const ferry_work *work);
    struct ferry_annex *next;
} ferry_annex;

/* Finds the context's annex that `open` made, calling it the first time. */
FERRY_API ferry_status ferry_annex_of(ferry_annex **annex, const ferry_work *work,
                                      ferry_status (*open)(ferry_annex **annex,
                                                           const ferry_work *work));

/* ---- Graphs ---- */

/* A list of the caller's graphs that may still replay work on something. NULL is an empty one. */
typedef struct ferry_hold ferry_hold;

/* Adds the graph that the work is being captured into, if it is. Several threads may do this to one
 * list at once, but the next two calls need it to themselves. */
FERRY_API ferry_status ferry_hold_for_graph(ferry_hold **holds, const ferry_work *work);

/* Whether any of the graphs is left. One that was just destroyed may still count. */
FERRY_API bool ferry_is_held(ferry_hold **holds);

/* Frees the list, when what it was about ends. */
FERRY_API void ferry_drop_holds(ferry_hold **holds);

/* ---- Arrays ---- */

/* Adds an owner to an array, and returns it. Each owner calls ferry_free, on any thread. */
FERRY_API ferry_array *ferry_retain(const ferry_array *array);

/* Has `release(owner)` called when the array ends and no work uses it: the way to tie wrapped
 * memory to an array's life. An array has one such hook. */
FERRY_API void ferry_on_free(ferry_array *array, void (*release)(void *owner), void *owner);

/* Makes an array of another type and shape over the values of `owner`, which it keeps alive and
 * leaves as they are. The options lay it out, within the owner's room; jagged rows are aligned as
 * the owner's are. */
FERRY_API ferry_status ferry_create_alias(ferry_array **alias, const ferry_array *owner,
                                          const ferry_host *shape, const ferry_options *options);

/* An array's note: a few bytes about its contents, which ferry_create_like and ferry_convert copy.
 * It is NULL if there is none. Resizing it to 0 removes it; a new size leaves it to be written. */
FERRY_API void *ferry_note(const ferry_array *array, size_t *bytes);
FERRY_API ferry_status ferry_resize_note(ferry_array *array, size_t bytes);

/* Notes that the work now in `stream` completes a new array. ferry_await_ready then holds another
 * stream back until that work is done; or with NULL, the calling thread. */
FERRY_API ferry_status ferry_mark_ready(const ferry_array *array, struct CUstream_st *stream);
FERRY_API ferry_status ferry_await_ready(const ferry_array *array, struct CUstream_st *stream);

/* ---- Collating samples ---- */

/* What becomes of an item's rows, which go up packed. All zeros leave them so. */
typedef struct ferry_arrangement {
    ferry_options options; /* FERRY_PADDED, with a width and a fill */
    int64_t multiple;      /* that the last jagged axis's width is rounded up to; or 0 */
    bool rounds_every_axis;
    bool pads_left; /* the array still describes rows that start on the left */
    bool is_joined; /* the samples are concatenated along their jagged axis, into a rectangle */
    /* Each sample's elements are raised by the length of the earlier samples of another item. */
    bool is_shifted;
    int64_t counted_item;
} ferry_arrangement;

typedef enum ferry_extra_kind {
    /* These are arranged as the item is, without its fixed axes, and are 0 in its padding. */
    FERRY_EXTRA_MASK,
    FERRY_EXTRA_POSITIONS,
    FERRY_EXTRA_SAMPLE_NUMBERS,
    /* These are about its first jagged axis. */
    FERRY_EXTRA_LENGTHS,
    FERRY_EXTRA_OFFSETS,
    FERRY_EXTRA_LONGEST,
    FERRY_EXTRA_SHAPES /* of each sample */
} ferry_extra_kind;

/* An array that is computed from an item's lengths. */
typedef struct ferry_extra {
    ferry_extra_kind kind;
    int64_t item;
    ferry_type type; /* 0 makes no array, which suits FERRY_EXTRA_LONGEST */
    /* ferry_collate sets these. */
    ferry_array *array;
    int64_t largest; /* that an element may be */
} ferry_extra;

typedef struct ferry_collation {
    ferry_item *items;
    /* One for each item, whose own options then ask for packed rows with no tables. It may be NULL
     * if there are no extras. */
    const ferry_arrangement *arrangements;
    int64_t count;
    ferry_extra *extras;
    int64_t extra_count;
    bool waits; /* for the stream's earlier work, and is finished when it returns */
} ferry_collation;

/* ferry_upload_all, with the items arranged and the extras made in the same allocation. If it
 * leaves work in the stream, it calls ferry_mark_ready. */
FERRY_API ferry_status ferry_collate(const ferry_collation *batch, const ferry_options *options);

/* ---- As a framework's guest ---- */

enum { FERRY_FRAMEWORK_STREAMS = 80 };

/* What Ferry asks of a framework such as PyTorch; see context/guest.h. Any thread may call them. */
typedef struct ferry_framework {
    bool (*has_allocator)(void);
    /* Memory that is ordered in `stream`, with a token for `release`. It may leave both NULL, to
     * have Ferry's pool serve. */
    ferry_status (*allocate)(void **memory, void **token, size_t bytes, int device,
                             struct CUstream_st *stream);
    void (*release)(void *token);
    /* Frees the memory that the framework keeps unused. */
    void (*make_room)(void);
    /* Lists up to FERRY_FRAMEWORK_STREAMS that the program may be capturing, and returns their
     * number; or -1 if it cannot tell. */
    int (*list_streams)(struct CUstream_st **streams, int device);
} ferry_framework;

/* From now on, contexts with a pool take their arrays' memory from the framework, and ferry_free
 * does not wait for the device. `calls` must last, and stay set, while any such array does. */
FERRY_API void ferry_set_framework(const ferry_framework *calls);

#ifdef __cplusplus
}
#endif

#endif
