/* Row reductions on CUDA by spans. A warp takes a span. It brings the elements into shared memory a
 * chunk at a time, while each of its lanes looks after one of a window of 32 rows. */
#include "compute/kernels.h"
#include "compute/reduce.cuh"

#include <cuda_pipeline_primitives.h>

namespace {

/* Turing has room for no more than four. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ == 750
constexpr int RESIDENT_BLOCKS = 4;
#else
constexpr int RESIDENT_BLOCKS = REDUCE_RESIDENT_BLOCKS;
#endif

/* Reduces values `first` to `end` - 1 for each lane. The whole warp calls it. */
template <reduce_method Method>
__device__ __forceinline__ number reduce_runs(reduce_source source, const char *values, int size,
                                              int first, int end) {
    const bool is_long = end - first > REDUCE_SHORT_RUN;
    number own = reduce_run(Method, source, values + first * size, is_long ? 0 : end - first, size);
    for (unsigned waiting = __ballot_sync(ALL_LANES, is_long); waiting; waiting &= waiting - 1) {
        const int owner = __ffs(static_cast<int>(waiting)) - 1;
        const int start = from_lane(first, owner) + own_lane();
        const int count = (from_lane(end, owner) - start + WARP_LANES - 1) >> FERRY_WARP_SHIFT_;
        const number shared = reduce_across_lanes<Method>(
            reduce_run(Method, source, values + start * size, count, WARP_LANES * size),
            WARP_LANES);
        if (own_lane() == owner) own = shared;
    }
    return own;
}

/* Copies the elements of any layout into a chunk: a visitor for sweep_span. */
struct gatherer {
    const ferry_shape &shape;
    char *chunk;
    int64_t first;
    row_tracker tracker;

    __device__ void expect(int64_t, int) const {}

    __device__ void enter(int64_t row) {
        tracker.enter(shape, row);
    }

    __device__ void visit(const entry &at) const {
        const int size = static_cast<int>(shape.element_size);
        const char *from = static_cast<char *>(shape.values) + tracker.position(shape, at) * size;
        if (at.exists)
            store_unsigned(chunk + (at.ordinal - first) * size, size, load_unsigned(from, size));
    }
};

/* `from` is aligned to a vector. */
__device__ __forceinline__ void copy_chunk(char *chunk, const char *from, int bytes) {
    constexpr int VECTOR = sizeof(uint4);
    const int own = own_lane() * VECTOR;
    if (bytes == REDUCE_CHUNK_BYTES) {
#pragma unroll
        for (int at = 0; at < REDUCE_CHUNK_BYTES; at += WARP_LANES * VECTOR)
            __pipeline_memcpy_async(chunk + own + at, from + own + at, VECTOR);
    } else {
#pragma unroll 1
        for (int at = own; at + VECTOR <= bytes; at += WARP_LANES * VECTOR)
            __pipeline_memcpy_async(chunk + at, from + at, VECTOR);
        const int rest = (bytes & -VECTOR) + own_lane();
        if (rest < bytes) chunk[rest] = from[rest];
    }
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

template <ferry_type Type>
__device__ __forceinline__ void load_chunk(char *chunk, const ferry_shape &shape, int64_t first,
                                           int count) {
    __syncwarp();
    if constexpr (Type == ANY_ARRAY) {
        gatherer visitor = {shape, chunk, first, {}};
        sweep_span(*last_axis(&shape), last_axis_rows(&shape), first, count, 0, visitor);
    } else {
        const int size = number_bytes(Type);
        copy_chunk(chunk, static_cast<const char *>(shape.values) + first * size, count * size);
    }
    __syncwarp();
}

__device__ __forceinline__ path_point find_point(const ferry_shape_axis &axis, int64_t step,
                                                 int64_t low, int64_t high) {
    const int64_t row = search_rows<1>(axis, step, low, high + 1);
    return {row, step - row};
}

template <reduce_method Method, ferry_type Type>
__global__ void __launch_bounds__(BLOCK_THREADS, Type == ANY_ARRAY ? 3 : RESIDENT_BLOCKS)
    reduce_spans(IN_PLACE reduce_job job, int64_t spans) {
    __shared__ uint4 chunks[SWEEP_WARPS][REDUCE_CHUNK_BYTES / sizeof(uint4)];
    char *chunk = reinterpret_cast<char *>(chunks[warp_in_block()]);
    const int64_t span = own_warp(), rows = last_axis_rows(&job.shape);
    if (span >= spans) return;
    const ferry_shape_axis axis = *last_axis(&job.shape);
    const path_point from = find_point(axis, span_start(&job, span), 0, rows);
    const path_point to = find_point(axis, span_start(&job, span + 1), from.row,
                                     min64(from.row + job.span_steps, rows));

    /* From here on, elements count from an aligned `base`, and rows from the span's first. */
    const reduce_source source = {Type == ANY_ARRAY ? job.source.type : Type, job.source.flip};
    const int size = number_bytes(source.type), room = REDUCE_CHUNK_BYTES / size;
    const int64_t base = from.ordinal & -WARP_LANES;
    const int count = static_cast<int>(to.ordinal - base);
    const int last_row = static_cast<int>(to.row - from.row);
    const auto end_of = [&](int row) {
        return row < last_row ? ferry_axis_offset(axis, from.row + row + 1) : to.ordinal;
    };
    int64_t next_end = end_of(own_lane());
    int done = static_cast<int>(from.ordinal - base), loaded = -room;
    for (int row = own_lane(); row - own_lane() <= last_row; row += WARP_LANES) {
        const int end = static_cast<int>(next_end - base), before = from_lane(end, own_lane() - 1);
        const int first = own_lane() ? before : done;
        next_end = end_of(row + WARP_LANES);
        done = from_lane(end, WARP_LANES - 1);
        number partial = reduce_identity(Method);
        for (;;) {
            const number more = reduce_runs<Method>(source, chunk, size, max(first - loaded, 0),
                                                    min(end - loaded, room));
            partial = reduce_combine(Method, partial, more);
            if (done <= loaded + room) break;
            loaded += room;
            load_chunk<Type>(chunk, job.shape, base + loaded, min(room, count - loaded));
        }
        if (row <= last_row)
            reduce_deliver(&job, Method, source.type, span, from.row, to.row, from.row + row,
                           partial);
    }
}

/* A thread a span. */
template <reduce_method Method>
__global__ void reduce_seams(IN_PLACE reduce_job job, int64_t spans) {
    const int64_t span = grid_thread(), first = span < spans ? seam_first_span(&job, span) : span;
    const number tails =
        reduce_runs<Method>(partials_source(Method), reinterpret_cast<const char *>(job.tails),
                            sizeof(number), static_cast<int>(first), static_cast<int>(span));
    if (span < spans) seam_finish(&job, Method, span, tails);
}

template <reduce_method Method> auto choose_spans_kernel(const reduce_job &job) {
#define SPANS_OF_TYPE(type)                                                                        \
    case type: return reduce_spans<Method, type>;
    switch (kernel_type(job)) {
        ARITHMETIC_TYPES(SPANS_OF_TYPE)
        SIGNED_TYPES(SPANS_OF_TYPE)
    default: return reduce_spans<Method, ANY_ARRAY>;
    }
}

} // namespace

int reduce_spans_on_cuda(const void *argument, int64_t count, cudaStream_t stream) {
    const reduce_job &job = *static_cast<const reduce_job *>(argument);
#define SPANS_KERNEL(method) choose_spans_kernel<method>(job),
    void (*const kernels[])(reduce_job, int64_t) = {REDUCE_METHODS(SPANS_KERNEL)};
    return launch(kernels[job.method], divide_up(count, SWEEP_WARPS), &job, count, stream);
}

int reduce_seams_on_cuda(const void *argument, int64_t count, cudaStream_t stream) {
    const reduce_job &job = *static_cast<const reduce_job *>(argument);
#define SEAMS_KERNEL(method) reduce_seams<method>,
    void (*const kernels[])(reduce_job, int64_t) = {REDUCE_METHODS(SEAMS_KERNEL)};
    return launch(kernels[job.method], divide_up(count, BLOCK_THREADS), &job, count, stream);
}
