/* What the core exports for Ferry's own libraries: FFT, MPI and Python. It is not installed. */
#ifndef EXTEND_H
#define EXTEND_H

#include <ferry/detail/support.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets this thread's ferry_last_needed, to go with a FERRY_ERROR_CAPACITY. */
FERRY_API void ferry_set_needed(int64_t needed);

typedef struct ferry_row_name {
    char text[8 + FERRY_MAX_RANK * 22];
} ferry_row_name;

/* "rows[3][7]" for `count` subscripts, as Ferry's messages name a row. */
FERRY_API ferry_row_name ferry_name_row(int count, const int64_t *subscripts);

/* The GPUs that this process sees, or 0; and its cores, by its affinity mask and cgroup quota. */
FERRY_API int ferry_device_count(void);
FERRY_API int ferry_core_count(void);

/* One call's use of a device, from ferry_work_begin to ferry_work_end on one thread. */
typedef struct ferry_work {
    ferry_context *context;
    ferry_backend backend;
    struct CUstream_st *stream; /* queue the work here; never NULL on CUDA */
    int waits;                  /* the caller gave no stream, so the end waits */
    int is_foreign;             /* the current CUDA context is the caller's, not the primary one */
    void *saved[3];
    uint64_t reserved[4];
} ferry_work;

/* Refuses an invalid array, a forked process and a capturing stream; makes the array's device
 * current; and with no stream waits for earlier work. On failure there is nothing to end. */
FERRY_API ferry_status ferry_work_begin(ferry_work *work, const ferry_array *array,
                                        const ferry_options *options);

/* Waits for the work if the caller gave no stream, and restores the current device. Returns
 * `status`, or the wait's error if `status` is FERRY_OK. */
FERRY_API ferry_status ferry_work_end(ferry_work *work, ferry_status status);

/* Refuses an options.into that overlaps the array that a new one is made from. */
FERRY_API ferry_status ferry_check_apart(const ferry_options *options, const ferry_array *source);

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

/* The start of what a library keeps in a context, such as plans. Both functions are called with the
 * device current, unless `is_lost`: then the device is out of reach, and only host memory goes. */
typedef struct ferry_annex {
    void (*trim)(struct ferry_annex *annex); /* by ferry_trim, and when device memory runs out */
    void (*close)(struct ferry_annex *annex, int is_lost); /* when the context ends */
    /* Ferry's own. */
    ferry_status (*open)(struct ferry_annex **annex, const ferry_work *work);
    struct ferry_annex *next;
    uint64_t reserved[4];
} ferry_annex;

/* Finds the context's annex that `open` made, calling it the first time. */
FERRY_API ferry_status ferry_annex_of(ferry_annex **annex, const ferry_work *work,
                                      ferry_status (*open)(ferry_annex **annex,
                                                           const ferry_work *work));

#ifdef __cplusplus
}
#endif

#endif
