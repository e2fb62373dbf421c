/* A backend that behaves like an awkward GPU, on the CPU. Its queues run late and out of step: work
 * happens only when someone waits for it, or a little at a time when someone polls. So a missing
 * wait gives wrong data. New memory is poisoned and has guard bytes, and any call can be made to
 * fail. Device pointers are ordinary ones, and arrays report FERRY_BACKEND_CPU. */
#ifndef TESTS_LATE_BACKEND_H
#define TESTS_LATE_BACKEND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

extern const struct backend late_backend;
struct CUstream_st;

/* Makes the nth call from now that can fail do so, once; 0 disarms. A failed wait has still waited,
 * and a failed release has still freed. */
void late_fail_call(int64_t n);
/* Whether that call has been reached. */
bool late_has_failed(void);

/* While this is set, every call is refused as it is during a capture into a graph. */
void late_set_capturing(bool is_capturing);

/* While this is set, polling moves no stream of a caller's on, as if a long kernel held it. */
void late_stall(bool stalls);
/* The device memory that is allocated now, and the most that Ferry may bring it to; 0 for no limit.
 */
int64_t late_device_bytes(void);
void late_limit_memory(int64_t bytes);
/* The same for the caller's memory that is registered. */
int64_t late_registered_bytes(void);
void late_limit_registration(int64_t bytes);
/* Allocations, pinned blocks, queues and events that exist now. */
int64_t late_live_objects(void);

/* A caller's stream, and a stand-in for a caller's kernel in it. */
struct CUstream_st *late_stream_create(void);
void late_stream_destroy(struct CUstream_st *stream);
void late_stream_call(struct CUstream_st *stream, void (*function)(void *), void *user);
void late_stream_wait(struct CUstream_st *stream);
/* A caller's capture of one. The backend's `replay` and `recording_destroy` take the result. */
void late_capture_begin(struct CUstream_st *stream);
struct CUgraphExec_st *late_capture_end(struct CUstream_st *stream);

/* A caller's own device or pinned memory. */
void *late_allocate(size_t bytes, bool pinned);
void late_free(void *memory);

#ifdef __cplusplus
}
#endif

#endif
