/* Packed shapes: a header, then the lengths of each jagged axis as its level holds them. */
#include "array/match.h"
#include "base/error.h"
#include "describe/element.h"
#include "packed/packer.h"
#include "plan/slice.h"

#include <inttypes.h>
#include <stdlib.h>

/* All words, so that no padding travels. */
typedef struct shape_header {
    int64_t element_size, element_alignment, type, host_type;
    int64_t rank, depth, text;
    struct {
        int64_t lower, rows, total, longest, width;
    } axes[FERRY_MAX_RANK];
} shape_header;

int64_t ferry_pack_shape(void *shape, const ferry_packer *packer, int64_t first, int64_t count) {
    const array_spec *spec = &packer->spec;
    shape_header header = {.element_size = (int64_t)spec->element.size,
                           .element_alignment = (int64_t)spec->element.alignment,
                           .type = spec->element.type,
                           .host_type = packer->host_type,
                           .rank = spec->rank,
                           .depth = spec->depth,
                           .text = spec->text &&
                                   (spec->rank > 1 || count == ferry_packer_rows(packer))};
    outline view;
    outline_view(&view, spec->outline, spec->rank, first, count);
    int64_t bytes = sizeof header;
    for (int axis = 0; axis < spec->rank; axis++) {
        const level *own = &view.levels[axis];
        header.axes[axis].lower = spec->lower[axis];
        header.axes[axis].rows = own->rows;
        header.axes[axis].total = own->total;
        header.axes[axis].longest = own->longest;
        header.axes[axis].width = own->width;
        const int64_t length_bytes = own->rows * own->width;
        if (shape && length_bytes)
            memcpy((char *)shape + bytes, own->lengths, (size_t)length_bytes);
        bytes += length_bytes;
    }
    if (shape) memcpy(shape, &header, sizeof header);
    return bytes;
}

/* Gives a spec whose outline is `view`, and moves `*next` past the shape. */
static array_spec read_shape(outline *view, ferry_type *host_type, const char **next) {
    shape_header header;
    memcpy(&header, *next, sizeof header);
    *next += sizeof header;
    *host_type = (ferry_type)header.host_type;
    array_spec spec = {.outline = view,
                       .rank = (int)header.rank,
                       .element = {(size_t)header.element_size, (size_t)header.element_alignment,
                                   (ferry_type)header.type},
                       .depth = (int)header.depth,
                       .text = header.text != 0};
    for (int axis = 0; axis < spec.rank; axis++) {
        spec.lower[axis] = header.axes[axis].lower;
        view->levels[axis] = (level){.rows = header.axes[axis].rows,
                                     .total = header.axes[axis].total,
                                     .longest = header.axes[axis].longest,
                                     .width = (int)header.axes[axis].width,
                                     .lengths = (char *)*next};
        *next += header.axes[axis].rows * header.axes[axis].width;
    }
    return spec;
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

ferry_status ferry_packer_match(const ferry_packer *packer, const void *shapes, int count) {
    REQUIRE(packer);
    if (count) REQUIRE(shapes);
    const int64_t own_rows = ferry_packer_rows(packer);
    const char *next = shapes;
    int64_t rows = 0;
    for (int i = 0; i < count; i++) {
        outline view;
        const array_spec part = read_shape(&view, &(ferry_type){FERRY_OPAQUE}, &next);
        TRY(match_specs(&part, &packer->spec));
        if (rows + view.levels[0].total <= own_rows) TRY(match_lengths(packer, &view, rows));
        rows += view.levels[0].total;
    }
    if (rows == own_rows) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE, "the parts have %" PRId64 " rows, but the whole has %" PRId64,
                rows, own_rows);
}

/* The first shape says what kind of array it is. */
static ferry_status join_shapes(array_spec *whole, ferry_type *host_type, outline *views,
                                const char *shapes, int count, const workers *pool) {
    outline *joined = whole->outline;
    *whole = read_shape(&views[0], host_type, &shapes);
    whole->outline = joined;
    for (int i = 1; i < count; i++) {
        const array_spec part = read_shape(&views[i], &(ferry_type){FERRY_OPAQUE}, &shapes);
        TRY(match_specs(&part, whole));
        whole->text &= part.text && part.rank > 1;
    }
    return outline_join(joined, views, count, whole->rank, pool);
}

static ferry_status create(ferry_packer **packer, ferry_array **array, const ferry_work *work,
                           array_spec *spec, const void *shapes, int count,
                           const ferry_options *options) {
    outline *views = malloc((size_t)count * sizeof *views);
    if (!views) return FAIL_HOST_MEMORY("the rows' lengths");
    ferry_type host_type;
    const ferry_status status =
        join_shapes(spec, &host_type, views, shapes, count, work->context->workers);
    free(views);
    TRY(status);
    TRY(array_new(array, work, spec, options));
    (*array)->host_type = host_type;
    TRY(array_initialise(*array, work, false));
    TRY(packer_for_array(packer, *array, spec->element, options));
    (*packer)->can_unpack = true;
    return FERRY_OK;
}

ferry_status ferry_packer_of_shapes(ferry_packer **packer, ferry_array **array, const void *shapes,
                                    int count, const ferry_options *options) {
    REQUIRE(packer);
    REQUIRE(array);
    *packer = NULL;
    *array = NULL;
    if (!shapes || count < 1)
        return FAIL(FERRY_ERROR_ARGUMENT, "an array needs one shape at least");
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_NEW));
    array_spec spec = {0};
    ferry_status status = outline_create(&spec.outline);
    if (!status) status = create(packer, array, &work, &spec, shapes, count, options);
    outline_release(spec.outline);
    return work_leave(&work, array_keep(array, status));
}
