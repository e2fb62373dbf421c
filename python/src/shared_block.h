/* Memory that a DataLoader's worker shares with the main process, and a batch's fields packed into
 * it. Packing uses neither CUDA nor the core's contexts, so it works in a forked process.
 *
 *     | header | a packed_field for each field | each one's offsets and values |
 */
#ifndef PYTHON_SHARED_BLOCK_H
#define PYTHON_SHARED_BLOCK_H

#include "module.h"

#include <stdatomic.h>

/* Places are bytes from the start of the block. */
typedef struct packed_field {
    ferry_type type;
    int rank;
    bool is_nested; /* it was read from lists that hold lists of different lengths */
    int64_t values_at;
    int64_t
        shapes_at; /* of ragged blocks, since offsets lack the extents below an empty axis; or 0 */
    struct {
        int64_t extent;     /* of a fixed axis */
        int64_t offsets_at; /* of a jagged one; or 0 */
    } axes[FERRY_MAX_RANK];
} packed_field;

typedef struct shared_header {
    atomic_bool is_busy; /* from the worker's packing until the main process has read it */
    int64_t field_count;
    packed_field fields[];
} shared_header;

typedef struct shared_block {
    PyObject ob_base;
    shared_header *header;
    Py_ssize_t bytes;
    int descriptor; /* -1 once the main process has mapped it */
    pid_t process;  /* a child of that one does not inherit the mapping */
} shared_block;

extern PyTypeObject shared_block_class;

/* ---- pack.c ---- */

PyObject *pack(PyObject *module, PyObject *arguments);

/* NULL, with an exception, if the block has no such field. */
const packed_field *packed_field_of(const shared_block *self, Py_ssize_t number);
ferry_host packed_field_describe(const packed_field *self, const shared_block *memory);

/* For ragged blocks, a NumPy array with the shape of each. */
PyObject *packed_field_shapes(const packed_field *self, const shared_block *memory);

#endif
