/* Packed shapes as the parts of a whole: making an array of them, or comparing them with one. */
#include "base/error.h"
#include "describe/element.h"
#include "packed/packer.h"
#include "packed/shape.h"
#include "plan/slice.h"

#include <inttypes.h>
#include <stdlib.h>

/* Where the next of several shapes starts, and what those before it hold together. */
typedef struct part_reader {
    const char *next;
    int64_t bytes_left;
    int64_t totals[FERRY_MAX_RANK];
} part_reader;

static ferry_status reader_start(part_reader *self, const void *shapes, int64_t bytes) {
    *self = (part_reader){.next = shapes, .bytes_left = bytes};
    if (bytes) REQUIRE(shapes);
    return FERRY_OK;
}

static ferry_status read_part(part_reader *self, packed_shape *part, outline *view) {
    TRY(shape_read(part, view, self->next, self->bytes_left));
    self->next += part->bytes;
    self->bytes_left -= part->bytes;
    for (int axis = 0; axis < part->spec.rank; axis++)
        if ((self->totals[axis] += view->levels[axis].total) > SIZE_LIMIT)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "the parts together overflow the limit of 2^48 entries");
    return FERRY_OK;
}

/* Parts may number their own rows as they like. */
static ferry_status match_specs(const array_spec *part, const array_spec *whole) {
    if (part->rank != whole->rank)
        return FAIL(FERRY_ERROR_SHAPE, "a part has %d axes, but the whole has %d", part->rank,
                    whole->rank);
    if (!element_equals(part->element, whole->element))
        return FAIL(FERRY_ERROR_TYPE, "a part holds %s, but the whole holds %s",
                    element_name(part->element).text, element_name(whole->element).text);
    for (int axis = 1; axis < part->rank; axis++)
        if (part->lower[axis] != whole->lower[axis])
            return FAIL(FERRY_ERROR_SHAPE,
                        "axis %d starts at %" PRId64 " in a part, but at %" PRId64 " in the whole",
                        axis, part->lower[axis], whole->lower[axis]);
    return FERRY_OK;
}

static ferry_status match_lengths(const ferry_packer *self, const outline *view, int64_t first) {
    const array_spec *own = &self->spec;
    const outline_difference difference =
        outline_compare(view, own->outline, first, own->rank, self->context->workers);
    if (difference.axis < 0) return FERRY_OK;
    int64_t lower[FERRY_MAX_RANK];
    memcpy(lower, own->lower, sizeof lower);
    if (!self->array) plan_first_subscripts(&self->data, lower);
    const int64_t row =
        outline_first_element(own->outline, difference.axis, first) + difference.row;
    return FAIL(FERRY_ERROR_SHAPE,
                "%s has length %" PRId64 " in the whole, but %" PRId64 " in its part",
                outline_name(own->outline, difference.axis, row, lower).text,
                difference.whole_length, difference.part_length);
}

ferry_status ferry_packer_match(const ferry_packer *packer, const void *shapes, int64_t bytes) {
    REQUIRE(packer);
    part_reader reader;
    TRY(reader_start(&reader, shapes, bytes));
    const int64_t own_rows = ferry_packer_rows(packer);
    while (reader.bytes_left) {
        const int64_t first = reader.totals[0];
        packed_shape part;
        outline view;
        TRY(read_part(&reader, &part, &view));
        TRY(match_specs(&part.spec, &packer->spec));
        if (reader.totals[0] <= own_rows) TRY(match_lengths(packer, &view, first));
    }
    if (reader.totals[0] == own_rows) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE, "the parts have %" PRId64 " rows, but the whole has %" PRId64,
                reader.totals[0], own_rows);
}

/* Reads all the shapes, of which the first says what kind of array it is. The caller frees
 * `*views`. */
static ferry_status read_parts(packed_shape *whole, outline **views, int *count,
                               part_reader *reader) {
    for (int room = 0; !*count || reader->bytes_left; ++*count) {
        if (*count == room) {
            room = 2 * room + 1;
            outline *larger = realloc(*views, (size_t)room * sizeof *larger);
            if (!larger) return FAIL_HOST_MEMORY("the rows' lengths");
            *views = larger;
        }
        packed_shape part;
        TRY(read_part(reader, &part, &(*views)[*count]));
        if (!*count) *whole = part;
        TRY(match_specs(&part.spec, &whole->spec));
        whole->spec.text &= !*count || (part.spec.text && part.spec.rank > 1);
    }
    return FERRY_OK;
}

static ferry_status join_parts(packed_shape *whole, outline *joined, const void *shapes,
                               int64_t bytes, const workers *pool) {
    part_reader reader;
    TRY(reader_start(&reader, shapes, bytes));
    outline *views = NULL;
    int count = 0;
    ferry_status status = read_parts(whole, &views, &count, &reader);
    if (!status) status = outline_join(joined, views, count, whole->spec.rank, pool);
    whole->spec.outline = joined;
    free(views);
    return status;
}

static ferry_status create(ferry_packer **packer, ferry_array **array, const ferry_work *work,
                           const packed_shape *whole, const ferry_options *options) {
    TRY(array_new(array, work, &whole->spec, options));
    (*array)->host_type = whole->host_type;
    TRY(array_initialise_now(*array, work));
    TRY(packer_for_array(packer, *array, whole->spec.element, options));
    (*packer)->can_unpack = true;
    return FERRY_OK;
}

ferry_status ferry_packer_of_shapes(ferry_packer **packer, ferry_array **array, const void *shapes,
                                    int64_t bytes, const ferry_options *options) {
    REQUIRE(packer);
    *packer = NULL;
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_NEW));
    outline *joined;
    packed_shape whole;
    ferry_status status = outline_create(&joined);
    if (!status) status = join_parts(&whole, joined, shapes, bytes, work.context->workers);
    if (!status) status = create(packer, array, &work, &whole, options);
    outline_release(joined);
    return work_leave(&work, array_keep(array, status));
}
