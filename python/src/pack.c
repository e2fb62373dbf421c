/* Packs fields into a shared block, and describes them there. */
#include "field.h"

#include "base/integer.h"

/* Places the parts of a block. With no `memory` it only measures them. */
typedef struct packer {
    char *memory;
    int64_t bytes;
} packer;

static int64_t reserve(packer *self, int64_t count, int64_t item_bytes) {
    const int64_t at = self->bytes;
    self->bytes = round_up(min64(at + size_product(count, item_bytes), SIZE_LIMIT), CACHE_LINE);
    return at;
}

/* The entries that a row has in one of its axes; or with -1, one. */
static int64_t entries_of(const input *rows, int64_t row, int axis) {
    int64_t entries = 1;
    for (; axis >= 0; axis--) entries = size_product(entries, input_extent(rows, row, axis));
    return entries;
}

static int64_t total_entries(const input *rows, int axis) {
    int64_t total = 0;
    for (int64_t i = 0; i < rows->rows.count && total <= SIZE_LIMIT; i++)
        total += entries_of(rows, i, axis);
    return total;
}

static int64_t pack_offsets(packer *self, const input *rows, int axis) {
    const int64_t at = reserve(self, total_entries(rows, axis - 1) + 1, sizeof(int64_t));
    if (!self->memory) return at;
    int64_t *offset = (int64_t *)(self->memory + at);
    *offset = 0;
    for (int64_t i = 0; i < rows->rows.count; i++)
        for (int64_t left = entries_of(rows, i, axis - 1); left; left--, offset++)
            offset[1] = *offset + input_extent(rows, i, axis);
    return at;
}

static int64_t pack_shapes(packer *self, const input *rows) {
    const int rank = rows->model.rank;
    const int64_t at = reserve(self, rows->rows.count * rank, sizeof(int64_t));
    if (!self->memory) return at;
    int64_t *extent = (int64_t *)(self->memory + at);
    for (int64_t i = 0; i < rows->rows.count; i++)
        for (int axis = 0; axis < rank; axis++) *extent++ = input_extent(rows, i, axis);
    return at;
}

/* Copies the rows that have gaps, which needs the GIL, or else those that have none. */
static bool copy_rows(char *to, const input *rows, bool with_gaps) {
    for (int64_t i = 0; i < rows->rows.count; i++) {
        const block row = input_row(rows, i);
        const int64_t bytes = entries_of(rows, i, row.rank - 1) * row.element_bytes;
        const bool is_due = bytes && block_has_gaps(&row) == with_gaps;
        if (is_due && !with_gaps) memcpy(to, row.first, (size_t)bytes);
        if (is_due && with_gaps && !block_copy_to(to, &row)) return false;
        to += bytes;
    }
    return true;
}

/* Another thread sends the worker's last batch meanwhile. */
static bool copy_values(char *to, const input *rows) {
    PyThreadState *thread = PyEval_SaveThread();
    copy_rows(to, rows, false);
    PyEval_RestoreThread(thread);
    return !rows->has_gaps || copy_rows(to, rows, true);
}

static bool pack_field(packer *self, const input *rows, Py_ssize_t number) {
    const block *model = &rows->model;
    packed_field own = {model->type, rows->depth + model->rank, .is_nested = rows->depth > 1};
    own.axes[0].extent = rows->index[0];
    for (int axis = 1; axis < rows->depth; axis++) {
        const vector *offsets = &rows->offsets[axis];
        const int64_t at = own.axes[axis].offsets_at = reserve(self, offsets->count, sizeof at);
        if (self->memory)
            memcpy(self->memory + at, offsets->items, (size_t)offsets->count * sizeof at);
    }
    for (int axis = 0; axis < model->rank; axis++) {
        own.axes[rows->depth + axis].extent = model->shape[axis];
        if (rows->ragged_axes >> axis & 1)
            own.axes[rows->depth + axis].offsets_at = pack_offsets(self, rows, axis);
    }
    if (input_has_ragged_blocks(rows)) own.shapes_at = pack_shapes(self, rows);
    own.values_at = reserve(self, total_entries(rows, model->rank - 1), model->element_bytes);
    if (!self->memory) return true;
    ((shared_header *)self->memory)->fields[number] = own;
    return copy_values(self->memory + own.values_at, rows);
}

static bool pack_fields(packer *self, const field *fields, Py_ssize_t count) {
    reserve(self, 1, (int64_t)(sizeof(shared_header) + (size_t)count * sizeof(packed_field)));
    for (Py_ssize_t i = 0; i < count; i++)
        if (!pack_field(self, &fields[i].rows, i)) return false;
    return true;
}

static bool read_field(field *self, PyObject *tuple) {
    self->rows.is_for_packing = true;
    if (!field_read(self, tuple)) return false;
    if (self->rows.model.is_text) return REFUSE(PyExc_TypeError, "strings cannot be packed");
    return !self->rows.model.device ||
           REFUSE(PyExc_ValueError, "a worker's samples must be on the host, not on %s",
                  name_device(self->rows.model.device).text);
}

static PyObject *pack_into_block(const field *fields, Py_ssize_t count, PyObject *block_for) {
    packer measured = {0};
    pack_fields(&measured, fields, count);
    if (measured.bytes >= SIZE_LIMIT) return PyErr_NoMemory();
    PyObject *object = PyObject_CallFunction(block_for, "L", (long long)measured.bytes);
    if (!object) return NULL;
    shared_block *memory = (shared_block *)object;
    const bool fits = Py_IS_TYPE(object, &shared_block_class) && memory->bytes >= measured.bytes;
    if (!(fits ? pack_fields(&(packer){(char *)memory->header, 0}, fields, count)
               : REFUSE(PyExc_ValueError, "a large enough SharedBlock is needed"))) {
        Py_DECREF(object);
        return NULL;
    }
    memory->header->field_count = count;
    memory->header->is_busy = true;
    return object;
}

PyObject *pack(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuples, *name_of, *block_for;
    if (!PyArg_ParseTuple(arguments, "O!OO", &PyTuple_Type, &tuples, &name_of, &block_for))
        return NULL;
    const Py_ssize_t count = PyTuple_GET_SIZE(tuples);
    field *fields = calloc((size_t)count + 1, sizeof *fields);
    if (!fields) return PyErr_NoMemory();
    bool is_read = true;
    for (Py_ssize_t i = 0; is_read && i < count; i++)
        is_read = read_field(&fields[i], PyTuple_GET_ITEM(tuples, i)) || blame_item(name_of, i);
    PyObject *result = is_read ? pack_into_block(fields, count, block_for) : NULL;
    for (Py_ssize_t i = 0; i < count; i++) field_release(&fields[i]);
    free(fields);
    return result;
}

const packed_field *packed_field_of(const shared_block *self, Py_ssize_t number) {
    if (self->header->is_busy && number < self->header->field_count)
        return &self->header->fields[number];
    return (void *)PyErr_Format(PyExc_ValueError, "the shared block holds no field %zd", number);
}

ferry_host packed_field_describe(const packed_field *self, const shared_block *memory) {
    const char *start = (const char *)memory->header;
    ferry_host host = {.root = start + self->values_at,
                       .element = ferry_element_of(self->type),
                       .rank = self->rank,
                       .read_only = 1};
    for (int axis = 0; axis < self->rank; axis++) {
        const int64_t at = self->axes[axis].offsets_at;
        host.axes[axis].length = at ? ferry_offset_array((const int64_t *)(start + at))
                                    : ferry_fixed(self->axes[axis].extent);
    }
    return host;
}

PyObject *packed_field_shapes(const packed_field *self, const shared_block *memory) {
    const npy_intp extents[] = {self->axes[0].extent, self->rank - 1};
    PyArrayObject *shapes = (PyArrayObject *)PyArray_SimpleNew(2, extents, NPY_INT64);
    if (shapes)
        memcpy(PyArray_DATA(shapes), (const char *)memory->header + self->shapes_at,
               (size_t)PyArray_NBYTES(shapes));
    return (PyObject *)shapes;
}
