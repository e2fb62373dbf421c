/* Lets the core be a guest of PyTorch or CuPy. ferry._frameworks does the asking; this passes it
 * on, from any thread. */
#include "module.h"

#include "base/error.h"

/* Until one is imported, nothing here takes the GIL. */
static atomic_bool is_imported;

void framework_notice(void) {
    PyObject *modules = PyImport_GetModuleDict();
    if (!is_imported)
        is_imported =
            PyDict_GetItemString(modules, "torch") || PyDict_GetItemString(modules, "cupy");
}

static struct CUstream_st *stream_of(PyObject *handle) {
    void *stream = PyLong_AsVoidPtr(handle);
    return stream ? stream : LEGACY_STREAM;
}

bool framework_find_place(framework_place *place, int device) {
    *place = (framework_place){.device = device};
    framework_notice();
    /* The core has the better message for a device that does not exist. */
    if (!is_imported || device >= FERRY_DEVICE(ferry_device_count())) return true;
    PyObject *answer = call_python_with(FRAMEWORKS, "current_place", "(i)",
                                        device ? device - FERRY_DEVICE(0) : -1);
    if (answer && answer != Py_None)
        *place = (framework_place){FERRY_DEVICE((int)PyLong_AsLong(PyTuple_GET_ITEM(answer, 0))),
                                   stream_of(PyTuple_GET_ITEM(answer, 1)),
                                   PyTuple_GET_ITEM(answer, 2) == Py_True};
    Py_XDECREF(answer);
    return answer != NULL;
}

struct CUstream_st *torch_stream_from_python(int device) {
    PyObject *handle =
        call_python_with(FRAMEWORKS, "torch_stream", "(i)", device - FERRY_DEVICE(0));
    struct CUstream_st *stream = handle ? stream_of(handle) : NULL;
    Py_XDECREF(handle);
    return stream;
}

/* ---- What the core calls ---- */

static bool has_allocator(void) {
    return is_imported;
}

/* Any other exception than MemoryError stays set, for the call that is under way to raise. */
static ferry_status allocate_memory(void **memory, void **token, size_t bytes, int device,
                                    struct CUstream_st *stream) {
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *loan = call_python_with(FRAMEWORKS, "allocate", "(niK)", (Py_ssize_t)bytes, device,
                                      (unsigned long long)(uintptr_t)stream);
    ferry_status status = FERRY_OK;
    if (!loan && PyErr_ExceptionMatches(PyExc_MemoryError)) {
        PyErr_Clear();
        status = FERRY_ERROR_DEVICE_MEMORY;
    } else if (!loan) {
        status = FAIL(FERRY_ERROR_DEVICE, "the framework's allocator failed");
    } else if (loan == Py_None) {
        Py_DECREF(loan);
    } else {
        *memory = PyLong_AsVoidPtr(PyTuple_GET_ITEM(loan, 0));
        *token = loan;
    }
    PyGILState_Release(state);
    return status;
}

/* A visit to Python from a deleter, which has nobody to raise an exception to. */
typedef struct visit {
    PyGILState_STATE state;
    PyObject *type, *value, *traceback;
} visit;

static bool begin_visit(visit *self) {
    if (!is_imported || !Py_IsInitialized()) return false;
    self->state = PyGILState_Ensure();
    PyErr_Fetch(&self->type, &self->value, &self->traceback);
    return true;
}

static void end_visit(const visit *self, PyObject *result) {
    if (!result && PyErr_ExceptionMatches(PyExc_KeyboardInterrupt))
        PyErr_SetInterrupt();
    else if (!result)
        PyErr_WriteUnraisable(NULL);
    Py_XDECREF(result);
    PyErr_Restore(self->type, self->value, self->traceback);
    PyGILState_Release(self->state);
}

static void release_memory(void *token) {
    visit python;
    if (!begin_visit(&python)) return;
    PyObject *loan = token;
    PyObject *result = PyObject_CallOneArg(PyTuple_GET_ITEM(loan, 2), PyTuple_GET_ITEM(loan, 1));
    Py_DECREF(loan);
    end_visit(&python, result);
}

void framework_make_room(void) {
    visit python;
    if (begin_visit(&python)) end_visit(&python, call_python_with(FRAMEWORKS, "make_room", "()"));
}

static int list_streams(struct CUstream_st **streams, int device) {
    visit python;
    if (!begin_visit(&python)) return 0;
    PyObject *list = call_python_with(FRAMEWORKS, "capturable_streams", "(i)", device);
    const int count = list ? (int)Py_MIN(PyList_GET_SIZE(list), FERRY_FRAMEWORK_STREAMS) : -1;
    for (int i = 0; i < count; i++) streams[i] = stream_of(PyList_GET_ITEM(list, i));
    end_visit(&python, list);
    return count;
}

void framework_start(void) {
    static const ferry_framework calls = {has_allocator, allocate_memory, release_memory,
                                          framework_make_room, list_streams};
    ferry_set_framework(&calls);
}
