/* ferry_print. It goes over the shown elements twice: to fetch and measure them, and then to write
 * them in columns. So a failure of the device writes nothing. */
#include "array/array.h"
#include "base/error.h"
#include "compute/numbers.h"
#include "describe/element.h"

#include <ctype.h>
#include <errno.h>
#include <ferry/ops.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    FULL_ENTRIES = 1000, /* an array with more on any axis is abbreviated, */
    EDGE_ENTRIES = 3,    /* to this many at each end of each row */
    SHOWN_CHARACTERS = 64,
    SHOWN_BYTES = 16,      /* of an element: all of any number */
    FETCHED_ELEMENTS = 64, /* at a time, which keeps the recursion's frames small */
    LINE_COLUMNS = 80
};

typedef struct cell {
    char text[4 * SHOWN_CHARACTERS + 8];
} cell;

typedef struct printer {
    const ferry_array *array;
    const ferry_work *work;
    FILE *cells;      /* the first pass writes each cell here, with its NUL */
    const char *next; /* and the second reads them from here */
    FILE *file;
    int depth; /* of a cell: an element, or a string */
    bool abbreviates;
    int width;
    int64_t index[FERRY_MAX_RANK];
} printer;

static cell format_bytes(const unsigned char *bytes, size_t size) {
    cell made = {"<"};
    char *end = made.text + 1;
    for (size_t i = 0; i < size && i < SHOWN_BYTES; i++) end += sprintf(end, "%02x", bytes[i]);
    sprintf(end, size > SHOWN_BYTES ? "...>" : ">");
    return made;
}

static cell format_element(const unsigned char *bytes, ferry_element element) {
    const ferry_type type = element.type;
    cell made;
    if (type == FERRY_OPAQUE) return format_bytes(bytes, element.size);
    if (type == FERRY_BOOL) {
        sprintf(made.text, *bytes ? "true" : "false");
    } else if (type_is_signed(type)) {
        sprintf(made.text, "%" PRId64, load_integer(bytes, type));
    } else if (type_is_integer(type)) {
        sprintf(made.text, "%" PRIu64, (uint64_t)load_integer(bytes, type));
    } else if (type_is_complex(type)) {
        const ferry_type part = type == FERRY_COMPLEX64 ? FERRY_FLOAT32 : FERRY_FLOAT64;
        sprintf(made.text, "%g%+gi", load_real(bytes, part),
                load_real(bytes + element.size / 2, part));
    } else {
        const double value = load_real(bytes, type);
        sprintf(made.text, value == value ? "%g" : "nan", value);
    }
    return made;
}

/* `length` leaves out the NUL. */
static cell format_string(const unsigned char *characters, int64_t length) {
    cell made = {"\""};
    char *end = made.text + 1;
    for (int64_t i = 0; i < min64(length, SHOWN_CHARACTERS); i++) {
        const int c = characters[i];
        end += sprintf(end, c == '"' || c == '\\' ? "\\%c" : iscntrl(c) ? "\\x%02x" : "%c", c);
    }
    sprintf(end, length > SHOWN_CHARACTERS ? "\"..." : "\"");
    return made;
}

/* Fetches the first `bytes` of `count` of a row's elements, from its element `first` on. */
static ferry_status fetch(const printer *self, unsigned char *to, ferry_row row, int64_t first,
                          int64_t count, int64_t bytes) {
    const int64_t step_bytes = row.stride * self->array->shape.element_size;
    const int64_t together = step_bytes == bytes ? count : 1;
    for (int64_t i = 0; i < count; i += together)
        TRY(work_fetch(self->work, to + i * bytes,
                       address_plus(row.address, (first + i) * step_bytes), together * bytes));
    return FERRY_OK;
}

static void keep_cell(printer *self, const cell *made) {
    fwrite(made->text, 1, strlen(made->text) + 1, self->cells);
}

static ferry_status fetch_string(printer *self, ferry_row row) {
    unsigned char characters[SHOWN_CHARACTERS] = {0};
    const int64_t length = max64(row.length - 1, 0);
    TRY(fetch(self, characters, row, 0, min64(length, SHOWN_CHARACTERS), 1));
    const cell made = format_string(characters, length);
    keep_cell(self, &made);
    return FERRY_OK;
}

static ferry_status fetch_elements(printer *self, ferry_row row, int64_t first, int64_t count) {
    const ferry_element element = self->array->layout.element;
    const int64_t bytes = min64((int64_t)element.size, SHOWN_BYTES);
    unsigned char elements[FETCHED_ELEMENTS * SHOWN_BYTES];
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = i % FETCHED_ELEMENTS;
        if (!place)
            TRY(fetch(self, elements, row, first + i, min64(count - i, FETCHED_ELEMENTS), bytes));
        const cell made = format_element(elements + place * bytes, element);
        self->width = (int)max64(self->width, (int64_t)strlen(made.text));
        keep_cell(self, &made);
    }
    return FERRY_OK;
}

/* The row of an axis that the index leads to, and the entries that are left out of it. */
typedef struct shown_row {
    ferry_row row;
    int64_t gap, after_gap;
} shown_row;

static shown_row row_at(const printer *self, int axis) {
    shown_row shown;
    ferry_row_of(&shown.row, self->array, axis, self->index);
    const int64_t length = shown.row.length;
    const bool has_gap = self->abbreviates && length > 2 * (int64_t)EDGE_ENTRIES;
    shown.gap = has_gap ? EDGE_ENTRIES : length;
    shown.after_gap = has_gap ? length - EDGE_ENTRIES : length;
    return shown;
}

/* NOLINTNEXTLINE(misc-no-recursion): one level an axis */
static ferry_status fetch_row(printer *self, int axis) {
    const shown_row shown = row_at(self, axis);
    if (axis == self->depth) return fetch_string(self, shown.row);
    if (axis == self->array->layout.rank - 1) {
        TRY(fetch_elements(self, shown.row, 0, shown.gap));
        return fetch_elements(self, shown.row, shown.after_gap, shown.row.length - shown.after_gap);
    }
    for (int64_t i = 0; i < shown.row.length; i++) {
        if (i == shown.gap) i = shown.after_gap;
        self->index[axis] = self->array->layout.lower[axis] + i;
        TRY(fetch_row(self, axis + 1));
    }
    return FERRY_OK;
}

/* Before the entry that is `place`th among those shown. Matrices have an empty line between. */
static void write_separator(const printer *self, int axis, int64_t place) {
    const int below = self->array->layout.rank - 1 - axis;
    const int64_t on_a_line = below ? 1 : max64(1, (LINE_COLUMNS - axis - 1) / (self->width + 2));
    if (place % on_a_line || (!below && self->abbreviates))
        fputs(", ", self->file);
    else
        fprintf(self->file, ",\n%s%*s", below > 1 ? "\n" : "", axis + 1, "");
}

/* NOLINTNEXTLINE(misc-no-recursion): one level an axis */
static void write_row(printer *self, int axis) {
    if (axis == self->depth) {
        fprintf(self->file, "%*s", self->width, self->next);
        self->next += strlen(self->next) + 1;
        return;
    }
    const shown_row shown = row_at(self, axis);
    fputc('[', self->file);
    for (int64_t i = 0; i < shown.row.length; i++) {
        if (i) write_separator(self, axis, i);
        if (i == shown.gap) {
            fputs("...", self->file);
            write_separator(self, axis, i = shown.after_gap);
        }
        self->index[axis] = self->array->layout.lower[axis] + i;
        write_row(self, axis + 1);
    }
    fputc(']', self->file);
}

static void write_heading(FILE *file, const ferry_array *array) {
    static const char *const layouts[] = {"packed",      "padded",   "column-major",
                                          "interleaved", "permuted", "padded for FFT"};
    const ferry_info info = ferry_info_of(array);
    fprintf(file, "%s, shape ", info.text ? "text" : element_name(info.element).text);
    for (int axis = 0; axis < info.rank; axis++) {
        const ferry_shape_axis *own = &array->shape.axes[axis];
        fprintf(file, "[%s%" PRId64, own->offsets ? "up to " : "", own->extent);
        if (own->lower) fprintf(file, " from %" PRId64, own->lower);
        fputc(']', file);
    }
    fprintf(file, ", %" PRId64 " element%s, %s, on %s", info.count, info.count == 1 ? "" : "s",
            layouts[info.layout], ferry_backend_name(info.backend));
    if (info.backend == FERRY_BACKEND_CUDA) fprintf(file, ":%d", info.device);
    fputc('\n', file);
}

static ferry_status print(FILE *file, const ferry_array *array, const ferry_work *work) {
    printer self = {
        .array = array, .work = work, .file = file, .depth = array->layout.rank - array->text};
    for (int axis = 0; axis < self.depth; axis++)
        self.abbreviates = self.abbreviates || array->shape.axes[axis].total > FULL_ENTRIES;
    char *cells = NULL;
    size_t bytes;
    self.cells = open_memstream(&cells, &bytes);
    if (!self.cells) return FAIL_HOST_MEMORY("the text to print");
    ferry_status status = fetch_row(&self, 0);
    const bool is_cut = ferror(self.cells);
    if ((fclose(self.cells) || is_cut || !cells) && !status)
        status = FAIL_HOST_MEMORY("the text to print");
    if (!status) {
        self.next = cells;
        write_heading(file, array);
        write_row(&self, 0);
        if (fputc('\n', file) == EOF || fflush(file))
            status = FAIL(FERRY_ERROR_ARGUMENT, "the file cannot be written: %s", strerror(errno));
    }
    free(cells);
    return status;
}

ferry_status ferry_print(FILE *file, const ferry_array *array, const ferry_options *options) {
    REQUIRE(file);
    ferry_work work;
    TRY(array_enter(&work, array, &options, OPTIONS_ORDER, STREAM_WAIT));
    return work_leave(&work, print(file, array, &work));
}
