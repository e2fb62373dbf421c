/* Hands arrays to other libraries, and takes theirs, through DLPack and Arrow.
 *
 * An export is one more owner of the array: the memory lives until the program has called
 * ferry_free and every export has been released, in any order and on any thread. The last to let go
 * waits for the device, as ferry_free does. A refresh shows in the exports that share the memory.
 * One that changes the lengths is refused while an Arrow export shares them; a DLPack tensor keeps
 * its old shape, so export again.
 *
 * These calls read `stream` and `offsets32` of their options. With no stream, the data is ready
 * when they return; with one, it is ready in that stream. A failed call leaves nothing to release.
 */
#ifndef FERRY_INTEROP_H
#define FERRY_INTEROP_H

#include "abi/arrow.h"
#include "abi/dlpack.h"
#include "ferry.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- DLPack ---- */

/* The values, with no copy. A rectangular or padded array keeps its axes and strides, and shows the
 * padding of its jagged axes. Packed jagged rows become one axis, which their offsets index. */
FERRY_API ferry_status ferry_to_dlpack(struct DLManagedTensorVersioned **values,
                                       const ferry_array *array, const ferry_options *options);

/* The ferry_offsets of a jagged axis, with no copy; or with options.offsets32, as 32-bit integers,
 * which are a copy unless the array was made with that option. */
FERRY_API ferry_status ferry_offsets_to_dlpack(struct DLManagedTensorVersioned **offsets,
                                               const ferry_array *array, int axis,
                                               const ferry_options *options);

/* Makes an array over a writable tensor, with no copy. With `offsets`, which may be NULL, row i is
 * values[offsets[i]] up to values[offsets[i + 1]]. On success the array owns the tensors, and calls
 * their deleters when it ends; on failure they are still the caller's. Read-only offsets are
 * copied. The options are those of ferry_wrap, and the device is the tensor's. Managed memory has
 * none of its own, so there the options choose the GPU. */
FERRY_API ferry_status ferry_from_dlpack(ferry_array **array,
                                         struct DLManagedTensorVersioned *values,
                                         struct DLManagedTensorVersioned *offsets,
                                         const ferry_options *options);

/* The type of a DLPack element; FERRY_OPAQUE if Ferry has none such. */
FERRY_API ferry_type ferry_dlpack_type(DLDataType type);

/* ---- Arrow ---- */

/* An Arrow array with an item for each entry of axis 0, on the array's device. A jagged axis is a
 * large list, or with options.offsets32 a list; a fixed one is a fixed-size list; and strings,
 * which must be UTF-8, are strings. Packed numbers are shared. Other layouts are packed into a
 * copy, and so are strings, which lose their NULs. `schema` may be NULL. */
FERRY_API ferry_status ferry_to_arrow_device(struct ArrowSchema *schema,
                                             struct ArrowDeviceArray *exported,
                                             const ferry_array *array,
                                             const ferry_options *options);

/* The same in host memory, as the C Data interface requires: an array on a GPU is downloaded. */
FERRY_API ferry_status ferry_to_arrow(struct ArrowSchema *schema, struct ArrowArray *exported,
                                      const ferry_array *array, const ferry_options *options);

#ifdef __cplusplus
}
#endif

#endif
