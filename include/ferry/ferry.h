/* Ferry carries nested data to a CUDA GPU and back, as the program already has it.
 *
 *     ferry_host rows = ferry_jagged(data, n, lengths);
 *     ferry_array *a;
 *     if (ferry_upload(&a, &rows, NULL)) die(ferry_last_error());
 *     twice<<<n, 128>>>(ferry_pointer(a, int, 2), ferry_shape_of(a));
 *     if (ferry_download(&rows, a, NULL)) die(ferry_last_error());
 *     ferry_free(a);
 *
 * A ferry_host (host.h, length.h) describes host data, a ferry_array owns the device copy, and
 * ferry_options say how and where. Destinations come first and options last.
 *
 * With no stream, a call waits for all earlier work on the device and is finished when it returns.
 * With a stream it is ordered in that stream: a call that makes a new array from host data does not
 * wait for the stream, while a refresh, download or ferry_memcpy blocks until the stream reaches
 * it. Host memory is read during the call and never after it, unless the name ends in _async or the
 * rows are pinned.
 *
 * A wrong description is refused before anything is written. A call that makes an array sets it to
 * NULL when it fails. Calls on different arrays, and calls that only read one array, are safe from
 * many threads. */
#ifndef FERRY_FERRY_H
#define FERRY_FERRY_H

#include "context.h"
#include "host.h"
#include "shape.h"

#define FERRY_VERSION "0.2.0"

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st; /* a cudaStream_t points at one */

typedef struct ferry_array ferry_array;

/* Every layout but the first pads jagged axes to a rectangle, except that FERRY_FFT pads each
 * jagged row by its own length. Padding is made on the device and never crosses the bus. */
typedef enum ferry_layout {
    FERRY_PACKED,       /* row after row */
    FERRY_PADDED,       /* every row has room for `width` entries, or for the longest */
    FERRY_COLUMN_MAJOR, /* the last two axes swapped: a matrix, or a batch of them, for cuBLAS */
    FERRY_INTERLEAVED,  /* axis 0 innermost, so that a thread a row reads coalesced */
    FERRY_PERMUTED,     /* the axes stored in `order` */
    FERRY_FFT           /* a last axis of m reals has room for 2 * (m / 2 + 1) */
} ferry_layout;

/* NULL, or a zero in any field, means the default. A call refuses a field that it would ignore,
 * unless its array was made with that value: a refresh or download reads `stream` and `type` alone.
 * Here and in every public struct, `reserved` is room for later fields and must be zero. */
typedef struct ferry_options {
    struct CUstream_st *stream; /* ignored on the CPU backend */
    ferry_context *context;
    int device; /* FERRY_DEVICE(k) picks the default context of device k; 0 that of the stream's
                   device, or else of the current one */

    ferry_layout layout;
    int order[FERRY_MAX_RANK]; /* the axes, outermost first. It implies FERRY_PERMUTED */
    int64_t width;            /* room in each row of the last jagged axis, or else of the last axis.
                                 It turns FERRY_PACKED into FERRY_PADDED */
    size_t row_alignment;     /* bytes, a power of two; rows also start on whole elements */
    double fill;              /* the value of padding, and of a created array's elements */
    const void *fill_element; /* one device element, for a fill that a double cannot say */

    ferry_type type; /* converts to this type. Floats round to nearest; a value that an integer
                        type cannot hold exactly is an error */
    int depth;       /* stars of the deepest ferry_pointer; 1 builds no tables, 0 as on the host */
    int offsets32;   /* also builds ferry_offsets32, for cuSPARSE */

    int64_t capacity;     /* elements that a refresh of unpadded rows may bring */
    int64_t row_capacity; /* rows that a refresh may bring, in each axis but the last */

    void *into; /* device memory of the caller's, to hold the values for the array's life */
    size_t into_bytes;

    uint64_t reserved[8];
} ferry_options;

/* ---- There and back ---- */

/* Makes a device array with the host's shape and contents. */
FERRY_API ferry_status ferry_upload(ferry_array **array, const ferry_host *host,
                                    const ferry_options *options);

/* Writes the array's elements into host data of the same shape. Pointers, lengths, terminators and
 * the gaps between rows are left alone. The host's type is the array's, or the one it was converted
 * from; for any other, ask with options.type, here and in a refresh. If a value does not fit,
 * nothing is written. After a device error, the host's elements are undefined. */
FERRY_API ferry_status ferry_download(const ferry_host *host, const ferry_array *array,
                                      const ferry_options *options);

/* Gives an array new contents, and new lengths while its capacity or width lasts. Its pointers stay
 * valid; ferry_shape_of has the new totals. A refusal changes nothing. A device error in flight
 * leaves the array invalid until a refresh succeeds. New lengths are refused while the array is
 * pinned, or a captured graph or an Arrow export relies on them. */
FERRY_API ferry_status ferry_refresh(ferry_array *array, const ferry_host *host,
                                     const ferry_options *options);
/* A refresh from a shape alone, as in ferry_create: the array takes its lengths, which may be on
 * the device, and every element becomes the fill value. */
FERRY_API ferry_status ferry_reset(ferry_array *array, const ferry_host *shape,
                                   const ferry_options *options);

/* The same for part of an array: a range of axis 0, or any box of a rectangular array. `host` has
 * the part's shape. `origin` has the array's subscripts of its first element, one for each axis;
 * NULL means the host's own, which suits a ferry_crop, or a grid without its ghost cells. Lengths
 * do not change. */
FERRY_API ferry_status ferry_refresh_part(ferry_array *array, const ferry_host *host,
                                          const int64_t *origin, const ferry_options *options);
FERRY_API ferry_status ferry_download_part(const ferry_host *host, const ferry_array *array,
                                           const int64_t *origin, const ferry_options *options);

/* Downloads into new host rows. They come as a packed array of the CPU backend, with pointer tables
 * at every level: read them through ferry_pointer and ferry_length, and free with ferry_free. */
FERRY_API ferry_status ferry_download_new(ferry_array **rows, const ferry_array *array,
                                          const ferry_options *options);

/* cudaMemcpy in any direction, at the bus's speed for ordinary malloc memory. Like cudaMemcpy, it
 * refuses a range that runs past its device allocation, and counts managed memory as the device's.
 */
FERRY_API ferry_status ferry_memcpy(void *destination, const void *source, size_t bytes,
                                    const ferry_options *options);

/* Waits for the device as cudaFree does, then frees everything. NULL is ignored. The array is gone
 * whatever the status. After FERRY_ERROR_CAPTURE, the context's next free, trim or end gives its
 * memory back. */
FERRY_API ferry_status ferry_free(ferry_array *array);

/* Frees once the work now in `stream` is done. No other stream may still use the array. */
FERRY_API ferry_status ferry_free_on(ferry_array *array, struct CUstream_st *stream);

/* ---- Many arrays at once ---- */

typedef struct ferry_item {
    ferry_host host;
    const ferry_options *options; /* its layout, type and room; NULL means the call's */
    ferry_array *array;           /* set by ferry_upload_all, and read by the others */
    /* For a refresh or download of part of the array, as in ferry_refresh_part. An `origin` implies
     * `is_part`. */
    int is_part;
    const int64_t *origin;
    const struct ferry_source *source; /* NULL, unless <ferry/interop.h> made the item */
    uint64_t reserved[4];
} ferry_item;

/* Makes an array of each item, in one allocation and one transfer. Every item is checked before any
 * is written, and an error names the item. Each array is freed on its own, and the allocation goes
 * with the last. With options.into, that memory holds all the values; it is aligned to 256.
 *
 * Neighbouring items that take different members of the same rows, with ferry_field, share one pass
 * over the host. Arrays of the same lengths share their offsets; see ferry_offsets. */
FERRY_API ferry_status ferry_upload_all(ferry_item *items, int64_t count,
                                        const ferry_options *options);
/* The same for existing arrays of one context, however they were made. */
FERRY_API ferry_status ferry_refresh_all(const ferry_item *items, int64_t count,
                                         const ferry_options *options);
FERRY_API ferry_status ferry_download_all(const ferry_item *items, int64_t count,
                                          const ferry_options *options);
/* The `into_bytes` that ferry_upload_all needs. */
FERRY_API ferry_status ferry_measure_all(size_t *bytes, const ferry_item *items, int64_t count,
                                         const ferry_options *options);

typedef struct ferry_copy {
    void *destination;
    const void *source;
    size_t bytes;
} ferry_copy;

/* ferry_memcpy for each, in no order, with one transfer for each direction. All are checked first.
 */
FERRY_API ferry_status ferry_memcpy_all(const ferry_copy *copies, int64_t count,
                                        const ferry_options *options);

/* ---- In the background ---- */

/* A transfer that runs while the caller works, in the order of cudaMemcpyAsync: after the earlier
 * work in its stream and before the later. With no stream it follows all earlier work on the
 * device, and runs in the legacy default stream. Calls on one array run in order, whatever their
 * streams.
 *
 * The call reads the lengths and checks the data, and ferry_wait reports what it refused. All that
 * the description borrows must stay as it is until then: rows, pointers, extents and steps. */
typedef struct ferry_task ferry_task;

/* `*array` is set by ferry_wait. */
FERRY_API ferry_status ferry_upload_async(ferry_task **task, ferry_array **array,
                                          const ferry_host *host, const ferry_options *options);
FERRY_API ferry_status ferry_refresh_async(ferry_task **task, ferry_array *array,
                                           const ferry_host *host, const ferry_options *options);
FERRY_API ferry_status ferry_download_async(ferry_task **task, const ferry_host *host,
                                            const ferry_array *array, const ferry_options *options);

/* Nonzero once ferry_wait would return at once. */
FERRY_API int ferry_done(const ferry_task *task);

/* Waits, frees the task, and returns the transfer's status, with its message. Call it once. */
FERRY_API ferry_status ferry_wait(ferry_task *task);

/* ---- Arrays made on the device ---- */

/* Makes an array of the description's shape, holding the fill value. No element is read, so the
 * root may be NULL where the lengths do not depend on it. An array of lengths or offsets may be in
 * device memory, where a kernel computed it: ferry_jagged((int **)NULL, n, device_lengths). */
FERRY_API ferry_status ferry_create(ferry_array **array, const ferry_host *shape,
                                    const ferry_options *options);

/* The same, with another array's lengths, lower bounds, depth and context. */
FERRY_API ferry_status ferry_create_like(ferry_array **array, const ferry_array *model,
                                         const ferry_options *options);

/* Copies an array on its device, into the layout and type of `options`: with NULL, packed and of
 * the same type. */
FERRY_API ferry_status ferry_convert(ferry_array **array, const ferry_array *source,
                                     const ferry_options *options);

/* Makes an array over device memory that the caller keeps alive, with no copy. `memory` describes
 * it as a dense or strided block, or with ferry_csr, whose offsets must then stay as they are.
 */
FERRY_API ferry_status ferry_wrap(ferry_array **array, const ferry_host *memory,
                                  const ferry_options *options);

/* The `into_bytes` that an upload with these options needs. */
FERRY_API ferry_status ferry_measure(size_t *bytes, const ferry_host *host,
                                     const ferry_options *options);

/* Rows that kernels append to, with ferry_append of <ferry/kernel.h>. */
typedef struct ferry_appender {
    void *values;               /* row i starts at element i * width */
    unsigned long long *counts; /* appends to each row, including those that did not fit */
    int64_t rows, width;
    int64_t element_size;
    uint64_t reserved[3];
} ferry_appender;

/* Makes `rows` empty rows with room for `width` elements each. */
FERRY_API ferry_status ferry_create_appendable(ferry_array **array, ferry_element element,
                                               int64_t rows, int64_t width,
                                               const ferry_options *options);

/* All zero, with a message, for an array that is not appendable. */
FERRY_API ferry_appender ferry_appender_of(const ferry_array *appendable);

/* Makes a jagged array of what was appended, and empties the appendable rows for the next round.
 * If a row overflowed it changes nothing, and ferry_last_needed gives the width that is needed. */
FERRY_API ferry_status ferry_compact(ferry_array **array, ferry_array *appendable,
                                     const ferry_options *options);

/* ---- Using an array ---- */

/* The device T *, T **, T ***, ...; `depth` is a literal. NULL, with a message, if the array has
 * another element type or no such table. Below the rank, the last level points at whole blocks: the
 * matrices of a batch, or tuples, for which T may be an array type such as float[3]. */
#define ferry_pointer(array, T, depth)                                                             \
    FERRY_AS_POINTER_(T, depth, ferry_typed_pointer(array, FERRY_ELEMENT(T), depth))
FERRY_API void *ferry_typed_pointer(const ferry_array *array, ferry_element element, int depth);

/* A value to pass to kernels. All zero, with a message, for a NULL or invalid array. */
FERRY_API ferry_shape ferry_shape_of(const ferry_array *array);

/* The elements, on the device. Ferry aligns its own to 256 bytes. */
FERRY_API void *ferry_values(const ferry_array *array);

/* The running sums of a jagged axis's lengths, on the device, from 0 to the total. They index the
 * values when the layout is packed. NULL, with a message, for an axis of fixed length.
 *
 * Offsets that ferry_upload_all shared stay where they are while ferry_refresh_all gives the same
 * lengths to every array that was uploaded with them. An array that gets new lengths without the
 * others, even if those have been freed, gets new offsets. */
FERRY_API const int64_t *ferry_offsets(const ferry_array *array, int axis);
FERRY_API const int32_t *ferry_offsets32(const ferry_array *array, int axis);

typedef struct ferry_info {
    ferry_element element;
    ferry_context *context; /* borrowed; it lives as long as the array */
    ferry_backend backend;  /* FERRY_BACKEND_CUDA or FERRY_BACKEND_CPU */
    int device;             /* the CUDA ordinal */
    ferry_layout layout;
    int rank;
    int depth;
    int valid;
    int text;                  /* the rows are strings, each with its NUL */
    int64_t rows;              /* the length of axis 0 */
    int64_t count;             /* elements, without padding */
    int64_t leading_dimension; /* elements between the innermost stored runs; 0 if it varies */
    int64_t batch_stride;      /* elements between the matrices of the last two axes; likewise */
    size_t value_bytes;        /* with padding and spare capacity */
    size_t device_bytes;       /* the one allocation */
    uint64_t reserved[8];
} ferry_info;

/* All zero for NULL. The extent and stride of each axis are in ferry_shape_of. */
FERRY_API ferry_info ferry_info_of(const ferry_array *array);

typedef struct ferry_row {
    void *address; /* of its first element, on the device */
    int64_t length;
    int64_t stride; /* elements from one entry to the next; 0 if it varies */
    uint64_t reserved[3];
} ferry_row;

/* Looks up a[index[0]]...[index[count - 1]] from the host, without touching the device. */
FERRY_API ferry_status ferry_row_of(ferry_row *row, const ferry_array *array, int count,
                                    const int64_t *index);

/* Writes the lengths of `count` rows of an axis, from row `first`, to host memory. Rows are
 * numbered from 0 across the whole axis. It does not touch the device. */
FERRY_API ferry_status ferry_read_lengths(int64_t *lengths, const ferry_array *array, int axis,
                                          int64_t first, int64_t count);

#ifdef __cplusplus
}
#endif

/* ferry_status ferry_bind(variable, array, options) points a `__device__ T **variable`, or a
 * FERRY_GLOBAL of <ferry/kernel.h>, at an array. Type and depth come from the variable.
 *
 * ferry_status ferry_into(&options, variable) makes a `__device__ T variable[N]` hold the values of
 * the array made with those options. It needs nvcc. */
#include "detail/bind.h"

#include "pin.h"

#endif
