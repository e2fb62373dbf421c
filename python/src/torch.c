/* PyTorch's tensors, through its public methods and DLPack's C exchange table. */
#include "block.h"

/* From DLPack 1.3. It describes a tensor with no Python call and no allocation, a hundred times
 * faster than __dlpack__. */
typedef struct exchange_table {
    DLPackVersion version;
    void *older_table;
    void (*unused[2])(void);
    int (*make_tensor)(DLManagedTensorVersioned *memory, void **object);
    int (*view_tensor)(void *object, DLTensor *view);
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} exchange_table;

/* The last that was found. A table lasts as long as the process. */
static const exchange_table *known_table;

/* NULL if the class has none. */
static const exchange_table *table_of_class(PyObject *class) {
    static const char name[] = "dlpack_exchange_api";
    PyObject *capsule = PyObject_GetAttrString(class, "__dlpack_c_exchange_api__");
    PyErr_Clear();
    const exchange_table *table =
        PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    Py_XDECREF(capsule);
    if (!table || table->version.major != DLPACK_MAJOR_VERSION || !table->view_tensor) return NULL;
    return known_table = table;
}

bool torch_learn_class(block_reader *reader, PyObject *class) {
    reader->exchange = table_of_class(class);
    Py_XSETREF(reader->is_neg, PyObject_GetAttrString(class, "is_neg"));
    if (!reader->is_neg) return false;
    Py_XSETREF(reader->is_conj, PyObject_GetAttrString(class, "is_conj"));
    return reader->is_conj != NULL;
}

/* Sets `is_true` if the answer is True, and takes over its reference. */
static bool take_answer(bool *is_true, PyObject *answer) {
    *is_true |= answer == Py_True;
    Py_XDECREF(answer);
    return answer != NULL;
}

/* PyTorch conjugates a complex tensor, and negates its imaginary part, by setting a flag that
 * DLPack does not carry. Any view of such a tensor has the flag too, so its strides tell nothing.
 */
static bool ask_if_lazy(bool *is_lazy, PyObject *tensor, int code, const block_reader *reader) {
    if (reader->use == BLOCK_CHECKED || code == kDLInt || code == kDLUInt || code == kDLBool)
        return true;
    return take_answer(is_lazy, PyObject_Vectorcall(reader->is_neg, &tensor, 1, NULL)) &&
           (code != kDLComplex ||
            take_answer(is_lazy, PyObject_Vectorcall(reader->is_conj, &tensor, 1, NULL)));
}

bool torch_read(block *self, PyObject *tensor, block_reader *reader) {
    DLTensor view;
    if (!reader->exchange) return true;
    if (reader->exchange->view_tensor(tensor, &view)) {
        PyErr_Clear(); /* the converter says what is wrong more plainly */
        return true;
    }
    /* The view lasts only until Python code runs, so it is copied first. */
    bool is_lazy = false;
    if (!block_set_dlpack(self, &view, reader) ||
        !ask_if_lazy(&is_lazy, tensor, view.dtype.code, reader))
        return false;
    if (!is_lazy) self->owner = Py_NewRef(tensor);
    return true;
}

bool torch_note_written(PyObject *tensor, block_reader *reader) {
    static PyObject *name;
    if (!name && !(name = PyUnicode_InternFromString("requires_grad"))) return false;
    bool needs_gradients = false;
    if (!take_answer(&needs_gradients, PyObject_GetAttr(tensor, name)) ||
        (needs_gradients && !call_check("refuse_recorded_write", tensor)))
        return false;
    if (!reader->written_tensors) reader->written_tensors = PyList_New(0);
    return reader->written_tensors && !PyList_Append(reader->written_tensors, tensor);
}

bool block_reader_announce_writes(const block_reader *reader) {
    return !reader->written_tensors || call_check("announce_writes", reader->written_tensors);
}

/* DLPack calls int1 to int7 "int8" too. */
static PyObject *unless_dtype_differs(PyObject *made, PyObject *model) {
    PyObject *own = PyObject_GetAttrString(made, "dtype");
    PyObject *wanted = own ? PyObject_GetAttrString(model, "dtype") : NULL;
    if (own != wanted || !own) Py_SETREF(made, wanted ? Py_NewRef(Py_None) : NULL);
    Py_XDECREF(own);
    Py_XDECREF(wanted);
    return made;
}

PyObject *torch_make_like(PyObject *model, DLManagedTensorVersioned *memory,
                          const block_reader *reader) {
    if (!memory) return NULL;
    const DLDataType type = memory->dl_tensor.dtype = reader->dlpack_type;
    void *made = NULL;
    if (reader->exchange->make_tensor(memory, &made)) return NULL;
    const bool is_ambiguous = type.bits == 8 && (type.code == kDLInt || type.code == kDLUInt);
    return is_ambiguous ? unless_dtype_differs(made, model) : made;
}

struct CUstream_st *torch_current_stream(int device) {
    void *stream = NULL;
    if (!known_table || !known_table->current_stream) return torch_stream_from_python(device);
    if (known_table->current_stream(kDLCUDA, device - FERRY_DEVICE(0), &stream)) return NULL;
    return stream ? stream : LEGACY_STREAM;
}

/* Given a capsule, from_dlpack skips looking up its stream, which is most of its time. */
PyObject *torch_make(DLManagedTensorVersioned *memory) {
    static PyObject *take_capsule;
    static const exchange_table *table;
    if (!take_capsule) {
        PyObject *torch = PyImport_ImportModule("torch");
        PyObject *class = torch ? PyObject_GetAttrString(torch, "Tensor") : NULL;
        table = class ? table_of_class(class) : NULL;
        take_capsule = class ? PyObject_GetAttrString(torch, "from_dlpack") : NULL;
        Py_XDECREF(class);
        Py_XDECREF(torch);
    }
    if (!take_capsule) return dlpack_delete(memory), NULL;
    void *made = NULL;
    if (table) return table->make_tensor(memory, &made) ? NULL : made;
    PyObject *result = dlpack_capsule(memory, false);
    if (result) Py_SETREF(result, PyObject_CallOneArg(take_capsule, result));
    return result;
}
