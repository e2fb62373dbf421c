/* The library's half of the launches of <ferry/kernel.h>. */
#include "array/array.h"
#include "base/error.h"
#include "compute/order.h"
#include "compute/row_iterator.h"
#include "tuning/compute.h"

#include <ferry/kernel.h>
#include <inttypes.h>

typedef struct launch {
    ferry_code_ code;
    const void *call;
    const ferry_shape *shape;
    void *const *table; /* the pointers to the rows of the last subscript; or NULL */
} launch;

static void run_share(void *user, int64_t first, int64_t last) {
    const launch *self = user;
    const int depth = self->code.depth;
    for (row_iterator at = iterator_start(self->shape, depth, first, last); at.count;
         iterator_next(&at)) {
        int64_t subscripts[FERRY_MAX_RANK];
        for (int axis = 0; axis < depth; axis++)
            subscripts[axis] = at.index[axis] + self->shape->axes[axis].lower;
        self->code.on_host(self->call, subscripts, at.count);
    }
}

/* How long a strip along an axis can be. Along the innermost one, at least a warp of threads must
 * share the row, so that their accesses coalesce. */
static int64_t longest_strip(const ferry_shape *shape, int axis, int innermost) {
    return clamp64(shape->axes[axis].extent / (axis == innermost ? FERRY_WARP_LANES_ : 1), 1,
                   STRIP_MOST_ENTRIES);
}

/* Returns -1 if a sweep is better, as it is for jagged rows whose entries are adjacent. */
static int choose_strip_axis(const ferry_shape *shape, const int *order, int depth) {
    const int innermost = order[depth - 1];
    int along = order[0];
    for (int place = 0; place < depth; place++) {
        const int axis = order[place];
        if (shape->axes[axis].offsets) return innermost == depth - 1 ? -1 : depth - 1;
        if (longest_strip(shape, axis, innermost) > longest_strip(shape, along, innermost))
            along = axis;
    }
    return along;
}

static ferry_strips_ plan_strips(const ferry_shape *shape, int depth) {
    const int64_t most_threads = (int64_t)1 << 38;
    int order[FERRY_MAX_RANK];
    if (!order_by_storage(order, shape, depth)) return (ferry_strips_){0};
    const int along = choose_strip_axis(shape, order, depth);
    const int64_t slots = order_as_box(shape, order, depth).count;
    if (along < 0 ||
        slots > min64(shape->axes[depth - 1].total * STRIP_MOST_SLOTS_AN_ENTRY, most_threads))
        return (ferry_strips_){0};

    const int64_t extent = shape->axes[along].extent;
    const int64_t longest = longest_strip(shape, along, order[depth - 1]);
    const int64_t step = divide_up(extent, clamp64(slots / STRIP_WANTED_THREADS, 1, longest));
    ferry_strips_ strips = {.threads = slots / extent * step};
    strips.steps[along] = step;
    for (int place = 0; place < depth; place++) {
        strips.places[order[place]] = place;
        strips.extents[place] = order[place] == along ? step : shape->axes[order[place]].extent;
    }
    return strips;
}

static ferry_sweep_ plan_sweep(const launch *self) {
    const ferry_shape *shape = self->shape;
    const int depth = self->code.depth;
    ferry_sweep_ sweep = {.table = self->table, .strips = plan_strips(shape, depth)};
    memcpy(sweep.axes, shape->axes, sizeof sweep.axes);
    if (depth == shape->rank && (shape->packed || sweep.strips.threads) &&
        shape->element_size <= SWEEP_PREFETCHED_ELEMENT_BYTES) {
        sweep.values = shape->values;
        sweep.element_size = (int)shape->element_size;
    }
    sweep.pace = order_pace(shape->axes[depth - 1].total, sweep.element_size);
    return sweep;
}

static int launch_on_cuda(const void *job, int64_t count, queue *stream) {
    (void)count;
    const launch *self = job;
    const ferry_sweep_ sweep = plan_sweep(self);
    return self->code.on_cuda(self->call, &sweep, stream);
}

/* A launch that outlives the caller's frame. CUDA makes such a copy itself. */
typedef struct copied_launch {
    ferry_code_ code;
    ferry_shape shape;
    _Alignas(16) char call[2048];
} copied_launch;

static void run_copied_share(const void *job, int64_t first, int64_t last) {
    const copied_launch *copy = job;
    run_share(&(launch){copy->code, copy->call, &copy->shape, NULL}, first, last);
}

/* For a backend that has graphs, and runs kernels' host code. */
static ferry_status capture_on_host(const ferry_work *work, const launch *self, int64_t count) {
    static const kernel copied_kernel = {sizeof(copied_launch), 1, run_copied_share, NULL};
    copied_launch copy = {self->code, *self->shape, {0}};
    if (self->code.call_bytes > sizeof copy.call)
        return FAIL(FERRY_ERROR_CAPTURE, "the kernel's arguments are too large to be captured");
    memcpy(copy.call, self->call, self->code.call_bytes);
    return work_launch(work, &copied_kernel, &copy, count, work->stream);
}

static ferry_status run(const ferry_work *work, launch self) {
    const int64_t count = self.shape->axes[self.code.depth - 1].total;
    if (work->backend == FERRY_BACKEND_CUDA && !self.code.on_cuda)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "the data is on a GPU, but this file was not compiled by nvcc, so the kernel "
                    "has no GPU code: compile it with nvcc -x cu, or set FERRY_BACKEND=cpu");
    if (!count) return FERRY_OK;
    static const kernel users_kernel = {.job_bytes = sizeof(launch), .on_cuda = launch_on_cuda};
    if (work->backend == FERRY_BACKEND_CUDA)
        return work_launch(work, &users_kernel, &self, count, work->stream);
    if (work->is_captured) return capture_on_host(work, &self, count);
    if (!work->waits) TRY(work_wait(work, work->stream));
    ferry_parallel_for_(work->context, count, divide_up(count, LAUNCH_HOST_SHARES), run_share,
                        &self);
    return FERRY_OK;
}

static ferry_status check_call(ferry_code_ code, int64_t failures) {
    if (ferry_pointer_failures_() != failures) return ferry_last_status();
    if (code.version == FERRY_SWEEP_VERSION_) return FERRY_OK;
    return FAIL(FERRY_ERROR_UNSUPPORTED,
                "the kernel was compiled with the headers of another release of Ferry (sweep "
                "version %d, not %d): compile it again",
                code.version, FERRY_SWEEP_VERSION_);
}

ferry_status ferry_for_each_(const ferry_array *array, ferry_code_ code, const void *call,
                             int64_t failures, const ferry_options *options) {
    TRY(check_call(code, failures));
    TRY(array_check(array));
    if (code.depth > array->shape.rank)
        return FAIL(FERRY_ERROR_SHAPE, "the kernel has %d subscripts, but the array has %d axes",
                    code.depth, array->shape.rank);
    launch self = {code, call, &array->shape, NULL};
    if (code.depth > 1 && code.depth <= array->layout.depth)
        self.table = (void *)(array->index + array->layout.tables_at[code.depth - 2]);
    ferry_work work;
    TRY(ferry_work_begin_capturable(&work, &array, 1, options));
    return ferry_work_end(&work, run(&work, self));
}

ferry_status ferry_for_count_(int64_t count, ferry_code_ code, const void *call, int64_t failures,
                              const ferry_options *options) {
    TRY(check_call(code, failures));
    if (code.depth != 1)
        return FAIL(FERRY_ERROR_SHAPE,
                    "the kernel has %d subscripts, but ferry_for_count gives it one", code.depth);
    if (count < 0 || count > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the count is %" PRId64 "; it must be 0 to 2^48", count);
    const ferry_shape items = order_as_row(NULL, 0, count);
    ferry_work work;
    TRY(ferry_work_begin_capturable(&work, NULL, 0, options));
    return ferry_work_end(&work, run(&work, (launch){code, call, &items, NULL}));
}
