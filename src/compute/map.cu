/* The element-by-element operations on CUDA. */
#include "compute/kernels.h"
#include "compute/map_rule.h"
#include "compute/rows.cuh"
#include "tuning/compute.h"

namespace {

/* Adjacent, aligned elements: a thread loads all its vectors before it stores any. */
constexpr int BLOCK_VECTORS = MAP_THREAD_VECTORS * BLOCK_THREADS;

template <ferry_type Type> struct native;
template <> struct native<FERRY_UINT8> { using type = uint8_t; };
template <> struct native<FERRY_UINT16> { using type = uint16_t; };
template <> struct native<FERRY_UINT32> { using type = uint32_t; };
template <> struct native<FERRY_UINT64> { using type = uint64_t; };
template <> struct native<FERRY_FLOAT32> { using type = float; };
template <> struct native<FERRY_FLOAT64> { using type = double; };

template <ferry_type Type> constexpr int BYTES_OF = sizeof(typename native<Type>::type);

template <ferry_type Type> union vector {
    uint4 whole;
    typename native<Type>::type elements[sizeof(uint4) / BYTES_OF<Type>];
};

template <ferry_type Type, map_operation Operation>
__device__ __forceinline__ void map_vectors(const map_job &job, int64_t count) {
    constexpr int ELEMENTS = sizeof(uint4) / BYTES_OF<Type>;
    const int64_t vectors = count / ELEMENTS;
    const int64_t first = static_cast<int64_t>(blockIdx.x) * BLOCK_VECTORS + threadIdx.x;
    vector<Type> a[MAP_THREAD_VECTORS] = {}, b[MAP_THREAD_VECTORS] = {};
#pragma unroll
    for (int turn = 0; turn < MAP_THREAD_VECTORS; turn++) {
        const int64_t at = first + turn * BLOCK_THREADS;
        if (at >= vectors) break;
        if (map_reads_a(Operation)) a[turn].whole = static_cast<const uint4 *>(job.a.values)[at];
        if (map_reads_b(Operation)) b[turn].whole = static_cast<const uint4 *>(job.b.values)[at];
    }
#pragma unroll
    for (int turn = 0; turn < MAP_THREAD_VECTORS; turn++) {
        const int64_t at = first + turn * BLOCK_THREADS;
        if (at >= vectors) break;
        vector<Type> result;
#pragma unroll
        for (int i = 0; i < ELEMENTS; i++)
            map_element(&job.operands, Operation, Type, &result.elements[i], &a[turn].elements[i],
                        &b[turn].elements[i], at * ELEMENTS + i);
        static_cast<uint4 *>(job.result.values)[at] = result.whole;
    }
    const int64_t rest = vectors * ELEMENTS + threadIdx.x;
    if (blockIdx.x == 0 && rest < count) map_at(&job.operands, Operation, Type, rest, rest, rest);
}

template <ferry_type Type> __global__ void map_flat(IN_PLACE map_job job, int64_t count) {
#define MAP_OPERATION(operation)                                                                   \
    case operation: return map_vectors<Type, operation>(job, count);
    switch (job.operation) { MAP_OPERATIONS(MAP_OPERATION) }
}

/* Packed rows and one value a row, which the lane that entered the row holds. */
template <ferry_type Type, map_operation Operation> struct row_mapper {
    using element = typename native<Type>::type;

    const map_job &job;
    element value = 0;

    __device__ void expect(int64_t from, int n) const {
        prefetch(job.a.values, from, n, sizeof(element));
    }

    __device__ void enter(int64_t row) {
        const element *values = static_cast<const element *>(job.b.values);
        value = values[row];
        if (row + WARP_LANES < job.b.count) prefetch(values + row + WARP_LANES);
    }

    __device__ void visit(const entry &at) const {
        const element b = from_lane(value, at.holder);
        if (at.exists)
            map_element(&job.operands, Operation, Type,
                        static_cast<element *>(job.result.values) + at.ordinal,
                        static_cast<const element *>(job.a.values) + at.ordinal, &b, 0);
    }
};

/* Any layouts. */
template <ferry_type Type> struct general_mapper {
    const map_job &job;
    row_tracker result = {}, a = {}, b = {};

    __device__ void expect(int64_t, int) const {}

    __device__ void enter(int64_t row) {
        result.enter(job.result, row);
        a.enter(job.a, row);
        b.enter(job.b, row);
    }

    __device__ void visit(const entry &at) const {
        const int64_t to = result.position(job.result, at), left = a.position(job.a, at);
        const int64_t right = b.position(job.b, at);
        if (at.exists) map_at(&job.operands, job.operation, Type, to, left, right);
    }
};

template <class Mapper> __global__ void map_rows(IN_PLACE map_job job, int64_t) {
    Mapper visitor = {job};
    sweep(*last_axis(&job.result), last_axis_rows(&job.result), job.pace, visitor);
}

template <ferry_type Type> auto choose_row_kernel(const map_job &job) {
    if (!job.b_is_one_a_row || !job.result.packed || !job.a.packed)
        return map_rows<general_mapper<Type>>;
    if (job.operation == MAP_ADD) return map_rows<row_mapper<Type, MAP_ADD>>;
    if (job.operation == MAP_SUBTRACT) return map_rows<row_mapper<Type, MAP_SUBTRACT>>;
    return map_rows<row_mapper<Type, MAP_MULTIPLY>>;
}

template <ferry_type Type> int launch_map(const map_job &job, int64_t count, cudaStream_t stream) {
    if (!is_flat(job.result) || !is_flat(job.a) || !is_flat(job.b))
        return launch(choose_row_kernel<Type>(job), sweep_blocks(count, job.pace), &job, count,
                      stream);
    return launch(map_flat<Type>, divide_up(count * BYTES_OF<Type>, BLOCK_VECTORS * sizeof(uint4)),
                  &job, count, stream);
}

} // namespace

int map_on_cuda(const void *argument, int64_t count, cudaStream_t stream) {
    const map_job &job = *static_cast<const map_job *>(argument);
#define MAP_TYPE(type)                                                                             \
    case type: return launch_map<type>(job, count, stream);
    switch (job.type) {
        ARITHMETIC_TYPES(MAP_TYPE)
    default: return cudaErrorInvalidValue;
    }
}
