/* Finding the GPU, the few driver calls that the runtime lacks, and CUDA's errors as Ferry's. */
#ifndef BACKEND_CUDA_DRIVER_H
#define BACKEND_CUDA_DRIVER_H

#include "backend/backend.h"

#include <cuda.h>
#include <cuda_runtime_api.h>

/* Looked up at run time, so that the library loads where there is no driver. */
typedef struct driver_calls {
    CUresult (*get_device)(CUdevice *device, int ordinal);
    CUresult (*retain_primary)(CUcontext *context, CUdevice device);
    CUresult (*release_primary)(CUdevice device);
    CUresult (*get_current)(CUcontext *context);
    CUresult (*set_current)(CUcontext context);
    CUresult (*context_id)(CUcontext context, unsigned long long *id);
    CUresult (*stream_context)(CUstream stream, CUcontext *context);
    CUresult (*current_device)(CUdevice *device);
    CUresult (*pointer_attributes)(unsigned count, CUpointer_attribute *attributes, void **data,
                                   CUdeviceptr pointer);
    CUresult (*record_context)(CUcontext context, CUevent mark); /* NULL before CUDA 12.5 */
} driver_calls;

/* Valid once cuda_find_devices has succeeded. */
extern driver_calls driver;

ferry_status cuda_find_devices(int *count);

/* FERRY_OK for cudaSuccess; or else sets the message, in which `doing` follows "while". */
ferry_status cuda_status(int error, const char *doing);

void cuda_trace(const char *name, int64_t bytes);

/* Refuses a capture, unless it is of this very stream and there is an `is_captured` to set. */
ferry_status cuda_check_capture(queue *stream, bool *is_captured);

#endif
