/* What every file of the extension uses. Unless it says otherwise, a function that returns a
 * pointer or a bool gives NULL or false with a Python exception set, and objects are new
 * references. */
#ifndef PYTHON_MODULE_H
#define PYTHON_MODULE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL ferry_numpy_api
#ifndef DEFINES_NUMPY_API
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <numpy/arrayscalars.h>

#include "extend.h"
#include <ferry/interop.h>
#include <stdbool.h>

/* Raises, and is false. */
#define REFUSE(...) (PyErr_Format(__VA_ARGS__), false)
#define REFUSE_MEMORY() (PyErr_NoMemory(), false)

/* Makes a Ferry call with the GIL released, and is true if it succeeded. */
#define WITHOUT_GIL(call)                                                                          \
    __extension__({                                                                                \
        PyThreadState *thread_ = PyEval_SaveThread();                                              \
        const ferry_status status_ = (call);                                                       \
        PyEval_RestoreThread(thread_);                                                             \
        succeeded(status_);                                                                        \
    })

/* An entry of a method table, for a function that takes keywords. */
#define WITH_KEYWORDS(name, function, text)                                                        \
    { name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, text }

/* ---- errors.c ---- */

/* Raises the exception that suits a failed status, with ferry_last_error as its message. */
bool succeeded(ferry_status status);

/* Put a name before the message of the exception that is set, and are false. `name_of` is a Python
 * function from an item's number to its name, or None if the items have none. */
bool blame(const char *name);
bool blame_item(PyObject *name_of, int64_t number);

/* For a call on many items, whose message starts with the number of the one at fault. */
bool succeeded_on_items(ferry_status status, PyObject *name_of);

void watch_for_fork(void);
bool refuse_forked_loader(void);

/* ---- framework.c ---- */

void framework_start(void);

/* Looks whether the program has imported PyTorch or CuPy by now. */
void framework_notice(void);

typedef struct framework_place {
    int device;
    struct CUstream_st *stream; /* NULL if there is no framework */
    bool is_torch;
} framework_place;

/* The framework's current stream on a GPU, or with 0 on its current one. */
bool framework_find_place(framework_place *place, int device);

struct CUstream_st *torch_stream_from_python(int device);

/* Frees the memory that PyTorch and CuPy keep unused. It raises nothing. */
void framework_make_room(void);

/* ---- options.c ---- */

/* Accepts a bool alone, or None for false, as a truthy value such as "left" means something else.
 */
bool parse_flag(int *flag, const char *name, PyObject *object);

/* Converters for PyArg_ParseTupleAndKeywords. None leaves the target as it is. */
int parse_truth(PyObject *object, void *truth);
int parse_dtype(PyObject *object, void *type);
int parse_stream(PyObject *object, void *stream);

/* The keywords `dtype` and `stream`, which many methods take. */
bool parse_dtype_and_stream(ferry_options *options, PyObject *arguments, PyObject *keywords);

/* Sets the options' context or device. "cuda" sets neither, which means the current GPU. */
bool parse_device(ferry_options *options, PyObject *object);

/* Refuses unless the options' device, or the current one, is served by the CUDA backend. */
bool require_gpu(const ferry_options *options);

/* After a fork, so that the core refuses the child before the framework does, and says more. */
void forget_backend(void);

/* Gives options with no place the current GPU of the framework, and finds its stream there. With a
 * stream of their own, or on the host, `place` has none. */
bool follow_framework(framework_place *place, ferry_options *options);

typedef struct device_name {
    char text[24];
} device_name;

/* "cuda:1" for FERRY_DEVICE(1), and "cpu" for 0. */
device_name name_device(int device);

/* The module's function: a device's name, with the current GPU's number filled in. */
PyObject *resolve_device(PyObject *module, PyObject *object);

/* A context of the CPU backend, made on first use. If that fails, it is NULL and raises nothing. */
ferry_context *host_context(void);
bool use_host_context(ferry_options *options);

/* cudaStreamLegacy: to Ferry, a stream of NULL means no stream at all. */
#define LEGACY_STREAM ((struct CUstream_st *)1)
#define PER_THREAD_STREAM ((struct CUstream_st *)2)

/* ---- dtypes.c ---- */

/* These two give FERRY_OPAQUE, and raise nothing, for what Ferry has no type for. */
ferry_type type_of_descriptor(PyArray_Descr *descriptor);
ferry_type type_of_format(const char *format, Py_ssize_t item_bytes);

DLDataType dlpack_type_of(ferry_type type);

/* NumPy has no bfloat16, so for that there is no descriptor, and its dtype is a string. */
PyArray_Descr *descriptor_of(ferry_type type);
PyObject *dtype_of(ferry_type type);

/* ---- columns.c ---- */

PyObject *columns_of(PyObject *module, PyObject *arguments);

/* ---- dlpack.c ---- */

/* Calls an object's __dlpack__, and takes the tensor out of the capsule. */
DLManagedTensorVersioned *dlpack_take(PyObject *producer);

/* Whether the tensor came in a capsule from before DLPack 1, which cannot say if it is writable. */
bool dlpack_is_legacy(const DLManagedTensorVersioned *tensor);

/* A capsule that owns the tensor, which is deleted if there is no memory for one. */
PyObject *dlpack_capsule(DLManagedTensorVersioned *tensor, bool is_versioned);

/* Keeps any exception that is set. NULL is ignored. */
void dlpack_delete(DLManagedTensorVersioned *tensor);

/* ---- module.c ---- */

/* The package's modules that the extension calls. */
typedef enum python_module { METHODS, INPUTS, FRAMEWORKS } python_module;

/* `format` builds the tuple of arguments, as in Py_BuildValue. */
PyObject *call_python_with(python_module module, const char *function, const char *format, ...);
PyObject *call_python(python_module module, const char *function, PyObject *argument);

/* Calls a function of INPUTS only for the exception that it may raise. */
bool call_check(const char *function, PyObject *argument);

/* __repr__ and __reduce__ of both classes. */
PyObject *represent(PyObject *self);
PyObject *pickle_by_download(PyObject *self, PyObject *Py_UNUSED(none));

/* Frees an array whose work is all in `stream`, or finished, without the GIL. NULL is ignored. */
void free_array(ferry_array *array, struct CUstream_st *stream);

PyObject *tuple_of(const int64_t *numbers, int count);

#endif
