/* NVTX ranges, which cost nothing unless a profiler is attached. */
#include "backend/cuda/driver.h"

#include <nvtx3/nvToolsExt.h>

void cuda_trace(const char *name, int64_t bytes) {
    if (!name) {
        nvtxRangePop();
        return;
    }
    const nvtxEventAttributes_t range = {.version = NVTX_VERSION,
                                         .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                         .payloadType = NVTX_PAYLOAD_TYPE_INT64,
                                         .payload.llValue = bytes,
                                         .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                         .message.ascii = name};
    nvtxRangePushEx(&range);
}
