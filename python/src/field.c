#include "field.h"

#include "base/integer.h"

/* ---- Settings ---- */

static int parse_width(PyObject *object, void *width) {
    if (object == Py_None) return true;
    if (PyBool_Check(object) || !PyIndex_Check(object))
        return REFUSE(PyExc_TypeError, "width must be an integer, not %R", object);
    const Py_ssize_t value = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    *(int64_t *)width = value;
    if (value == -1 && PyErr_Occurred()) return false;
    return value > 0 || REFUSE(PyExc_ValueError, "width must be positive, not %zd", value);
}

static int parse_fill(PyObject *object, void *fill) {
    if (object == Py_None) return true;
    *(PyObject **)fill = object;
    return is_real_number(object) ||
           REFUSE(PyExc_TypeError, "fill must be a real number, not %R", object);
}

static bool add_axis(int *axes, PyObject *number) {
    if (PyBool_Check(number) || !PyLong_Check(number))
        return REFUSE(PyExc_TypeError, "ragged must be an axis or a tuple of axes, not %R", number);
    const long axis = PyLong_AsLong(number);
    if (axis < 0 || axis >= FERRY_MAX_RANK - 1)
        return REFUSE(PyExc_ValueError, "a ragged axis must be 0 to %d", FERRY_MAX_RANK - 2);
    *axes |= 1 << axis;
    return true;
}

static int parse_ragged(PyObject *object, void *axes) {
    *(int *)axes = object == Py_None ? AXES_THAT_DIFFER : 0;
    if (!is_list(object)) return object == Py_None || add_axis(axes, object);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); i++)
        if (!add_axis(axes, PySequence_Fast_GET_ITEM(object, i))) return false;
    return true;
}

static int parse_out(PyObject *object, void *out) {
    *(PyObject **)out = object == Py_None ? NULL : object;
    return object == Py_None || Py_IS_TYPE(object, &array_class) ||
           REFUSE(PyExc_TypeError, "out must be an Array, as the others are, not %s",
                  Py_TYPE(object)->tp_name);
}

/* From a ferry._fields.Collation, which has checked them. */
static int parse_collation(PyObject *tuple, void *target) {
    if (tuple == Py_None) return true;
    field *self = target;
    long long multiple, truncate, counted;
    int pads_left, is_joined, keeps_rows, needs_axes;
    if (!PyArg_ParseTuple(tuple, "LLLpppp", &multiple, &truncate, &counted, &pads_left, &is_joined,
                          &keeps_rows, &needs_axes))
        return false;
    self->rows.samples = (sample_rules){true, keeps_rows, needs_axes, truncate};
    self->arrangement = (ferry_arrangement){.multiple = multiple,
                                            .pads_left = pads_left,
                                            .is_joined = is_joined,
                                            .is_shifted = counted >= 0,
                                            .counted_item = counted};
    return true;
}

bool field_read(field *self, PyObject *tuple) {
    ferry_options *options = &self->options;
    PyObject *rows, *pad, *offsets32, *pointers, *form;
    int pads = 0;
    if (!PyArg_ParseTuple(tuple, "OOO&O&O&O&OOO!OnOO&OppO&O", &rows, &pad, parse_width,
                          &options->width, parse_fill, &self->fill, parse_dtype, &options->type,
                          parse_ragged, &self->rows.ragged_axes, &offsets32, &pointers,
                          &PyTuple_Type, &self->offsets, &self->lengths, &self->column,
                          &self->indices, parse_out, &self->out, &self->out_shape,
                          &self->is_one_of_many, &self->is_padded, parse_collation, self, &form) ||
        !parse_flag(&pads, "pad", pad) ||
        !parse_flag(&options->offsets32, "offsets32", offsets32) ||
        !parse_flag(&self->has_pointers, "pointers", pointers))
        return false;
    if (pads || options->width) options->layout = FERRY_PADDED;
    if (self->out && self->out->shapes) self->rows.ragged_axes = array_jagged_axes(self->out) >> 1;
    if (Py_IS_TYPE(rows, &shared_block_class) && self->column >= 0) {
        self->shared = (shared_block *)rows;
        return (self->packed = packed_field_of(self->shared, self->column)) != NULL;
    }
    if (self->column >= 0 && self->rows.ragged_axes != AXES_THAT_DIFFER)
        return REFUSE(PyExc_ValueError, "ragged blocks need one list of arrays");
    if (self->column >= 0) return (self->table = table_of(rows)) != NULL;
    self->rows.type = options->type;
    self->rows.form = form == Py_None ? (PyObject *)self->out : form;
    return input_collect(&self->rows, rows);
}

void field_release(field *self) {
    input_release(&self->rows);
    free(self->addresses);
}

static const int64_t *integers_of(PyObject *object, int64_t *count) {
    PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_Check(object) || PyArray_NDIM(array) != 1 || !PyArray_ISCARRAY_RO(array) ||
        type_of_descriptor(PyArray_DESCR(array)) != FERRY_INT64)
        return (void *)PyErr_Format(PyExc_TypeError, "a contiguous int64 array is needed");
    *count = PyArray_DIM(array, 0);
    return PyArray_DATA(array);
}

/* ---- One array with offsets ---- */

static int64_t step_of(const ferry_host *host, int axis) {
    if (host->axes[axis].step_bytes) return host->axes[axis].step_bytes;
    return axis + 1 < host->rank ? step_of(host, axis + 1) * host->axes[axis + 1].length.count
                                 : (int64_t)host->element.size;
}

/* Rows in any order are reached through a table of their addresses. Row i starts at entry starts[i]
 * of axis 1, which is `row_bytes` further on for each row. */
static bool select_rows(ferry_host *host, field *self, const int64_t *starts, int64_t count,
                        int64_t row_bytes) {
    int64_t length_count = 0;
    const int64_t *lengths = integers_of(self->lengths, &length_count);
    if (!lengths) return false;
    if (length_count != count) return REFUSE(PyExc_ValueError, "each start needs a length");
    self->addresses = malloc((size_t)count * sizeof *self->addresses + 1);
    if (!self->addresses) return REFUSE_MEMORY();
    const int64_t step = step_of(host, 1);
    for (int64_t i = 0; i < count; i++)
        self->addresses[i] = address_plus(host->root, i * row_bytes + starts[i] * step);
    host->root = self->addresses;
    host->axes[0] = (ferry_axis){.length = ferry_fixed(count), .indirect = 1};
    host->axes[1].length = ferry_lengths(lengths);
    return true;
}

/* The caller has checked that each row's part lies within it. */
static bool trim_rows(ferry_host *host, field *self) {
    int64_t count = 0;
    const int64_t *starts = integers_of(PyTuple_GET_ITEM(self->offsets, 0), &count);
    return starts && select_rows(host, self, starts, count, step_of(host, 0));
}

/* The caller has checked that the offsets lie within what they index. */
static bool split_into_rows(ferry_host *host, field *self) {
    const int levels = (int)Py_MIN(PyTuple_GET_SIZE(self->offsets), FERRY_MAX_RANK);
    if (self->rows.depth) return REFUSE(PyExc_TypeError, "offsets need one array of values");
    if (self->is_padded) return trim_rows(host, self);
    if (host->rank + levels > FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "with the offsets there are more than %d axes",
                      FERRY_MAX_RANK);
    memmove(host->axes + levels, host->axes, (size_t)host->rank * sizeof *host->axes);
    memset(host->axes, 0, (size_t)levels * sizeof *host->axes);
    host->rank += levels;
    for (int level = 0; level < levels; level++) {
        int64_t count = 0;
        const int64_t *offsets = integers_of(PyTuple_GET_ITEM(self->offsets, level), &count);
        if (!offsets) return false;
        if (self->lengths != Py_None) return select_rows(host, self, offsets, count, 0);
        if (!level) host->axes[0].length = ferry_fixed(count - 1);
        host->axes[level + 1].length = ferry_offset_array(offsets);
    }
    return true;
}

/* ---- Arrow columns ---- */

/* A long double holds every 64-bit integer. */
static bool read_null_fill(long double *value, PyObject *fill) {
    *value = PyFloat_AsDouble(fill);
    uint64_t bits = 0;
    if (PyErr_Occurred() || !PyIndex_Check(fill) || *value < -0x1p63L || *value > 0x1p64L)
        return !PyErr_Occurred();
    if (!store_integer(&bits, *value < 0 ? FERRY_INT64 : FERRY_UINT64, fill)) return false;
    *value = *value < 0 ? (long double)(int64_t)bits : (long double)bits;
    return true;
}

static bool select_column(ferry_item *item, unsigned *jagged_axes, const field *self) {
    const ferry_column column = ferry_table_column(self->table, self->column);
    ferry_selection rows = {.count = ferry_table_info_of(self->table).rows};
    long double fill = 0;
    *jagged_axes = column.jagged_axes;
    if ((self->indices != Py_None && !(rows.indexes = integers_of(self->indices, &rows.count))) ||
        (self->fill && !read_null_fill(&fill, self->fill)) ||
        !succeeded(
            ferry_table_select(item, self->table, column.name, &rows, self->fill ? &fill : NULL)))
        return false;
    if (column.text) item->host.element = ferry_element_of(FERRY_UINT8); /* as a str's bytes are */
    return true;
}

/* ---- The item ---- */

/* A double cannot hold every 64-bit integer, so those go through `fill_bits`. */
static bool set_fill(field *self, ferry_type type) {
    if (PyIndex_Check(self->fill) && (type == FERRY_INT64 || type == FERRY_UINT64)) {
        self->options.fill_element = &self->fill_bits;
        store_integer(&self->fill_bits, type, self->fill);
    } else {
        self->options.fill = PyFloat_AsDouble(self->fill);
    }
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return REFUSE(PyExc_ValueError, "fill, %S, does not fit %s", self->fill, ferry_type_name(type));
}

static bool drop_row_settings(field *self) {
    ferry_options *options = &self->options;
    const char *name = options->width ? "width" : options->layout ? "pad" : "offsets32";
    if (!self->is_one_of_many && (options->layout || options->offsets32))
        return REFUSE(PyExc_ValueError, "%s needs a list of rows, not one array", name);
    options->width = options->offsets32 = 0;
    options->layout = FERRY_PACKED;
    return true;
}

static bool take_width_of_out(field *self, int axis) {
    if (!self->options.layout || self->options.width || !PyTuple_Check(self->out_shape) ||
        axis >= PyTuple_GET_SIZE(self->out_shape))
        return true;
    self->options.width = PyLong_AsLongLong(PyTuple_GET_ITEM(self->out_shape, axis));
    return !PyErr_Occurred();
}

/* Ferry compares the other settings with those that made the array. */
static bool settle_refresh(field *self) {
    PyObject *own = self->out->fill;
    const bool is_same = !self->fill || PyObject_RichCompareBool(self->fill, own, Py_EQ) > 0;
    if (!is_same) return REFUSE(PyExc_ValueError, "out keeps the fill that it was made with");
    if (self->out->pads_left) return REFUSE(PyExc_ValueError, "out is padded on the left");
    if (self->out->may_be_read_only) return REFUSE(PyExc_ValueError, "out may be read-only");
    if (self->has_pointers && !self->out->has_pointers && ferry_info_of(self->out->array).rank > 1)
        return REFUSE(PyExc_ValueError, "out was made without pointers");
    return input_check_apart(&self->rows, self->out->array) && array_wait_ready(self->out, NULL);
}

static bool settle_options(field *self, const ferry_host *host, unsigned jagged_axes) {
    ferry_options *options = &self->options;
    int last_jagged = 0;
    while (jagged_axes >>= 1) last_jagged++;
    const bool pads = options->layout || (self->out && self->out->fill);
    if (self->fill && !pads && !self->table && !self->is_one_of_many)
        return REFUSE(PyExc_ValueError, "fill needs pad=True or a width");
    if (!(last_jagged ? take_width_of_out(self, last_jagged) : drop_row_settings(self)))
        return false;
    if (self->out ? !self->out->fill : !options->layout) self->fill = NULL;
    if (self->out) return settle_refresh(self);
    options->depth = !self->has_pointers ? 1 : last_jagged ? last_jagged + 1 : host->rank;
    return !self->fill || set_fill(self, options->type ? options->type : host->element.type);
}

static bool describe_rows(ferry_host *host, unsigned *jagged_axes, field *self,
                          const ferry_options *call) {
    if (!self->packed && !input_stage(&self->rows, call)) return false;
    *host = self->packed ? packed_field_describe(self->packed, self->shared)
                         : input_describe(&self->rows);
    if (PyTuple_GET_SIZE(self->offsets) && !split_into_rows(host, self)) return false;
    for (int axis = 1; axis < host->rank; axis++)
        *jagged_axes |= (unsigned)(host->axes[axis].length.kind != FERRY_LENGTH_FIXED) << axis;
    return true;
}

/* The rows go up packed, and the padding is left to the arrangement. */
static void settle_arrangement(field *self, unsigned jagged_axes) {
    ferry_arrangement *own = &self->arrangement;
    ferry_options *options = &self->options;
    own->options = (ferry_options){.layout = options->layout,
                                   .width = options->width,
                                   .fill = options->fill,
                                   .fill_element = options->fill_element};
    own->rounds_every_axis = !(self->packed ? self->packed->is_nested : self->rows.depth > 1);
    own->is_joined &= jagged_axes != 0;
    own->pads_left &= jagged_axes != 0;
    *options = (ferry_options){.type = options->type, .depth = 1, .offsets32 = options->offsets32};
}

bool field_describe(ferry_item *item, field *self, const ferry_options *call) {
    unsigned jagged_axes = 0;
    *item = (ferry_item){.options = &self->options, .array = self->out ? self->out->array : NULL};
    if (!(self->table ? select_column(item, &jagged_axes, self)
                      : describe_rows(&item->host, &jagged_axes, self, call)) ||
        !settle_options(self, &item->host, jagged_axes))
        return false;
    if (self->rows.samples.applies) settle_arrangement(self, jagged_axes);
    return true;
}

array_object *field_result(const field *self, ferry_array *array) {
    array_object *result = self->out ? (array_object *)Py_NewRef(self->out)
                                     : array_adopt(array, self->options.offsets32);
    if (!result) return NULL;
    if (self->out && !array_update(result)) Py_CLEAR(result);
    if (!self->out) result->has_pointers = self->options.depth > 1;
    if (!self->out) result->pads_left = self->arrangement.pads_left;
    if (!self->out && (self->options.layout || self->arrangement.options.layout))
        result->fill = self->fill ? Py_NewRef(self->fill) : PyLong_FromLong(0);
    const bool has_blocks =
        self->packed ? self->packed->shapes_at != 0 : input_has_ragged_blocks(&self->rows);
    if (result && has_blocks && !self->arrangement.is_joined && (!self->out || result->shapes)) {
        PyObject *shapes = self->packed ? packed_field_shapes(self->packed, self->shared)
                                        : input_shapes(&self->rows);
        if (shapes)
            Py_XSETREF(result->shapes, shapes);
        else
            Py_CLEAR(result);
    }
    return result;
}
