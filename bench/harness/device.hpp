/* The device without Ferry, for rivals and checks. On the CPU backend it is the heap. */
#ifndef BENCH_DEVICE_HPP
#define BENCH_DEVICE_HPP

#include "bench.hpp"

/* Picks the GPU if there is one, unless FERRY_BACKEND says otherwise. It does not start CUDA. */
void use_any_backend();
bool on_gpu();

/* Such as "NVIDIA H200, CUDA 13.0, 16 cores". */
std::string machine();

/* Throws unless a CUDA call returned 0. */
void check_cuda(int status);

enum class memory { heap, pinned, device };

void *allocate(memory kind, int64_t bytes);
void release(memory kind, void *block);

/* One block of each kind is kept for all cases. Asking for more than before moves it. */
char *scratch(memory kind, int64_t bytes);

/* Where a rival packs data for `device`: in scratch memory, or with no bus to cross, right there.
 */
char *staging_for(char *device, memory kind, int64_t bytes);

void queue_copy(void *to, const void *from, int64_t bytes, CUstream_st *stream = nullptr);
void wait_for(CUstream_st *stream = nullptr);
void copy_and_wait(void *to, const void *from, int64_t bytes);
void set_on_device(void *first, int byte, int64_t bytes);

/* A stream that does not wait for the default one. */
CUstream_st *side_stream();

/* A host copy of device memory, which lasts until the next one. */
const void *fetch(const void *first, int64_t bytes);

#endif
