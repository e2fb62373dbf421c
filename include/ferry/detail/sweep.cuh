/* A sweep visits all the entries of an axis, with as much work for each warp as for any other.
 * A warp takes a span of consecutive entries, 32 at a time, so its
 * accesses are coalesced. It searches once for the span's first row. From there its lanes hold a
 * window of 32 rows, and a mask with a bit at each row's end tells every entry which is its own. */
#ifndef FERRY_DETAIL_SWEEP_CUH
#define FERRY_DETAIL_SWEEP_CUH

#include "sweep.h"

namespace ferry {
namespace detail {

constexpr int WARP_LANES = FERRY_WARP_LANES_;
constexpr int SWEEP_WARPS = 8;
constexpr int SWEEP_THREADS = SWEEP_WARPS * WARP_LANES;
constexpr unsigned ALL_LANES = ~0U;

static __device__ __forceinline__ int own_lane() {
    return static_cast<int>(threadIdx.x % WARP_LANES);
}

template <class T> static __device__ __forceinline__ T from_lane(T value, int lane) {
    return __shfl_sync(ALL_LANES, value, lane);
}

/* The shuffle shows the compiler that all lanes agree, which saves registers and checks. */
static __device__ __forceinline__ int warp_in_block() {
    return from_lane(static_cast<int>(threadIdx.x / WARP_LANES), 0);
}

static __device__ __forceinline__ int64_t own_warp() {
    return static_cast<int64_t>(blockIdx.x) * SWEEP_WARPS + warp_in_block();
}

static __device__ __forceinline__ unsigned union_of_lanes(unsigned bits) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    return __reduce_or_sync(ALL_LANES, bits);
#else
    for (int distance = WARP_LANES / 2; distance; distance /= 2)
        bits |= __shfl_xor_sync(ALL_LANES, bits, distance);
    return bits;
#endif
}

template <class T> static __device__ __forceinline__ T least(T a, T b) {
    return a < b ? a : b;
}

static __device__ __forceinline__ void prefetch(const void *address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* Element from + n. It comes in two parts so that a loop over n needs no 64-bit product. */
static __device__ __forceinline__ void prefetch(const void *values, int64_t from, unsigned n,
                                                unsigned size) {
    prefetch(static_cast<const char *>(values) + from * size + static_cast<size_t>(n * size));
}

/* The last of the rows from `low` to `high` - 1 whose offset, plus RowWeight for each row before
 * it, is at most `target`. The whole warp calls it, and probes 32 rows a step. */
template <int RowWeight = 0>
static __device__ __forceinline__ int64_t search_rows(const ferry_shape_axis &axis, int64_t target,
                                                      int64_t low, int64_t high) {
    while (high - low > 1) {
        const int64_t step = (high - low + WARP_LANES - 1) >> FERRY_WARP_SHIFT_,
                      probe = low + own_lane() * step;
        const bool is_before =
            probe < high && ferry_axis_offset(axis, probe) + probe * RowWeight <= target;
        low += (__popc(__ballot_sync(ALL_LANES, is_before)) - 1) * step;
        high = least(high, low + step);
    }
    return low;
}

/* For lane n, the place of the nth bit that is set, or 31 if there are too few. */
static __device__ __forceinline__ int own_set_bit(unsigned bits) {
    int place = 0;
#pragma unroll
    for (int step = WARP_LANES / 2; step; step /= 2)
        if (__popc(bits << (WARP_LANES - place - step)) <= own_lane()) place += step;
    return place;
}

/* A lane's row in a window, which has only rows with entries, in order. The lanes that are left
 * over have a row that ends at the window's end. */
struct held_row {
    unsigned number; /* from the window's first */
    int64_t start;   /* these two count from the span's first entry */
    int end;
};

static __device__ __forceinline__ held_row hold_row(int64_t window_start, int end) {
    const int before = from_lane(end, own_lane() - 1);
    const held_row own = {static_cast<unsigned>(own_lane()), own_lane() ? before : window_start,
                          end};
    const unsigned filled = __ballot_sync(ALL_LANES, own.start < end);
    if (!(filled & (filled + 1))) return own;
    const int number = own_set_bit(filled);
    return {static_cast<unsigned>(number), from_lane(own.start, number), from_lane(end, number)};
}

/* One entry, as a lane sees it. */
struct entry {
    bool exists; /* a lane without one still takes part in the shuffles */
    int holder;  /* the lane that entered its row */
    int64_t row, index, ordinal;
};

/* Visits `count` entries of an axis that has `rows` rows, from ordinal `first`. The whole warp
 * calls visitor.enter(row)       with a row for each lane, before it visits their entries;
 *   visitor.visit(entry)     with an entry for each lane;
 * and a lane calls
 *   visitor.expect(from, n)  `ahead` entries before it visits ordinal from + n, unless that is 0.
 * A visit cannot start its loads before the last one's stores, which might alias them. So the
 * prefetches of `expect` are what keeps enough memory in flight. */
template <class Visitor>
static __device__ __forceinline__ void sweep_span(const ferry_shape_axis &axis, int64_t rows,
                                                  int64_t first, int count, int ahead,
                                                  Visitor &visitor) {
    const auto own_end = [&](int64_t window) {
        return ferry_axis_offset(axis, least(window + own_lane() + 1, rows));
    };
    const unsigned lanes_to_own = ALL_LANES >> (WARP_LANES - 1 - own_lane());
    for (int at = own_lane(); at < least(ahead, count); at += WARP_LANES) visitor.expect(first, at);
    const int last_to_expect = ahead ? count - ahead : 0;
    int64_t window = search_rows(axis, first, 0, rows), next_end = own_end(window);
    int64_t window_start = from_lane(ferry_axis_offset(axis, window), 0) - first;
    for (int done = 0; done < count;) {
        const int end = static_cast<int>(least<int64_t>(next_end - first, count));
        const int limit = from_lane(end, WARP_LANES - 1);
        if (limit == done) { /* 32 empty rows, and perhaps millions more */
            window = search_rows(axis, first + done, window + WARP_LANES, rows);
            next_end = own_end(window);
            continue;
        }
        next_end = own_end(window + WARP_LANES);
        const held_row held = hold_row(window_start, end);
        visitor.enter(least(window + held.number, rows - 1));
        int batch = limit - done > WARP_LANES ? done & -WARP_LANES : done;
#pragma unroll 1
        for (int ended = 0; batch < limit; batch += WARP_LANES) {
            const int at = batch + own_lane();
            if (at < last_to_expect) visitor.expect(first + ahead, at);
            /* A funnel shift gives 0 for an end outside the batch. */
            const unsigned ends = union_of_lanes(__funnelshift_lc(0, 1, held.end - batch));
            const int holder = ended + __popc(ends & lanes_to_own);
            ended += __popc(ends);
            visitor.visit(
                entry{static_cast<unsigned>(at - done) < static_cast<unsigned>(limit - done),
                      holder, window + from_lane(held.number, holder),
                      at - from_lane(held.start, holder), first + at});
        }
        window += WARP_LANES;
        window_start = done = limit;
    }
}

/* Visits this warp's span of all the axis's entries. */
template <class Visitor>
static __device__ __forceinline__ void sweep(const ferry_shape_axis &axis, int64_t rows,
                                             ferry_pace_ pace, Visitor &visitor) {
    const int64_t first = own_warp() * pace.span;
    if (first >= axis.total) return;
    const int count = static_cast<int>(least<int64_t>(pace.span, axis.total - first));
    sweep_span(axis, rows, first, count, pace.ahead, visitor);
}

static inline int64_t sweep_blocks(int64_t entries, ferry_pace_ pace) {
    return (entries - 1) / (static_cast<int64_t>(pace.span) * SWEEP_WARPS) + 1;
}

} // namespace detail
} // namespace ferry

#endif
