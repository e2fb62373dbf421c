/* The ways to move a sample up and down, which many cases time. A rival's buffers are ready before
 * its timing starts, while Ferry's time includes its allocation and pointer table. */
#ifndef BENCH_TRANSFERS_HPP
#define BENCH_TRANSFERS_HPP

#include "sample.hpp"

/* ferry_upload and ferry_download. */
void time_ferry(const sample &data, const method &who = FERRY, const ferry_options &options = {});

/* Any other calls that make an array of the sample, and download it. The second may be {}. */
void time_calls(const sample &data, const method &who, const std::function<ferry_array *()> &upload,
                const std::function<void(ferry_array *)> &download);

/* cudaMemcpy of one malloc block; and ferry_memcpy of it, with that as its rival. */
void time_pageable(int64_t bytes, double target);
void time_memcpy(int64_t bytes, double target);

/* One copy of pinned memory. */
void time_bus(int64_t bytes, double target = 0, double target_down = 0);

/* One thread packs into ordinary memory, and one copy takes the values and offsets. */
void time_flatten(const sample &data, double target = NO_SLOWER);

/* The same by up to 16 OpenMP threads, into pinned memory. */
void time_expert(const sample &data, double target = 0);

/* The same in 16 pieces, each of which crosses the bus while the next is packed. */
void time_pipelined(const sample &data);

/* A cudaMemcpy for each of the first thousand rows, up alone. */
void time_each_row(const sample &data);

#endif
