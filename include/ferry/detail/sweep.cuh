/* The balanced walk on CUDA. A warp takes a span of consecutive entries, 32 at a time, so its
 * accesses are coalesced. It searches once for the span's first row. From there its lanes hold the
 * ends of a window of 32 rows, in which shuffles find each entry's row. */
#ifndef FERRY_DETAIL_SWEEP_CUH
#define FERRY_DETAIL_SWEEP_CUH

namespace ferry {
namespace detail {

constexpr int LANES = 32;
constexpr int SWEEP_WARPS = 8;
constexpr unsigned ALL_LANES = ~0U;

static __device__ __forceinline__ int own_lane() {
    return static_cast<int>(threadIdx.x % LANES);
}

static __device__ __forceinline__ int64_t own_warp() {
    return static_cast<int64_t>(blockIdx.x) * SWEEP_WARPS + threadIdx.x / LANES;
}

template <class T> static __device__ __forceinline__ T from_lane(T value, int lane) {
    return __shfl_sync(ALL_LANES, value, lane);
}

template <class T> static __device__ __forceinline__ T least(T a, T b) {
    return a < b ? a : b;
}

static __device__ __forceinline__ void prefetch(const char *address) {
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

/* The warp fetches a stretch of memory into the cache, a sector a lane. */
static __device__ __forceinline__ void prefetch(const char *first, int bytes) {
    constexpr int SECTOR_BYTES = 32;
    if (own_lane() * SECTOR_BYTES < bytes) prefetch(first + own_lane() * SECTOR_BYTES);
}

/* The last of the rows from `low` to `high` - 1 whose offset, plus RowWeight for each row before
 * it, is at most `target`. The whole warp calls it, and probes 32 rows a step. */
template <int RowWeight = 0>
static __device__ __forceinline__ int64_t search_rows(const ferry_shape_axis &axis, int64_t target,
                                                      int64_t low, int64_t high) {
    while (high - low > 1) {
        const int64_t step = (high - low + LANES - 1) >> 5, probe = low + own_lane() * step;
        const bool is_before =
            probe < high && ferry_axis_offset(axis, probe) + probe * RowWeight <= target;
        low += (__popc(__ballot_sync(ALL_LANES, is_before)) - 1) * step;
        high = least(high, low + step);
    }
    return low;
}

/* The lane whose row holds entry `batch` + own_lane(), where each lane gives its row's end. */
static __device__ __forceinline__ int find_holder(int end, int batch) {
    const unsigned ended = __ballot_sync(ALL_LANES, end <= batch);
    if (ended == __ballot_sync(ALL_LANES, end < batch + LANES)) return __popc(ended);
    int holder = 0;
#pragma unroll
    for (int step = LANES / 2; step; step /= 2)
        if (from_lane(end, holder + step - 1) <= batch + own_lane()) holder += step;
    return holder;
}

/* One entry, as a lane sees it. */
struct entry {
    bool exists; /* a lane without one still takes part in the shuffles */
    int holder;  /* the lane that entered its row */
    int64_t row, index, ordinal;
};

/* Walks `count` entries of an axis that has `rows` rows, from ordinal `first`. The whole warp calls
 *   visitor.expect(ordinal, count)  some time before it visits those entries;
 *   visitor.enter(row)              with a row for each lane, before it visits their entries;
 *   visitor.visit(entry)            with an entry for each lane.
 * A visit cannot start its loads before the last one's stores, which might alias them. So the
 * prefetches of `expect` are what keeps enough memory in flight. */
template <class Visitor>
static __device__ __forceinline__ void sweep_span(const ferry_shape_axis &axis, int64_t rows,
                                                  int64_t first, int count, int ahead,
                                                  Visitor &visitor) {
    const auto own_end = [&](int64_t window) {
        return ferry_axis_offset(axis, least(window + own_lane() + 1, rows));
    };
    visitor.expect(first, least(ahead, count));
    int64_t window = search_rows(axis, first, 0, rows), next_end = own_end(window);
    int64_t window_start = ferry_axis_offset(axis, window) - first;
    for (int done = 0, expected = ahead; done < count;) {
        const int end = static_cast<int>(least<int64_t>(next_end - first, count));
        const int limit = from_lane(end, LANES - 1);
        if (limit == done) { /* 32 empty rows, and perhaps millions more */
            window = search_rows(axis, first + done, window + LANES, rows);
            next_end = own_end(window);
            continue;
        }
        next_end = own_end(window + LANES);
        visitor.enter(least(window + own_lane(), rows - 1));
#pragma unroll 1
        for (int batch = limit - done > LANES ? done & -LANES : done; batch < limit;
             batch += LANES) {
            if (batch + ahead >= expected && expected < count) {
                visitor.expect(first + expected, least(ahead, count - expected));
                expected += ahead;
            }
            const int at = batch + own_lane(), holder = find_holder(end, batch);
            const int start = from_lane(end, holder - 1);
            visitor.visit(entry{at >= done && at < limit, holder, window + holder,
                                at - (holder ? start : window_start), first + at});
        }
        window += LANES;
        window_start = done = limit;
    }
}

/* Walks this warp's span of all the axis's entries. */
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
