/* Pinned rows, for data that goes back and forth every step. Part of <ferry/ferry.h>.
 *
 *     ferry_pinned *pinned;
 *     ferry_pin(&pinned, items, 2, NULL);
 *     ferry_push(pinned, &in_stream);
 *     kernel<<<blocks, 128, 0, stream>>>(...);
 *     ferry_pull(pinned, &in_stream);
 *     ferry_unpin(pinned);
 *
 * The rows' memory is registered with CUDA once, where it lies. From then on the GPU fetches and
 * stores the rows itself, so a transfer needs no core of the host's.
 *
 * PINNED ROWS MUST NOT BE FREED OR REALLOCATED before ferry_unpin. Nor may their tables of pointers
 * and arrays of lengths, which are read at every push and pull. */
#ifndef FERRY_PIN_H
#define FERRY_PIN_H

#include "ferry.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_pinned ferry_pinned;

/* Ties each item's host data to its array, or to a part of it, as ferry_refresh_all would take
 * them. It waits as they do, and moves no element. The items are copied. Their arrays keep
 * their lengths, and their memory, until ferry_unpin. Pins may overlap each other, and memory that
 * is pinned already. If options.type is the rows' type or the array's, they convert both ways. */
FERRY_API ferry_status ferry_pin(ferry_pinned **pinned, const ferry_item *items, int64_t count,
                                 const ferry_options *options);

/* Refreshes the arrays from the rows, or downloads them into the rows.
 *
 * With no stream, these do just what ferry_refresh_all and ferry_download_all do.
 *
 * With a stream they only queue work, and can be captured into a CUDA graph. The rows are read or
 * written when the stream gets there. If a row's pointer or length has changed by then, or a value
 * does not fit its type, that transfer and the later ones move nothing until the next call on the
 * pin has reported the error. The calls on one pin must run one after the other. */
FERRY_API ferry_status ferry_push(ferry_pinned *pinned, const ferry_options *options);
FERRY_API ferry_status ferry_pull(ferry_pinned *pinned, const ferry_options *options);

/* Waits for the options' stream, or with none for the device, and reports any such error. */
FERRY_API ferry_status ferry_pin_wait(ferry_pinned *pinned, const ferry_options *options);

/* Waits for the device, reports any such error, and ends the pin. A graph that captured it must not
 * run again. NULL is ignored. Only FERRY_ERROR_CAPTURE and FERRY_ERROR_FORKED leave it as it was.
 */
FERRY_API ferry_status ferry_unpin(ferry_pinned *pinned);

typedef struct ferry_pin_info {
    /* NULL if the GPU moves the rows itself. Or else why it cannot, in a sentence that is never
     * freed. The calls then still work, and Ferry's threads move the rows. */
    const char *obstacle;
    int64_t registered_bytes, stretches; /* of host memory; a stretch is one range of addresses */
    int64_t device_bytes;                /* that the pin holds, beside its arrays */
    uint64_t reserved[4];
} ferry_pin_info;

FERRY_API ferry_pin_info ferry_pin_info_of(const ferry_pinned *pinned);

#ifdef __cplusplus
}
#endif

#endif
