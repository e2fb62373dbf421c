/* DLPack capsules. A legacy tensor is wrapped as a versioned one, the only kind that the rest of
 * the extension handles. The deleters here use no Python, since they may run on any thread, and
 * after the interpreter has ended. */
#include "module.h"

static const char versioned_name[] = "dltensor_versioned", legacy_name[] = "dltensor";

void dlpack_delete(DLManagedTensorVersioned *tensor) {
    if (!tensor || !tensor->deleter) return;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    /* It may wait for the device. A deleter that needs the GIL takes it. */
    PyThreadState *thread = PyEval_SaveThread();
    tensor->deleter(tensor);
    PyEval_RestoreThread(thread);
    PyErr_Restore(type, value, traceback);
}

/* ---- Export ---- */

static void delete_as_legacy(DLManagedTensor *legacy) {
    DLManagedTensorVersioned *tensor = legacy->manager_ctx;
    if (tensor->deleter) tensor->deleter(tensor);
    free(legacy);
}

/* A consumer that takes the tensor renames the capsule. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, versioned_name))
        dlpack_delete(PyCapsule_GetPointer(capsule, versioned_name));
    if (!PyCapsule_IsValid(capsule, legacy_name)) return;
    DLManagedTensor *legacy = PyCapsule_GetPointer(capsule, legacy_name);
    dlpack_delete(legacy->manager_ctx);
    free(legacy);
}

static PyObject *legacy_capsule(DLManagedTensorVersioned *tensor) {
    DLManagedTensor *legacy = malloc(sizeof *legacy);
    if (!legacy) return PyErr_NoMemory();
    *legacy = (DLManagedTensor){tensor->dl_tensor, tensor, delete_as_legacy};
    PyObject *capsule = PyCapsule_New(legacy, legacy_name, destroy_capsule);
    if (!capsule) free(legacy);
    return capsule;
}

PyObject *dlpack_capsule(DLManagedTensorVersioned *tensor, bool is_versioned) {
    PyObject *capsule = is_versioned ? PyCapsule_New(tensor, versioned_name, destroy_capsule)
                                     : legacy_capsule(tensor);
    if (!capsule) dlpack_delete(tensor);
    return capsule;
}

/* ---- Import ---- */

static void delete_as_versioned(DLManagedTensorVersioned *tensor) {
    DLManagedTensor *legacy = tensor->manager_ctx;
    if (legacy->deleter) legacy->deleter(legacy);
    free(tensor);
}

bool dlpack_is_legacy(const DLManagedTensorVersioned *tensor) {
    return tensor->deleter == delete_as_versioned;
}

static DLManagedTensorVersioned *take_legacy(PyObject *capsule) {
    DLManagedTensor *legacy = PyCapsule_GetPointer(capsule, legacy_name);
    if (!legacy) return NULL;
    DLManagedTensorVersioned *tensor = malloc(sizeof *tensor);
    if (!tensor) return (void *)PyErr_NoMemory();
    *tensor = (DLManagedTensorVersioned){.version = {DLPACK_MAJOR_VERSION, 0},
                                         .manager_ctx = legacy,
                                         .deleter = delete_as_versioned,
                                         .dl_tensor = legacy->dl_tensor};
    PyCapsule_SetName(capsule, "used_dltensor");
    return tensor;
}

static DLManagedTensorVersioned *take_versioned(PyObject *capsule) {
    DLManagedTensorVersioned *tensor = PyCapsule_GetPointer(capsule, versioned_name);
    if (tensor->version.major != DLPACK_MAJOR_VERSION)
        return (void *)PyErr_Format(PyExc_BufferError, "the tensor is of DLPack version %u, not 1",
                                    (unsigned)tensor->version.major);
    PyCapsule_SetName(capsule, "used_dltensor_versioned");
    return tensor;
}

static PyObject *ask_for_capsule(PyObject *method) {
    PyObject *keywords =
        Py_BuildValue("{s(ii)}", "max_version", DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION);
    if (!keywords) return NULL;
    PyObject *capsule = PyObject_VectorcallDict(method, NULL, 0, keywords);
    Py_DECREF(keywords);
    if (capsule || !PyErr_ExceptionMatches(PyExc_TypeError)) return capsule;
    PyErr_Clear(); /* an older producer has no such keyword */
    return PyObject_CallNoArgs(method);
}

DLManagedTensorVersioned *dlpack_take(PyObject *producer) {
    if (!PyObject_HasAttrString(producer, "__dlpack__"))
        return (void *)PyErr_Format(PyExc_TypeError, "an object of type %s has no __dlpack__",
                                    Py_TYPE(producer)->tp_name);
    PyObject *capsule = PyObject_GetAttrString(producer, "__dlpack__");
    if (capsule) Py_SETREF(capsule, ask_for_capsule(capsule));
    if (!capsule) return NULL;
    DLManagedTensorVersioned *tensor =
        PyCapsule_IsValid(capsule, versioned_name) ? take_versioned(capsule) : take_legacy(capsule);
    Py_DECREF(capsule);
    return tensor;
}
