/* The public calls, and the array that a transform makes. */
#include "fft/transform.h"

#include <stdlib.h>

/* A real spectrum's note. Its bins alone do not tell an even length from the odd one after it. */
typedef struct real_origin {
    int dimensions;
    bool is_jagged;
    int64_t lengths[]; /* of each real row, or of all */
} real_origin;

static size_t origin_bytes(const side *data, bool is_jagged) {
    const int64_t count = is_jagged ? rows_in(data, last_axis(data)) : 1;
    return sizeof(real_origin) + (size_t)count * sizeof(int64_t);
}

ferry_status transform_note_origin(const transform *job) {
    ferry_array *result = (ferry_array *)job->to.array;
    if (!side_is_real(&job->from)) return ferry_resize_note(result, 0);
    const int last = last_axis(&job->from);
    const bool is_jagged = job->from.shape.axes[last].offsets != NULL;
    size_t bytes = origin_bytes(&job->from, is_jagged);
    TRY(ferry_resize_note(result, bytes));
    real_origin *origin = ferry_note(result, &bytes);
    origin->dimensions = job->dimensions;
    origin->is_jagged = is_jagged;
    if (is_jagged)
        return ferry_read_lengths(origin->lengths, job->from.array, last, 0,
                                  rows_in(&job->from, last));
    origin->lengths[0] = job->from.shape.axes[last].extent;
    return FERRY_OK;
}

/* Gives NULL unless the transform is the inverse of a real one. */
static ferry_status find_origin(const real_origin **found, const transform *job) {
    size_t bytes = 0;
    const real_origin *origin = *found =
        job->flags & FERRY_INVERSE ? ferry_note(job->from.array, &bytes) : NULL;
    if (!origin) return FERRY_OK;
    if (bytes != origin_bytes(&job->from, origin->is_jagged))
        return FAIL(FERRY_ERROR_SHAPE,
                    "the spectrum no longer has the rows of the real data that it came from: "
                    "give ferry_fft_into a real result of the right lengths");
    /* Now, since making the result already writes to options.into. */
    if (origin->is_jagged) TRY(spectrum_check_rows(&job->from, origin->lengths));
    if (origin->dimensions == job->dimensions) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the spectrum is that of real data in %d dimensions, so its inverse cannot have %d",
                origin->dimensions, job->dimensions);
}

static ferry_status run_once(const transform *job, const ferry_options *options,
                             bool *is_captured) {
    ferry_work work;
    TRY(ferry_work_begin_capturable(&work, (const ferry_array *[]){job->from.array, job->to.array},
                                    2, options));
    *is_captured = work.is_captured;
    return ferry_work_end(&work, transform_run(job, &work));
}

static ferry_status run(const transform *job, const ferry_options *options) {
    bool is_captured = false;
    const ferry_status status = run_once(job, options, &is_captured);
    /* Memory is taken before anything is written, and kept plans and pools may hold enough. */
    if (status != FERRY_ERROR_DEVICE_MEMORY || is_captured || ferry_trim(job->from.info.context))
        return status;
    return run_once(job, options, &is_captured);
}

ferry_status ferry_fft_into(ferry_array *result, const ferry_array *input, int dimensions,
                            unsigned flags, const ferry_options *options) {
    transform job;
    TRY(transform_start(&job, input, dimensions, flags));
    TRY(transform_set_result(&job, result));
    return run(&job, options);
}

/* The input's own length rule for an axis, or with `in_bins` that of its spectrum. The caller frees
 * `*lengths`. */
static ferry_status copy_rule(ferry_length_rule *rule, int64_t **lengths, const side *from,
                              int axis, bool in_bins) {
    const int64_t rows = rows_in(from, axis), extent = from->shape.axes[axis].extent;
    *rule = ferry_fixed(in_bins ? bins_of(extent) : extent);
    if (!from->shape.axes[axis].offsets) return FERRY_OK;
    *lengths = malloc((size_t)max64(rows, 1) * sizeof **lengths);
    if (!*lengths) return FAIL_HOST_MEMORY("the lengths of a transform");
    TRY(ferry_read_lengths(*lengths, from->array, axis, 0, rows));
    for (int64_t row = 0; in_bins && row < rows; row++) (*lengths)[row] = bins_of((*lengths)[row]);
    *rule = ferry_lengths(*lengths);
    return FERRY_OK;
}

static ferry_status describe_axes(ferry_host *shape, int64_t **lengths, const side *from,
                                  const real_origin *origin) {
    const int last = last_axis(from);
    for (int axis = 0; axis <= last; axis++) {
        ferry_axis *own = &shape->axes[axis];
        own->lower = from->shape.axes[axis].lower;
        own->indirect = axis < last;
        if (axis == last && origin)
            own->length = origin->is_jagged ? ferry_lengths(&origin->lengths[0])
                                            : ferry_fixed(origin->lengths[0]);
        else
            TRY(copy_rule(&own->length, &lengths[axis], from, axis,
                          axis == last && side_is_real(from)));
    }
    return FERRY_OK;
}

/* Whether every row of `alias` starts where that row of `owner` does. */
static bool rows_coincide(const ferry_shape *alias, const ferry_shape *owner) {
    const int last = owner->rank - 1;
    for (int axis = 0; axis < last; axis++)
        if (owner->axes[axis].extent > 1 && alias->axes[axis].stride * alias->element_size !=
                                                owner->axes[axis].stride * owner->element_size)
            return false;
    return alias->starts_axis == owner->starts_axis;
}

/* Whether each row has `room` adjacent elements to itself, and the rows lie in their own order. An
 * alias over any others could reach past their memory. */
static bool is_row_after_row(const ferry_shape *shape, int64_t room) {
    const ferry_shape_axis last = shape->axes[shape->rank - 1];
    if (last.stride != 1 && last.extent > 1) return false;
    for (int axis = shape->rank - 2; room && axis >= 0; axis--) {
        const ferry_shape_axis own = shape->axes[axis];
        if (own.extent == 1) continue;
        if (own.stride < room) return false;
        room = own.stride * own.extent;
    }
    return true;
}

/* The complex array over real input, or the real one over a spectrum. */
static ferry_status create_alias(ferry_array **result, const ferry_host *shape, const side *from,
                                 ferry_options options) {
    const ferry_shape_axis last = from->shape.axes[last_axis(from)];
    const int64_t room = from->shape.starts_axis < 0 && from->shape.count
                             ? max64(from->info.leading_dimension, last.extent)
                             : 0;
    if (side_is_real(from)) {
        if (from->info.layout != FERRY_FFT)
            return FAIL(FERRY_ERROR_UNSUPPORTED,
                        "a real transform in place needs room for its bins: make the array with "
                        "options.layout = FERRY_FFT, or leave out FERRY_IN_PLACE");
        if (last.offsets || room / 2 != bins_of(last.extent)) options.width = room / 2;
        return ferry_create_alias(result, from->array, shape, &options);
    }
    options.layout = FERRY_FFT;
    options.width = room ? 2 * room - 1 : 0;
    if (!from->shape.count || is_row_after_row(&from->shape, room)) {
        TRY(ferry_create_alias(result, from->array, shape, &options));
        const ferry_shape alias = ferry_shape_of(*result);
        if (!alias.count || rows_coincide(&alias, &from->shape)) return FERRY_OK;
    }
    return FAIL(FERRY_ERROR_UNSUPPORTED,
                "a real inverse in place needs a spectrum that is stored row after row: leave out "
                "FERRY_IN_PLACE");
}

static ferry_status settle_options(const ferry_options **options, const transform *job,
                                   ferry_type result_type) {
    const ferry_array *const *input = &job->from.array;
    if (job->flags & FERRY_IN_PLACE) {
        const bool is_alias = result_type != job->from.info.element.type;
        const ferry_status status =
            ferry_settle_options(options, is_alias ? OPTIONS_WRAP : OPTIONS_ORDER, input, 1);
        return status ? FAIL(status, "with FERRY_IN_PLACE, %s", ferry_last_error()) : FERRY_OK;
    }
    TRY(ferry_settle_options(options, OPTIONS_NEW, input, 1));
    if (!(*options)->type || (*options)->type == result_type) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "a transform keeps its precision, and this one gives %s: leave options.type at 0",
                ferry_type_name(result_type));
}

/* Settles the options too. */
static ferry_status create_result(ferry_array **result, const transform *job,
                                  const ferry_options **given) {
    const side *from = &job->from;
    const real_origin *origin;
    TRY(find_origin(&origin, job));
    const ferry_type type = number_type(origin != NULL, side_is_double(from));
    TRY(settle_options(given, job, type));
    const bool is_in_place = job->flags & FERRY_IN_PLACE;
    if (is_in_place && type == from->info.element.type) {
        *result = ferry_retain(from->array);
        return FERRY_OK;
    }
    ferry_options options = **given;
    /* In place, any other field only repeats how the input was made. */
    if (is_in_place)
        options = (ferry_options){
            .stream = options.stream, .depth = options.depth, .offsets32 = options.offsets32};
    options.context = from->info.context;
    if (!options.depth && from->info.depth == 1) options.depth = 1;
    ferry_host shape = {.element = ferry_element_of(type), .rank = from->shape.rank};
    int64_t *lengths[FERRY_MAX_RANK] = {0};
    ferry_status status = describe_axes(&shape, lengths, from, origin);
    if (!status)
        status = is_in_place ? create_alias(result, &shape, from, options)
                             : ferry_create(result, &shape, &options);
    for (int axis = 0; axis < FERRY_MAX_RANK; axis++) free(lengths[axis]);
    return status;
}

ferry_status ferry_fft(ferry_array **result, const ferry_array *input, int dimensions,
                       unsigned flags, const ferry_options *options) {
    REQUIRE(result);
    *result = NULL;
    transform job;
    TRY(transform_start(&job, input, dimensions, flags));
    ferry_status status = create_result(result, &job, &options);
    if (status == FERRY_ERROR_CAPTURE)
        return FAIL(status, "%s, or capture ferry_fft_into", ferry_last_error());
    if (!status) status = transform_set_result(&job, *result);
    if (!status) status = run(&job, &(ferry_options){.stream = options->stream});
    if (status && *result) {
        ferry_free_on(*result, options->stream);
        *result = NULL;
    }
    return status;
}
