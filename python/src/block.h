/* A block: where the elements of one Python object lie, whatever kind of object it is. Each row of
 * an upload is read as one, and so is each end of a copy. */
#ifndef PYTHON_BLOCK_H
#define PYTHON_BLOCK_H

#include "module.h"

typedef struct block {
    PyObject *owner; /* keeps the elements where they are */
    char *first;
    int device; /* FERRY_DEVICE(k), or 0 for the host */

    /* FERRY_OPAQUE for an empty list, which suits any type and has an element_bytes of 0; and for
     * elements such as float8, which have only a DLPack code. */
    ferry_type type;
    int dlpack_code;
    int64_t element_bytes;
    bool is_text;

    int rank; /* may be 0 */
    int64_t shape[FERRY_MAX_RANK], step_bytes[FERRY_MAX_RANK];
} block;

typedef enum block_use {
    BLOCK_READ,     /* the block may be a copy of the object's values */
    BLOCK_IN_PLACE, /* it is the object's own memory */
    BLOCK_WRITTEN,  /* which is also writable */
    BLOCK_CHECKED   /* the caller knows already that the object's memory suits */
} block_use;

/* Objects are mostly alike, so what was learned about one is kept for the next. It starts as zeros,
 * and block_reader_release ends it. */
typedef struct block_reader {
    /* The caller sets these. */
    block_use use;
    bool unsigned_integers;
    bool
        reads_nested_lists; /* as one block. It is cleared if one turns out not to be a rectangle */

    int numpy_number;
    ferry_type numpy_type;
    DLDataType dlpack_type;
    ferry_type tensor_type;

    PyObject *last_class;
    PyObject *converter; /* what ferry._inputs.converter_for gave for that class */
    bool has_dlpack;
    bool is_torch;
    const struct exchange_table *exchange; /* NULL unless the class is PyTorch's, and has one */
    PyObject *is_neg, *is_conj;            /* its methods */

    bool has_seen_other_streams; /* a block on a GPU is not ordered by PyTorch's current stream */
    PyObject *written_tensors;   /* a list, or NULL */

    int number_kind; /* lists of numbers are read as the widest kind seen so far */
    bool has_read_numbers;
    bool must_restart; /* that kind or `reads_nested_lists` has changed, so the caller reads the
                          earlier blocks again */
} block_reader;

/* The block gets a reference to its owner. The exceptions leave it to the caller to name the
 * object. Unless that is a plain NumPy array, this may run Python code and other threads. */
bool block_read(block *self, PyObject *object, block_reader *reader);

/* Call it before writing the blocks, so that PyTorch's autograd knows that they changed. */
bool block_reader_announce_writes(const block_reader *reader);

void block_reader_release(block_reader *reader);

/* Replaces a block on the host, and its owner, by a contiguous copy. */
bool block_make_contiguous(block *self);

/* Copies the elements of a block on the host, in C order. */
bool block_copy_to(char *to, const block *self);

const char *block_type_name(const block *self);

static inline bool block_is_empty(const block *self) {
    for (int axis = 0; axis < self->rank; axis++)
        if (!self->shape[axis]) return true;
    return false;
}

static inline bool block_has_gaps(const block *self) {
    uint64_t bytes = (uint64_t)self->element_bytes;
    for (int axis = self->rank - 1; axis >= 0; bytes *= (uint64_t)self->shape[axis--])
        if (self->shape[axis] != 1 && (uint64_t)self->step_bytes[axis] != bytes) return true;
    return false;
}

/* Gives it the steps of a C array. */
static inline void block_set_dense(block *self) {
    uint64_t bytes = (uint64_t)self->element_bytes;
    for (int axis = self->rank - 1; axis >= 0; bytes *= (uint64_t)self->shape[axis--])
        self->step_bytes[axis] = (int64_t)bytes;
}

/* Whether some of its elements are the same memory, by a step of 0. */
static inline bool block_is_broadcast(const block *self) {
    for (int axis = 0; axis < self->rank; axis++)
        if (!self->step_bytes[axis] && self->shape[axis] > 1) return !block_is_empty(self);
    return false;
}

/* Makes it a run of adjacent elements on the host, and takes over the reference to `owner`. */
static inline void block_set_flat(block *self, PyObject *owner, const char *first, ferry_type type,
                                  int64_t length) {
    self->owner = owner;
    self->first = (char *)first;
    self->type = type;
    self->rank = 1;
    self->shape[0] = length;
    self->step_bytes[0] = self->element_bytes = (int64_t)ferry_element_of(type).size;
}

bool block_set_dlpack(block *self, const DLTensor *tensor, block_reader *reader);

/* ---- torch.c ---- */

/* Fills in the reader's facts about a subclass of torch.Tensor. */
bool torch_learn_class(block_reader *reader, PyObject *class);

/* Reads a tensor where it lies, if that is quick and right. Otherwise `owner` stays NULL. */
bool torch_read(block *self, PyObject *tensor, block_reader *reader);

bool torch_note_written(PyObject *tensor, block_reader *reader);

/* A tensor over `memory`, with the dtype of `model`, which the reader has just read through the
 * exchange table. It is None if DLPack cannot name that dtype. `memory` is taken over. */
PyObject *torch_make_like(PyObject *model, DLManagedTensorVersioned *memory,
                          const block_reader *reader);

struct CUstream_st *torch_current_stream(int device);

/* A tensor over `memory`, which is taken over. */
PyObject *torch_make(DLManagedTensorVersioned *memory);

/* ---- numbers.c ---- */

bool is_number(PyObject *object);
bool is_real_number(PyObject *object);

/* Copies a list or tuple of numbers. */
bool block_read_numbers(block *self, PyObject *list, block_reader *reader);

/* Frees the memory that is kept for such copies. */
void trim_numbers(void);

/* `type` is FERRY_INT64 or FERRY_UINT64. */
bool store_integer(void *to, ferry_type type, PyObject *number);

static inline bool is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static inline bool is_exact_list(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

#endif
