/* Writing and reading packed shapes. After the fixed part of the header, each axis has a record,
 * and a jagged one then has its rows' lengths. */
#include "packed/shape.h"

#include "base/error.h"
#include "describe/element.h"
#include "packed/header.h"
#include "packed/packer.h"
#include "plan/slice.h"

/* These two have only words, so that no padding travels. */
typedef struct shape_header {
    header_prefix prefix;
    int64_t element_size, element_alignment, type, host_type;
    int64_t rank, depth, is_text;
} shape_header;

typedef struct axis_record {
    int64_t lower;
    int64_t length_bytes; /* of each row's length; 0 for a fixed axis */
    int64_t size;         /* the length of a fixed axis, or the sum of a jagged one's lengths */
} axis_record;

/* Strings are rows of bytes that each have a length of their own. */
static bool can_be_text(const array_spec *spec) {
    return spec->element.size == 1 &&
           (spec->rank == 1 || level_is_jagged(&spec->outline->levels[spec->rank - 1]));
}

/* Returns where it ends. With a NULL shape it only counts. */
static int64_t write_at(char *shape, int64_t at, const void *from, int64_t bytes) {
    if (shape && bytes) memcpy(shape + at, from, (size_t)bytes);
    return at + bytes;
}

int64_t ferry_pack_shape(void *shape, const ferry_packer *packer, int64_t first, int64_t count) {
    if (packer_check_rows(packer, first, count)) return 0;
    const array_spec *spec = &packer->spec;
    outline view;
    outline_view(&view, spec->outline, spec->rank, first, count);
    int64_t bytes = sizeof(shape_header);
    for (int axis = 0; axis < spec->rank; axis++) {
        const level *own = &view.levels[axis];
        const axis_record record = {spec->lower[axis], own->width,
                                    level_is_jagged(own) ? own->total : own->longest};
        bytes = write_at(shape, bytes, &record, sizeof record);
        bytes = write_at(shape, bytes, own->lengths, own->rows * own->width);
    }
    const int64_t size = (int64_t)spec->element.size;
    const bool has_whole_strings = spec->rank > 1 || count == ferry_packer_rows(packer);
    const shape_header header = {
        .prefix = header_start(PACKED_ROWS, bytes, view.levels[spec->rank - 1].total * size),
        .element_size = size,
        .element_alignment = (int64_t)spec->element.alignment,
        .type = spec->element.type,
        .host_type = packer->host_type,
        .rank = spec->rank,
        .depth = spec->depth,
        .is_text = spec->text && can_be_text(spec) && has_whole_strings};
    write_at(shape, 0, &header, sizeof header);
    return bytes;
}

static ferry_status refuse(const char *field) {
    return header_refuse(PACKED_ROWS, field);
}

static bool is_within(int64_t value, int64_t low, int64_t high) {
    return value >= low && value <= high;
}

static bool is_type(int64_t value) {
    return is_within(value, 0, INT16_MAX) && ferry_element_of((ferry_type)value).type == value;
}

static ferry_status read_fixed_part(packed_shape *self, const shape_header *header) {
    if (!is_type(header->type) || !is_type(header->host_type)) return refuse("type");
    ferry_element element = {(size_t)header->element_size, (size_t)header->element_alignment,
                             (ferry_type)header->type};
    if (!element.size || !element.alignment || element_complete(&element))
        return refuse("size or alignment of its elements");
    if (!is_within(header->rank, 1, FERRY_MAX_RANK)) return refuse("rank");
    if (!is_within(header->depth, 1, header->rank)) return refuse("depth");
    if (!is_within(header->is_text, 0, 1)) return refuse("flag for text");
    *self = (packed_shape){.spec = {.rank = (int)header->rank,
                                    .element = element,
                                    .depth = (int)header->depth,
                                    .text = header->is_text},
                           .host_type = (ferry_type)header->host_type,
                           .bytes = header->prefix.header_bytes};
    return FERRY_OK;
}

/* Sets the total and the longest of a level's lengths. False if they pass the limit. */
FOLDED bool measure_lengths(level *self, int width) {
    enum { ROWS_AT_ONCE = 4096 }; /* whose sum cannot overflow if each is within the limit */
    for (int64_t first = 0; first < self->rows; first += ROWS_AT_ONCE) {
        const int64_t last = min64(first + ROWS_AT_ONCE, self->rows);
        uint64_t sum = 0, longest = 0;
        for (int64_t row = first; row < last; row++) {
            const uint64_t length = load_unsigned(self->lengths + row * width, width);
            sum += length;
            longest = length > longest ? length : longest;
        }
        if (longest > SIZE_LIMIT || (self->total += (int64_t)sum) > SIZE_LIMIT) return false;
        self->longest = max64(self->longest, (int64_t)longest);
    }
    return true;
}

/* Reads the axis of `rows` rows at `*next`, and moves past it. */
static ferry_status read_axis(level *view, int64_t *lower, int64_t rows, const char **next,
                              const char *end) {
    axis_record record;
    if (end - *next < (int64_t)sizeof record) return refuse("size");
    memcpy(&record, *next, sizeof record);
    *next += sizeof record;
    const int64_t width = record.length_bytes;
    if (!is_within(record.lower, -SIZE_LIMIT, SIZE_LIMIT)) return refuse("lower bound");
    if (!is_within(width, 0, sizeof(int64_t)) || width & (width - 1))
        return refuse("size of a length");
    if (end - *next < rows * width) return refuse("size");
    *lower = record.lower;
    *view = (level){.rows = rows, .width = (int)width, .lengths = (char *)*next};
    *next += rows * width;
    if (!width) {
        view->longest = record.size;
        view->total = size_product(rows, record.size);
        return is_within(record.size, 0, SIZE_LIMIT) && view->total <= SIZE_LIMIT
                   ? FERRY_OK
                   : refuse("length");
    }
    /* The commonest width gets a loop of its own, which is vectorised. */
    const bool is_sound =
        width == 1 ? measure_lengths(view, 1) : measure_lengths(view, view->width);
    return is_sound && view->total == record.size ? FERRY_OK : refuse("length");
}

ferry_status shape_read(packed_shape *self, outline *view, const char *packed, int64_t bytes) {
    shape_header header;
    TRY(header_read(&header.prefix, PACKED_ROWS, packed, bytes));
    if (header.prefix.header_bytes < (int64_t)sizeof header) return refuse("size");
    memcpy(&header, packed, sizeof header);
    TRY(read_fixed_part(self, &header));
    array_spec *spec = &self->spec;
    spec->outline = view;
    const char *next = packed + sizeof header, *end = packed + self->bytes;
    int64_t entries = 1;
    for (int axis = 0; axis < spec->rank; axis++) {
        TRY(read_axis(&view->levels[axis], &spec->lower[axis], entries, &next, end));
        entries = view->levels[axis].total;
    }
    if (next != end) return refuse("size");
    if (level_is_jagged(&view->levels[0])) return refuse("size of a length");
    if (spec->text && !can_be_text(spec)) return refuse("flag for text");
    const int64_t body_bytes = size_product(entries, (int64_t)spec->element.size);
    return body_bytes <= SIZE_LIMIT && body_bytes == header.prefix.body_bytes
               ? FERRY_OK
               : refuse("number of elements");
}
