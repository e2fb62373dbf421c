/* Seeded lanes whose spread is exactly known, and the width that such a spread needs. */
#ifndef TESTS_CLUSTERS_H
#define TESTS_CLUSTERS_H

#include "fixtures.h"

/* Spreads on both sides of every width. */
enum { SPREADS = 12 };
uint64_t spread_of(int number, int lane_bytes);

/* 0, 1, 2 or 4 bytes, or else a whole lane. */
int width_for(uint64_t spread, int lane_bytes);

/* A lowest value: anywhere, or such that the lanes cross the point where a type wraps, or among the
 * payloads of NaNs. */
uint64_t random_base(uint64_t *seed, uint64_t spread, int lane_bytes);

/* Writes lanes from `base` to `base + spread`, with both ends among them if there are two lanes. */
void write_cluster(char *lanes, int64_t bytes, int lane_bytes, uint64_t base, uint64_t spread,
                   uint64_t *seed);

/* Moves one lane half its range away. */
void make_outlier(char *lane, int lane_bytes);

#endif
