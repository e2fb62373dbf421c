/* Hands arrays to other libraries, and takes theirs, through DLPack and Arrow.
 *
 * An export is one more owner of the array: the memory lives until the program has called
 * ferry_free and every export has been released, in any order and on any thread. The last to let go
 * waits for the device, as ferry_free does. A refresh shows in the exports that share the memory.
 * One that changes the lengths is refused while an Arrow export shares them; a DLPack tensor keeps
 * its old shape, so export again.
 *
 * The exports read `stream` and `offsets32` of their options. With no stream, the data is ready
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

/* ---- To Arrow ---- */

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

/* ---- From Arrow, in host memory ----
 *
 * A list is a jagged axis, a fixed-size list a fixed one, and strings are what ferry_strings makes.
 * Booleans take a byte each, and dictionaries are decoded. docs/arrow.md lists every type. */

/* Uploads an Arrow array that has one column and no nulls. Both structs stay the caller's. */
FERRY_API ferry_status ferry_upload_arrow(ferry_array **array, const struct ArrowSchema *schema,
                                          const struct ArrowArray *data,
                                          const ferry_options *options);

/* Arrow data in any number of chunks, as columns. Each field of a struct or record batch that holds
 * no struct itself is a column, with a name such as "user.id". Data with no struct is one column,
 * named "". A table never changes, so any number of threads may use it. */
typedef struct ferry_table ferry_table;

/* Both calls take over the structs that they are given, even when they fail, and leave them marked
 * as released. The stream is read to its end. No value is copied. */
FERRY_API ferry_status ferry_table_open(ferry_table **table, struct ArrowSchema *schema,
                                        struct ArrowArray *data);
FERRY_API ferry_status ferry_table_open_stream(ferry_table **table,
                                               struct ArrowArrayStream *stream);

/* Releases the Arrow data. The table's items end with it, and the arrays that were made from them
 * do not. NULL is ignored. */
FERRY_API void ferry_table_close(ferry_table *table);

/* Rows `first` to `first + count - 1`; or with `indexes`, the rows that those entries of it name,
 * in any order and with repeats. */
typedef struct ferry_selection {
    const int64_t *indexes; /* borrowed, and read anew at every upload or refresh of the item */
    int64_t count;
    int64_t first;
    uint64_t reserved[3];
} ferry_selection;

/* Describes rows of a column as an item for ferry_upload_all or ferry_refresh_all, which check the
 * indexes and the data. It sets `host` and `source`, and leaves the item's other fields alone. The
 * item borrows the table, and needs no freeing.
 *
 * A NULL `column` means the only one, and NULL `rows` means all. With a NULL `fill`, a null in the
 * selected data is an error. With one, a null number becomes `*fill`, and a null list or string is
 * empty. The type of a column that has nulls must hold the fill. */
FERRY_API ferry_status ferry_table_select(ferry_item *item, const ferry_table *table,
                                          const char *column, const ferry_selection *rows,
                                          const long double *fill);

typedef struct ferry_table_info {
    int64_t rows, columns, chunks; /* chunks with no rows do not count */
    int has_fields;                /* the columns are the fields of a struct or record batch */
    uint64_t reserved[4];
} ferry_table_info;

/* All zero for NULL. */
FERRY_API ferry_table_info ferry_table_info_of(const ferry_table *table);

/* Its strings last as long as the table. */
typedef struct ferry_column {
    const char *name;
    const char *problem; /* NULL, or why ferry_table_select refuses it; the rest is then zero */
    ferry_element element;
    int rank;
    unsigned jagged_axes; /* bit k is set if axis k is jagged */
    int text;             /* the rows of the last axis are strings, each with its NUL */
    uint64_t reserved[4];
} ferry_column;

/* Columns are numbered from 0, in the order of the schema. All zero if there is no such column. */
FERRY_API ferry_column ferry_table_column(const ferry_table *table, int64_t number);

#ifdef __cplusplus
}
#endif

#endif
