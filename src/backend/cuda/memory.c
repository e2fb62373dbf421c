/* Device and pinned memory, and what CUDA knows about an address. */
#include "backend/cuda/device.h"
#include "base/error.h"
#include "tuning/core.h"

/* Enabling peer access does not reach a pool, and CUDA cannot say whether the program has enabled
 * it. So every GPU that could be a peer gets access, and one that is refused does without. */
static void open_pool_to_peers(cuda_device *self) {
    const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    for (int peer = 0, is_able; peer < cuda_device_count(); peer++) {
        if (peer == self->base.ordinal ||
            cudaDeviceCanAccessPeer(&is_able, peer, self->base.ordinal) || !is_able)
            continue;
        const struct cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, peer},
                                                 cudaMemAccessFlagsProtReadWrite};
        cudaMemPoolSetAccess(self->pool, &access, 1);
    }
    if (was_clean) cudaGetLastError();
}

ferry_status cuda_create_pool(cuda_device *self) {
    int supported;
    TRY(cuda_status(
        cudaDeviceGetAttribute(&supported, cudaDevAttrMemoryPoolsSupported, self->base.ordinal),
        "asking for memory pools"));
    if (!supported) return FERRY_OK;
    struct cudaMemPoolProps properties = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = self->base.ordinal}};
    TRY(cuda_queue_create(&self->base, &self->pool_stream));
    TRY(cuda_status(cudaMemPoolCreate(&self->pool, &properties), "creating a memory pool"));
    self->base.frees_in_order = true;
    open_pool_to_peers(self);
    uint64_t kept_bytes = (uint64_t)self->base.memory_bytes / KEPT_MEMORY_DIVISOR;
    TRY(cuda_status(
        cudaMemPoolSetAttribute(self->pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "setting up the memory pool"));
    /* Reusing memory that a caller's stream has yet to free would make us wait for that stream. */
    int allowed = 0;
    return cuda_status(
        cudaMemPoolSetAttribute(self->pool, cudaMemPoolReuseAllowInternalDependencies, &allowed),
        "setting up the memory pool");
}

/* Freeing needs the device again, which cannot be had while the process exits. */
void cuda_free_spared(cuda_device *self, void *memory) {
    CUcontext revived;
    if (!self->pool || driver.retain_primary(&revived, self->handle)) return;
    CUcontext callers = switch_context(revived);
    /* Any other address may be someone else's by now. */
    cudaMemPool_t owner = NULL;
    if (memory)
        driver.pointer_attributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE},
                                  &(void *){&owner}, (CUdeviceptr)(uintptr_t)memory);
    if (owner == self->pool) cudaFree(memory);
    if (!memory) cudaMemPoolDestroy(self->pool);
    driver.set_current(callers);
    driver.release_primary(self->handle);
}

/* Running out of memory is Ferry's to report, so it must not stay in a runtime that the caller
 * shares. An error that was already there does stay. */
static cudaError_t forgetting_failure(bool was_clean, cudaError_t error) {
    if (error == cudaErrorMemoryAllocation && was_clean) cudaGetLastError();
    return error;
}

static cudaError_t allocate_from_pool(cuda_device *self, void **memory, size_t bytes) {
    const cudaError_t error = cudaMallocFromPoolAsync(memory, bytes, self->pool, self->pool_stream);
    const cudaError_t waited = cudaStreamSynchronize(self->pool_stream);
    /* A pool that fails keeps what it had gathered so far, which may be all that was free. */
    if (error == cudaErrorMemoryAllocation) cudaMemPoolTrimTo(self->pool, 0);
    return error ? error : waited;
}

ferry_status cuda_allocate(device *base, void **memory, size_t bytes) {
    cuda_device *self = cuda(base);
    const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    CUcontext callers = switch_context(self->context);
    const cudaError_t error =
        self->pool ? allocate_from_pool(self, memory, bytes) : cudaMalloc(memory, bytes);
    switch_context(callers);
    return cuda_status(forgetting_failure(was_clean, error), "allocating device memory");
}

ferry_status cuda_release(device *base, void *memory, queue *after) {
    cuda_device *self = cuda(base);
    if (self->pool) {
        TRY(cuda_status(cudaFreeAsync(memory, after ? after : self->pool_stream), "freeing"));
        /* The pool shrinks to its threshold only at a wait. */
        return after ? FERRY_OK : cuda_wait(base, self->pool_stream);
    }
    if (after) TRY(cuda_wait(base, after));
    return cuda_status(cudaFree(memory), "freeing");
}

ferry_status cuda_trim(device *self) {
    if (!cuda(self)->pool) return FERRY_OK;
    return cuda_status(cudaMemPoolTrimTo(cuda(self)->pool, 0), "trimming the memory pool");
}

ferry_status cuda_pin(device *self, void **memory, size_t bytes) {
    const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    CUcontext callers = switch_context(cuda(self)->context);
    const cudaError_t error = forgetting_failure(
        was_clean, cudaHostAlloc(memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
    switch_context(callers);
    if (error == cudaErrorMemoryAllocation) return FAIL_HOST_MEMORY("the pinned ring");
    return cuda_status(error, "pinning host memory");
}

void cuda_unpin(device *self, void *memory) {
    (void)self;
    cudaFreeHost(memory);
}

/* Kernels get the host's own addresses, so a device that maps the bytes elsewhere cannot serve. */
registration cuda_register_bytes(device *self, void *first, size_t bytes, bool is_read_only) {
    int keeps_address = 0;
    cudaDeviceGetAttribute(&keeps_address, cudaDevAttrCanUseHostPointerForRegisteredMem,
                           self->ordinal);
    if (!keeps_address) return REGISTRATION_REFUSED;
    const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    const unsigned flags = cudaHostRegisterPortable | cudaHostRegisterMapped |
                           (is_read_only ? cudaHostRegisterReadOnly : 0);
    CUcontext callers = switch_context(cuda(self)->context);
    const cudaError_t error = cudaHostRegister(first, bytes, flags);
    switch_context(callers);
    if (error && was_clean) cudaGetLastError();
    return !error                                          ? REGISTERED
           : error == cudaErrorHostMemoryAlreadyRegistered ? REGISTRATION_OVERLAPS
                                                           : REGISTRATION_REFUSED;
}

void cuda_unregister_bytes(device *self, void *first) {
    (void)self;
    const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    if (cudaHostUnregister(first) && was_clean) cudaGetLastError();
}

const char *cuda_pinned_end(device *self, const void *address) {
    (void)self;
    unsigned type = 0;
    CUdeviceptr start = 0, mapped = 0, at = (CUdeviceptr)(uintptr_t)address;
    size_t size = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &mapped, &start, &size};
    const bool is_pinned = !driver.pointer_attributes(4, attributes, answers, at) &&
                           type == CU_MEMORYTYPE_HOST && mapped == at && at - start < size;
    return is_pinned ? (const char *)(uintptr_t)(start + size) : NULL;
}

memory_kind cuda_classify(device *self, const void *address, size_t bytes) {
    int ordinal = 0;
    unsigned type = 0, managed = 0;
    CUdeviceptr start = 0, first = (CUdeviceptr)(uintptr_t)address;
    size_t size = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *answers[] = {&type, &managed, &ordinal, &start, &size};
    /* Most questions are about one byte, for which the range costs a search and says nothing. */
    if (driver.pointer_attributes(bytes > 1 ? 5 : 3, attributes, answers, first))
        return MEMORY_HOST;
    if (managed) return MEMORY_MANAGED;
    if (type == CU_MEMORYTYPE_DEVICE)
        return ordinal == self->ordinal ? MEMORY_DEVICE : MEMORY_OTHER_DEVICE;
    const bool is_whole = bytes <= 1 || first + bytes <= start + size;
    return type == CU_MEMORYTYPE_HOST && is_whole ? MEMORY_PINNED : MEMORY_HOST;
}

/* CUDA's "range" is an allocation, or else a reservation of addresses that a program fills with
 * "mappings" as it needs them, as PyTorch's expandable segments do. Those may leave holes. */
int64_t cuda_reach(device *self, const void *address, int64_t bytes) {
    (void)self;
    const CUdeviceptr first = (CUdeviceptr)(uintptr_t)address;
    CUdeviceptr at = first, end = first + (CUdeviceptr)bytes;
    while (at < end) {
        CUdeviceptr start = 0, mapping_start = 0;
        size_t size = 0, mapping_size = 0;
        CUpointer_attribute attributes[] = {
            CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
            CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR, CU_POINTER_ATTRIBUTE_MAPPING_SIZE};
        void *answers[] = {&start, &size, &mapping_start, &mapping_size};
        if (driver.pointer_attributes(4, attributes, answers, at) ||
            mapping_start + mapping_size <= at)
            return (int64_t)(at - first);
        if (start + size < end) end = start + size;
        at = mapping_start + mapping_size;
    }
    return (int64_t)(end - first);
}
