/* What the DLPack and Arrow exports have in common: checks, and buffers that keep an array alive.
 */
#ifndef INTEROP_SHARE_H
#define INTEROP_SHARE_H

#include "array/array.h"

#include <ferry/interop.h>

/* Device memory, and a reference to the array that holds it, which ferry_free drops. */
typedef struct shared_buffer {
    ferry_array *owner;
    const void *address;
} shared_buffer;

/* The start of an export: settles the options, checks the array, and with no stream waits. */
ferry_status share_begin(const ferry_array *array, const ferry_options **options);

shared_buffer share_values(const ferry_array *array);

/* The offsets of a jagged axis, in the width that options.offsets32 asks for. */
ferry_status share_offsets(shared_buffer *offsets, const ferry_array *array, int axis,
                           const ferry_options *options);

/* Copies the strings of a packed text array, without their NULs, into one jagged array of bytes. */
ferry_status strings_without_ends(ferry_array **strings, const ferry_array *text,
                                  const ferry_options *options);

static inline bool is_on_gpu(const ferry_array *array) {
    return array->context->device->backend->kind == FERRY_BACKEND_CUDA;
}

#endif
