#include "clusters.h"

static uint64_t all_ones(int lane_bytes) {
    return UINT64_MAX >> (64 - 8 * lane_bytes);
}

uint64_t spread_of(int number, int lane_bytes) {
    static const uint64_t spreads[SPREADS] = {
        0, 1, 127, 128, 255, 256, 32768, 65535, 65536, 1U << 31, UINT32_MAX, 1ULL << 32};
    const uint64_t half = all_ones(lane_bytes) / 2;
    return spreads[number] < half ? spreads[number] : half;
}

int width_for(uint64_t spread, int lane_bytes) {
    int width = spread != 0;
    while (width && width < lane_bytes && spread > all_ones(width)) width *= 2;
    return width;
}

uint64_t random_base(uint64_t *seed, uint64_t spread, int lane_bytes) {
    const uint64_t sign = all_ones(lane_bytes) / 2 + 1;
    const uint64_t infinity = lane_bytes == 2   ? 0x7c00
                              : lane_bytes == 4 ? 0x7f800000
                                                : 0x7ffULL << 52;
    const uint64_t bases[] = {0,    0 - spread / 2, 0 - spread,          sign - spread / 2,
                              sign, infinity + 1,   sign + infinity + 1, test_random(seed)};
    return bases[test_between(seed, 0, COUNT_OF(bases) - 1)];
}

/* The ends of a block are where a vector loop is likeliest to miss a lane. */
static int64_t random_lane(uint64_t *seed, int64_t count) {
    const int64_t places[] = {0, count - 1, test_between(seed, 0, count - 1)};
    return places[test_between(seed, 0, 2)];
}

void write_cluster(char *lanes, int64_t bytes, int lane_bytes, uint64_t base, uint64_t spread,
                   uint64_t *seed) {
    const int64_t count = bytes / lane_bytes;
    const int64_t lowest = count > 1 ? random_lane(seed, count) : -1;
    int64_t highest = lowest;
    while (count > 1 && highest == lowest) highest = random_lane(seed, count);
    const uint64_t inside = spread > 1 ? spread - 1 : 0;
    for (int64_t at = 0, lane = 0; at < bytes; at += lane_bytes, lane++) {
        const uint64_t value =
            base + (lane == highest             ? spread
                    : lane == lowest || !inside ? 0
                                                : 1 + test_random(seed) % inside);
        memcpy(lanes + at, &value, (size_t)(lane < count ? lane_bytes : bytes - at));
    }
}

void make_outlier(char *lane, int lane_bytes) {
    ((unsigned char *)lane)[lane_bytes - 1] ^= 0x80;
}
