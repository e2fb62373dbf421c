/* Ferry's types, as NumPy and the buffer protocol name them. */
#include "module.h"

static const int numpy_numbers[] = {
    [FERRY_INT8] = NPY_INT8,           [FERRY_INT16] = NPY_INT16,
    [FERRY_INT32] = NPY_INT32,         [FERRY_INT64] = NPY_INT64,
    [FERRY_UINT8] = NPY_UINT8,         [FERRY_UINT16] = NPY_UINT16,
    [FERRY_UINT32] = NPY_UINT32,       [FERRY_UINT64] = NPY_UINT64,
    [FERRY_BOOL] = NPY_BOOL,           [FERRY_FLOAT16] = NPY_FLOAT16,
    [FERRY_FLOAT32] = NPY_FLOAT32,     [FERRY_FLOAT64] = NPY_FLOAT64,
    [FERRY_COMPLEX64] = NPY_COMPLEX64, [FERRY_COMPLEX128] = NPY_COMPLEX128};

/* `letter` is one of the struct module's, which NumPy shares. */
static ferry_type type_of_letter(char letter, Py_ssize_t item_bytes) {
    enum { LARGEST_BYTES = 16 };
    static const struct {
        const char *letters;
        uint8_t code;
    } kinds[] = {{"bhilqn", kDLInt},
                 {"BHILQNc", kDLUInt},
                 {"efd", kDLFloat},
                 {"FD", kDLComplex},
                 {"?", kDLBool}};
    if (!letter || item_bytes > LARGEST_BYTES) return FERRY_OPAQUE;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (strchr(kinds[i].letters, letter))
            return ferry_dlpack_type((DLDataType){kinds[i].code, (uint8_t)(8 * item_bytes), 1});
    return FERRY_OPAQUE;
}

ferry_type type_of_descriptor(PyArray_Descr *descriptor) {
    if (!PyArray_ISNBO(descriptor->byteorder)) return FERRY_OPAQUE;
    if (PyTypeNum_ISNUMBER(descriptor->type_num))
        return type_of_letter(descriptor->type, PyDataType_ELSIZE(descriptor));
    const bool is_bfloat16 =
        descriptor->typeobj && strcmp(descriptor->typeobj->tp_name, "ml_dtypes.bfloat16") == 0;
    return is_bfloat16 ? FERRY_BFLOAT16 : FERRY_OPAQUE;
}

ferry_type type_of_format(const char *format, Py_ssize_t item_bytes) {
    format += strspn(format, PY_LITTLE_ENDIAN ? "@=<" : "@=>!");
    if (strcmp(format, "Zf") == 0 || strcmp(format, "Zd") == 0) format = "D";
    /* ctypes gives unions and packed structs this format, whatever their size. */
    if (*format == 'B' && item_bytes != 1) return FERRY_OPAQUE;
    return strlen(format) == 1 ? type_of_letter(*format, item_bytes) : FERRY_OPAQUE;
}

/* The inverse of ferry_dlpack_type. */
DLDataType dlpack_type_of(ferry_type type) {
    static DLDataType known[FERRY_COMPLEX128 + 1];
    DLDataType *own = &known[type];
    for (uint8_t code = 0; ferry_dlpack_type(*own) != type; code++)
        *own = (DLDataType){code, (uint8_t)(8 * ferry_element_of(type).size), 1};
    return *own;
}

PyArray_Descr *descriptor_of(ferry_type type) {
    if (type != FERRY_BFLOAT16) return PyArray_DescrFromType(numpy_numbers[type]);
    PyErr_SetString(PyExc_TypeError, "NumPy has no bfloat16");
    return NULL;
}

PyObject *dtype_of(ferry_type type) {
    return type == FERRY_BFLOAT16 ? PyUnicode_FromString(ferry_type_name(type))
                                  : (PyObject *)descriptor_of(type);
}
