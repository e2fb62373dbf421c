/* Rows and deep copies as plain bytes: for libraries that send them elsewhere, as Ferry's MPI layer
 * does. Programs do not need it.
 *
 * Either travels as a small header and then a body, which moves a range at a time. A header has a
 * version and suits any machine of the same kind. It is checked in full when it is read, and a
 * damaged one is FERRY_ERROR_ARGUMENT. The values in a body are taken as they come. */
#ifndef FERRY_PACK_H
#define FERRY_PACK_H

#include "ferry.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The start of every header, and the whole of a deep copy's. */
typedef struct ferry_parcel {
    int64_t bytes; /* of the body */
    uint64_t label[7];
} ferry_parcel;

/* ---- Rows ---- */

/* A "row" is an entry of axis 0, counted from 0. The header of a range of rows is its packed shape,
 * which takes about a byte for each jagged row. The body is the elements in order, with no padding.
 *
 * A packer reads or writes the body of host data or of an array. It borrows that data, and serves
 * one thread at a time. */
typedef struct ferry_packer ferry_packer;

/* Checks and measures host data. With `to_unpack`, it may be written as well as read. */
FERRY_API ferry_status ferry_packer_of_host(ferry_packer **packer, const ferry_host *host,
                                            int to_unpack, const ferry_options *options);

/* Reads an array, after the work that a download would wait for. The body holds `element`, under
 * a download's rules for converting; NULL means the array's own. A value that would not fit is
 * refused now. */
FERRY_API ferry_status ferry_packer_of_array(ferry_packer **packer, const ferry_array *array,
                                             const ferry_element *element,
                                             const ferry_options *options);

/* Makes an array with the rows of one or more packed shapes, which fill the `bytes` at `shapes`,
 * and a packer to fill it with. The caller frees the array, after closing the packer. */
FERRY_API ferry_status ferry_packer_of_shapes(ferry_packer **packer, ferry_array **array,
                                              const void *shapes, int64_t bytes,
                                              const ferry_options *options);

/* NULL is ignored. */
FERRY_API void ferry_packer_close(ferry_packer *packer);

FERRY_API int64_t ferry_packer_rows(const ferry_packer *packer);
FERRY_API ferry_element ferry_packer_element(const ferry_packer *packer);

/* The byte at which a row starts in the body; -1, with a message, unless `row` is 0 to the number
 * of rows. */
FERRY_API int64_t ferry_packer_offset(const ferry_packer *packer, int64_t row);

/* Writes the packed shape of `count` of the packer's rows, unless `shape` is NULL, and returns its
 * bytes; 0, with a message, for rows that the packer does not have. */
FERRY_API int64_t ferry_pack_shape(void *shape, const ferry_packer *packer, int64_t first,
                                   int64_t count);

/* Refuses packed shapes that together differ from the packer's own, naming the first difference. */
FERRY_API ferry_status ferry_packer_match(const ferry_packer *packer, const void *shapes,
                                          int64_t bytes);

/* Move bytes of the body from and to host memory, and are finished when they return. A range ends
 * at a whole element or a multiple of 16 bytes after one, and so does its offset. */
FERRY_API ferry_status ferry_pack(void *buffer, ferry_packer *packer, int64_t offset,
                                  int64_t bytes);
FERRY_API ferry_status ferry_unpack(ferry_packer *packer, const void *buffer, int64_t offset,
                                    int64_t bytes);

/* ---- Deep copies of <ferry/deep.h> ---- */

struct ferry_deep;

/* Makes the header, which with its body suits every receiver. If kernels can make objects in
 * the copy, in spare room or a FERRY_ROOM, this waits for the device to see what they have made. */
FERRY_API ferry_status ferry_deep_parcel_of(ferry_parcel *parcel, const struct ferry_deep *copy);

/* Writes any range of the body, with the device's present values, to a host buffer. */
FERRY_API ferry_status ferry_deep_pack(void *buffer, const struct ferry_deep *copy, int64_t offset,
                                       int64_t bytes, const ferry_options *options);

/* Makes a copy with no host original. It is valid once the whole body has been unpacked into it,
 * in order. It has a root, and can be sent on, but comes down only by ferry_deep_download_new. */
FERRY_API ferry_status ferry_deep_expect(struct ferry_deep **copy, const ferry_parcel *parcel,
                                         const ferry_options *options);
FERRY_API ferry_status ferry_deep_unpack(struct ferry_deep *copy, const void *buffer,
                                         int64_t offset, int64_t bytes,
                                         const ferry_options *options);

#ifdef __cplusplus
}
#endif

#endif
