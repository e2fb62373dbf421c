/* The core's kernels on CUDA: how the rules of backend/rules are spread over threads. */
#include "backend/cuda/launch.cuh"
#include "backend/cuda/launchers.h"
#include "backend/rules/copies.h"
#include "backend/rules/cross.h"
#include "backend/rules/rearrange.h"
#include "backend/rules/scan.h"
#include "backend/rules/spans.h"
#include "backend/rules/table.h"
#include "backend/rules/watch.h"
#include "base/simd/narrow.h"
#include "tuning/core.h"

#include <cub/block/block_scan.cuh>
#include <ferry/detail/sweep.cuh>

namespace {

__global__ void fill(IN_PLACE fill_job job, int64_t count) {
    for (int64_t item = grid_thread(); item < count; item += grid_threads()) fill_item(&job, item);
}

__global__ void copies(IN_PLACE copies_job job, int64_t count) {
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        copies_item(&job, item);
}

/* A block a record. Each thread sums a run of rows, so that one scan serves the whole record, and
 * the sums pass through shared memory, so that neighbouring threads store neighbouring offsets. */
__global__ void scan(IN_PLACE scan_job job, int64_t) {
    constexpr int RUN_ROWS = RECORD_BYTES / BLOCK_THREADS;
    using block_scan = cub::BlockScan<int64_t, BLOCK_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ block_scan::TempStorage storage;
    __shared__ int64_t sums[BLOCK_THREADS][RUN_ROWS + 1]; /* one more spreads them over the banks */
    const scan_record record = scan_open(&job, blockIdx.x);
    int64_t run[RUN_ROWS];
#pragma unroll
    for (int i = 0; i < RUN_ROWS; i++) {
        const int row = static_cast<int>(threadIdx.x) * RUN_ROWS + i;
        run[i] = row < record.rows ? scan_length(&job, &record, row) : 0;
    }
    block_scan(storage).InclusiveSum(run, run);
#pragma unroll
    for (int i = 0; i < RUN_ROWS; i++) sums[threadIdx.x][i] = record.first_offset + run[i];
    __syncthreads();
    if (record.first_row == 0 && threadIdx.x == 0) scan_store(&job, 0, 0);
    for (int row = static_cast<int>(threadIdx.x); row < record.rows; row += BLOCK_THREADS)
        scan_store(&job, record.first_row + row + 1, sums[row / RUN_ROWS][row % RUN_ROWS]);
}

__global__ void table(IN_PLACE table_job job, int64_t count) {
    for (int64_t entry = grid_thread(); entry < count; entry += grid_threads())
        job.entries[entry] = table_entry(&job, table_offsets(&job), entry);
}

/* What every thread would otherwise work out for itself. */
struct rearrange_plan {
    rearrange_job job;
    row_list rows;
    int share; /* units a thread */
    int shift; /* FERRY_WARP_SHIFT_ if a warp's lanes take units in turn; 0 if each takes neighbours
                */
};

/* Taking units in turn coalesces a warp's accesses, but in short rows a lane would look up a row
 * for every unit. More than 8 neighbouring bytes would spread each access over too many sectors. */
rearrange_plan plan_rearranging(const rearrange_job &job, int64_t count) {
    const row_list rows = rearranged_rows(&job);
    const int neighbours = job.unit_bytes == 1 ? 8 : VECTOR_BYTES / job.unit_bytes;
    if (job.units_per_element > 1 || rows.axis.total < rows.count * FERRY_WARP_LANES_ * neighbours)
        return {job, rows, neighbours, 0};
    const int64_t share =
        clamp64(count / REARRANGE_THREADS, 1, REARRANGE_SHARE_BYTES / job.unit_bytes);
    return {job, rows, static_cast<int>(share), FERRY_WARP_SHIFT_};
}

/* The bus waits for this kernel, and most of its time is trips to memory that depend on each other.
 * So a warp searches for its first row together, 32 probes a trip, and its lanes walk on. */
__global__ void rearrange(IN_PLACE rearrange_plan plan, int64_t count) {
    const rearrange_job &job = plan.job;
    if (gate_is_shut(job.gate)) return;
    const int share = plan.share, lane = ferry::detail::own_lane();
    for (int64_t start = (grid_thread() - lane) * share; start < count;
         start += grid_threads() * share) {
        int64_t row = 0;
        if (plan.rows.axis.offsets)
            row = ferry::detail::search_rows(
                plan.rows.axis, ordinal_of(&job, job.first_unit + start), 0, plan.rows.count);
        const int64_t first = start + (plan.shift ? lane : lane * share);
        const int64_t last = start + (plan.shift ? FERRY_WARP_LANES_ : lane + 1) * share;
        rearrange_items(&job, plan.rows, first, min64(last, count), plan.shift, row);
    }
}

__global__ void watch(IN_PLACE watch_job job, int64_t count) {
    for (int64_t item = grid_thread(); item < count; item += grid_threads()) watch_item(&job, item);
}

/* Bytes `from` to `to` of a word, which is whole and aligned on at least the host's side. */
__device__ __forceinline__ uint32_t read_word(const char *word, int from, int to) {
    if (to - from == 4 && reinterpret_cast<uintptr_t>(word) % 4 == 0)
        return *reinterpret_cast<const uint32_t *>(word);
    uint32_t value = 0;
    for (int at = from; at < to; at++)
        value |= static_cast<uint32_t>(static_cast<unsigned char>(word[at])) << 8 * at;
    return value;
}

__device__ __forceinline__ void write_word(char *word, int from, int to, uint32_t value) {
    if (to - from == 4 && reinterpret_cast<uintptr_t>(word) % 4 == 0)
        *reinterpret_cast<uint32_t *>(word) = value;
    else
        for (int at = from; at < to; at++) word[at] = static_cast<char>(value >> 8 * at);
}

/* Lanes take the words of the host's cache lines in turn, so that each line is one packet on the
 * bus. A lane reads several before it writes any, so that its trips overlap. */
__global__ void spans(IN_PLACE spans_job job, int64_t count) {
    constexpr int TURNS = 4;
    if (gate_is_shut(job.gate)) return;
    const int shift = __ffs(job.lanes) - 1, step = 4 * job.lanes;
    const int lane = static_cast<int>(threadIdx.x) & (job.lanes - 1);
    for (int64_t item = grid_thread() >> shift; item < count; item += grid_threads() >> shift) {
        const linked_span own = job.spans[item];
        char *const host = span_host(&job, own);
        char *const to = job.to_host ? host : own.device;
        const char *const from = job.to_host ? own.device : host;
        const int bytes = span_bytes(own);
        for (int first = 4 * lane - static_cast<int>(own.host & static_cast<uint64_t>(step - 1));
             first < bytes; first += TURNS * step) {
            uint32_t words[TURNS];
#pragma unroll
            for (int turn = 0, at = first; turn < TURNS; turn++, at += step)
                words[turn] = read_word(from + at, max(-at, 0), min(bytes - at, 4));
#pragma unroll
            for (int turn = 0, at = first; turn < TURNS; turn++, at += step)
                write_word(to + at, max(-at, 0), min(bytes - at, 4), words[turn]);
        }
    }
}

/* A warp a narrow block, in groups of 16 wide bytes. A thread reads all its groups before it writes
 * any, so that its trips across the bus overlap. */
constexpr int GROUPS = NARROW_BLOCK_BYTES / (FERRY_WARP_LANES_ * VECTOR_BYTES);
constexpr int WARPS = BLOCK_THREADS / FERRY_WARP_LANES_;

template <int Bytes> struct alignas(Bytes ? Bytes : 1) group { char bytes[Bytes ? Bytes : 1]; };
using wide_group = group<VECTOR_BYTES>;

__device__ __forceinline__ int group_at(int turn) {
    return turn * FERRY_WARP_LANES_ + static_cast<int>(threadIdx.x % FERRY_WARP_LANES_);
}

/* One access of the group's whole size, which a struct of chars would not get. */
template <int Bytes> __device__ __forceinline__ void move_group(void *to, const void *from) {
    if (Bytes == VECTOR_BYTES)
        *static_cast<uint4 *>(to) = *static_cast<const uint4 *>(from);
    else if (Bytes)
        copy_unit(to, from, Bytes);
}

template <int Lane, int Width>
__device__ __forceinline__ void widen_block(char *wide, const char *narrow, uint64_t base) {
    constexpr int LANES = VECTOR_BYTES / Lane, BYTES = LANES * Width;
    group<BYTES> small[GROUPS];
#pragma unroll
    for (int turn = 0; turn < GROUPS; turn++)
        move_group<BYTES>(&small[turn], narrow + group_at(turn) * BYTES);
#pragma unroll
    for (int turn = 0; turn < GROUPS; turn++) {
        wide_group whole;
        widen_lanes(whole.bytes, small[turn].bytes, LANES, Lane, Width, base);
        move_group<VECTOR_BYTES>(wide + group_at(turn) * VECTOR_BYTES, &whole);
    }
}

template <int Lane, int Width>
__device__ __forceinline__ void narrow_block(char *narrow, const wide_group *whole, uint64_t base) {
    constexpr int LANES = VECTOR_BYTES / Lane, BYTES = LANES * Width;
#pragma unroll
    for (int turn = 0; turn < GROUPS; turn++) {
        group<BYTES> small;
        narrow_lanes(small.bytes, whole[turn].bytes, LANES, Lane, Width, base);
        move_group<BYTES>(narrow + group_at(turn) * BYTES, &small);
    }
}

__device__ void copy_short_block(char *to, const char *from, int bytes) {
    const int vectors = bytes / VECTOR_BYTES;
    for (int at = group_at(0); at < vectors; at += FERRY_WARP_LANES_)
        move_group<VECTOR_BYTES>(to + at * VECTOR_BYTES, from + at * VECTOR_BYTES);
    const int tail = vectors * VECTOR_BYTES + group_at(0);
    if (tail < bytes) to[tail] = from[tail];
}

__global__ void cross(const cross_job job, int64_t) {
    const int64_t step = grid_threads() / FERRY_WARP_LANES_ * NARROW_BLOCK_BYTES;
    for (int64_t at = grid_thread() / FERRY_WARP_LANES_ * NARROW_BLOCK_BYTES; at < job.bytes;
         at += step) {
        if (job.bytes - at >= NARROW_BLOCK_BYTES)
            widen_block<8, 8>(job.to + at, job.from + at, 0); /* whole lanes, so a plain copy */
        else
            copy_short_block(job.to + at, job.from + at, static_cast<int>(job.bytes - at));
    }
}

__global__ void widen(const narrow_job job, int64_t count) {
    __shared__ narrow_header headers[WARPS];
    const int64_t first = static_cast<int64_t>(blockIdx.x) * WARPS;
    if (threadIdx.x < WARPS && first + threadIdx.x < count)
        headers[threadIdx.x] = job.headers[first + threadIdx.x];
    __syncthreads();
    const int64_t at = (first + threadIdx.x / FERRY_WARP_LANES_) * NARROW_BLOCK_BYTES;
    if (at >= job.bytes) return;
    if (job.bytes - at < NARROW_BLOCK_BYTES)
        return copy_short_block(job.wide + at, job.narrow + at, static_cast<int>(job.bytes - at));
    const narrow_header header = headers[threadIdx.x / FERRY_WARP_LANES_];
#define WIDEN(lane, width) widen_block<lane, width>(job.wide + at, job.narrow + at, header.base)
    FOR_NARROW_FORM(job.lane_bytes, header.width, WIDEN)
}

__device__ __forceinline__ narrow_header narrow_whole_block(const narrow_job &job, int64_t at) {
    wide_group whole[GROUPS];
#pragma unroll
    for (int turn = 0; turn < GROUPS; turn++)
        move_group<VECTOR_BYTES>(&whole[turn], job.wide + at + group_at(turn) * VECTOR_BYTES);
    const uint64_t first_lane = load_unsigned(job.wide + at, job.lane_bytes);
    lane_range range = {0, 0};
#pragma unroll
    for (int turn = 0; turn < GROUPS; turn++)
        range = range_with(range, whole[turn].bytes, VECTOR_BYTES, job.lane_bytes, first_lane);
    for (int distance = FERRY_WARP_LANES_ / 2; distance; distance /= 2) {
        range.low = min64(range.low, __shfl_xor_sync(~0U, range.low, distance));
        range.high = max64(range.high, __shfl_xor_sync(~0U, range.high, distance));
    }
    const narrow_header header = header_for(range, job.lane_bytes, first_lane);
#define NARROW(lane, width) narrow_block<lane, width>(job.narrow + at, whole, header.base)
    FOR_NARROW_FORM(job.lane_bytes, header.width, NARROW)
    return header;
}

__global__ void narrow(const narrow_job job, int64_t count) {
    __shared__ narrow_header headers[WARPS];
    const int64_t first = static_cast<int64_t>(blockIdx.x) * WARPS;
    const int64_t at = (first + threadIdx.x / FERRY_WARP_LANES_) * NARROW_BLOCK_BYTES;
    narrow_header header = plain_header(job.lane_bytes);
    if (job.bytes - at >= NARROW_BLOCK_BYTES)
        header = narrow_whole_block(job, at);
    else if (at < job.bytes)
        copy_short_block(job.narrow + at, job.wide + at, static_cast<int>(job.bytes - at));
    if (threadIdx.x % FERRY_WARP_LANES_ == 0) headers[threadIdx.x / FERRY_WARP_LANES_] = header;
    __syncthreads();
    if (threadIdx.x < WARPS && first + threadIdx.x < count)
        job.headers[first + threadIdx.x] = headers[threadIdx.x];
}

} // namespace

int fill_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(fill, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int copies_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(copies, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int scan_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(scan, count, job, count, stream);
}

int table_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(table, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int rearrange_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    const rearrange_plan plan = plan_rearranging(*static_cast<const rearrange_job *>(job), count);
    return launch(rearrange, divide_up(count, plan.share * BLOCK_THREADS), &plan, count, stream);
}

int watch_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(watch, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int spans_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    const int lanes = static_cast<const spans_job *>(job)->lanes;
    return launch(spans, divide_up(count * lanes, BLOCK_THREADS), job, count, stream);
}

int cross_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    const int64_t blocks = divide_up(count, WARPS),
                  most = static_cast<const cross_job *>(job)->most_blocks;
    return launch(cross, most ? min64(blocks, most) : blocks, job, count, stream);
}

int widen_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(widen, divide_up(count, WARPS), job, count, stream);
}

int narrow_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(narrow, divide_up(count, WARPS), job, count, stream);
}

int preload_core_kernels(void) {
    const void *const kernels[] = {
        reinterpret_cast<const void *>(fill),   reinterpret_cast<const void *>(scan),
        reinterpret_cast<const void *>(table),  reinterpret_cast<const void *>(rearrange),
        reinterpret_cast<const void *>(cross),  reinterpret_cast<const void *>(widen),
        reinterpret_cast<const void *>(narrow), reinterpret_cast<const void *>(copies),
        reinterpret_cast<const void *>(watch),  reinterpret_cast<const void *>(spans)};
    for (const void *code : kernels) {
        cudaFuncAttributes attributes;
        if (const cudaError_t error = cudaFuncGetAttributes(&attributes, code)) return error;
    }
    return cudaSuccess;
}
