/* The CUDA backend. It switches devices through the driver's context, which restores exactly what
 * the caller had: another device, a context of its own, or none. */
#include "backend/cuda/driver.h"
#include "backend/cuda/launchers.h"
#include "base/error.h"
#include "base/integer.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct cuda_device {
    device base;
    CUdevice handle;
    CUcontext context;
    unsigned long long context_id; /* changes when the device is reset */
    cudaMemPool_t pool;            /* NULL: plain cudaMalloc */
    cudaStream_t pool_stream;
    _Atomic int64_t blocks;
} cuda_device;

enum { SAVED_CONTEXT, SAVED_CAPTURE_MODE };

static cuda_device *cuda(device *self) {
    return (cuda_device *)self;
}

static bool cuda_is_lost(device *self) {
    unsigned long long id;
    return driver.context_id(cuda(self)->context, &id) || id != cuda(self)->context_id;
}

static void make_current(device *self, void *saved[3]) {
    CUcontext callers = NULL;
    driver.get_current(&callers);
    if (callers != cuda(self)->context) driver.set_current(cuda(self)->context);
    /* Another thread's capture would otherwise forbid our allocations. */
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    saved[SAVED_CONTEXT] = callers;
    saved[SAVED_CAPTURE_MODE] = (void *)(uintptr_t)mode;
}

static void cuda_leave(device *self, void *saved[3]) {
    enum cudaStreamCaptureMode mode =
        (enum cudaStreamCaptureMode)(uintptr_t)saved[SAVED_CAPTURE_MODE];
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (saved[SAVED_CONTEXT] != cuda(self)->context) driver.set_current(saved[SAVED_CONTEXT]);
}

static ferry_status check_stream(device *self, queue *stream) {
    TRY(cuda_refuse_capture(stream));
    CUcontext owner;
    if (stream && !driver.stream_context(stream, &owner) && owner != cuda(self)->context)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the stream does not belong to device %d, which the call "
                    "works on",
                    self->ordinal);
    return FERRY_OK;
}

static ferry_status cuda_enter(device *self, queue *stream, void *saved[3]) {
    if (cuda_is_lost(self))
        return FAIL(FERRY_ERROR_DEVICE,
                    "device %d was reset, which destroyed this context and its arrays",
                    self->ordinal);
    make_current(self, saved);
    ferry_status status = check_stream(self, stream);
    if (status) cuda_leave(self, saved);
    return status;
}

static ferry_status cuda_queue_create(device *self, queue **created) {
    (void)self;
    /* The highest priority lets a transfer's kernels in between the blocks of a caller's. */
    int least, greatest;
    TRY(cuda_status(cudaDeviceGetStreamPriorityRange(&least, &greatest), "creating a stream"));
    return cuda_status(cudaStreamCreateWithPriority(created, cudaStreamNonBlocking, greatest),
                       "creating a stream");
}

static ferry_status create_pool(cuda_device *self) {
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
    uint64_t kept_bytes = (uint64_t)self->base.memory_bytes / 16;
    TRY(cuda_status(
        cudaMemPoolSetAttribute(self->pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "setting up the memory pool"));
    /* Reusing memory that a caller's stream has yet to free would make us wait for that stream. */
    int allowed = 0;
    return cuda_status(
        cudaMemPoolSetAttribute(self->pool, cudaMemPoolReuseAllowInternalDependencies, &allowed),
        "setting up the memory pool");
}

static ferry_status set_up(cuda_device *self, ferry_memory memory) {
    TRY(cuda_status((int)driver.context_id(self->context, &self->context_id),
                    "opening the device"));
    size_t free_bytes, total_bytes;
    TRY(cuda_status(cudaMemGetInfo(&free_bytes, &total_bytes), "opening the device"));
    self->base.memory_bytes = (int64_t)total_bytes;
    TRY(cuda_status(preload_core_kernels(), "loading Ferry's kernels"));
    return memory == FERRY_MEMORY_POOL ? create_pool(self) : FERRY_OK;
}

/* A reset spares a pool and its memory. Freeing them needs the device again, which cannot be had
 * while the process exits. NULL stands for the pool itself. */
static void free_spared(cuda_device *self, void *memory) {
    CUcontext revived;
    if (!self->pool || driver.retain_primary(&revived, self->handle)) return;
    CUcontext callers = NULL;
    driver.get_current(&callers);
    driver.set_current(revived);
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

static void cuda_discard(device *self, void *memory) {
    if (memory && cuda_is_lost(self)) free_spared(cuda(self), memory);
}

static void cuda_close(device *base) {
    cuda_device *self = cuda(base);
    if (cuda_is_lost(base)) {
        free_spared(self, NULL);
    } else {
        void *saved[3];
        make_current(base, saved);
        if (self->pool) cudaMemPoolDestroy(self->pool);
        if (self->pool_stream) cudaStreamDestroy(self->pool_stream);
        cuda_leave(base, saved);
        driver.release_primary(self->handle);
    }
    free(self);
}

static ferry_status cuda_open(device **opened, const ferry_context_options *options,
                              const workers *pool) {
    int count, ordinal = options->device - FERRY_DEVICE(0);
    TRY(cuda_find_devices(&count));
    if (ordinal < 0) TRY(cuda_choose_device(&ordinal, NULL));
    if (ordinal >= count)
        return FAIL(FERRY_ERROR_NO_DEVICE, "device %d was asked for, but there are only %d",
                    ordinal, count);
    cuda_device *self = malloc(sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a context");
    *self = (cuda_device){.base = {.backend = &cuda_backend,
                                   .workers = pool,
                                   .ordinal = ordinal,
                                   .cache_bytes = (int64_t)64 * MIB,
                                   .default_queue = cudaStreamLegacy}};
    CUresult result = driver.get_device(&self->handle, ordinal);
    if (!result) result = driver.retain_primary(&self->context, self->handle);
    if (result) {
        free(self);
        return cuda_status((int)result, "opening the device");
    }
    void *saved[3];
    make_current(&self->base, saved);
    ferry_status status = set_up(self, options->memory);
    cuda_leave(&self->base, saved);
    if (status)
        cuda_close(&self->base);
    else
        *opened = &self->base;
    return status;
}

/* Running out of memory is Ferry's to report, so it must not stay in a runtime that the caller
 * shares. An error that was already there does stay. */
static cudaError_t forgetting_failure(bool was_clean, cudaError_t error) {
    if (error == cudaErrorMemoryAllocation && was_clean) cudaGetLastError();
    return error;
}

/* A pool's first allocation takes as long as a hundred small cudaMallocs, so a program's first few
 * small blocks do without it. cudaFreeAsync takes either kind. */
static bool is_pool_worth_starting(cuda_device *self, size_t bytes) {
    enum { PLAIN_BLOCKS = 32 };
    if (bytes > MIB) self->blocks = PLAIN_BLOCKS;
    return self->blocks++ >= PLAIN_BLOCKS;
}

static ferry_status cuda_allocate(device *base, void **memory, size_t bytes) {
    cuda_device *self = cuda(base);
    bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    const bool from_pool = self->pool && is_pool_worth_starting(self, bytes);
    cudaError_t error = from_pool
                            ? cudaMallocFromPoolAsync(memory, bytes, self->pool, self->pool_stream)
                            : cudaMalloc(memory, bytes);
    if (!error && from_pool) error = cudaStreamSynchronize(self->pool_stream);
    /* A pool that fails keeps what it had gathered so far, which may be all that was free. */
    if (error == cudaErrorMemoryAllocation && from_pool) {
        cudaStreamSynchronize(self->pool_stream);
        cudaMemPoolTrimTo(self->pool, 0);
    }
    return cuda_status(forgetting_failure(was_clean, error), "allocating device memory");
}

static ferry_status cuda_wait(device *self, queue *busy) {
    (void)self;
    cudaError_t error = busy ? cudaStreamSynchronize(busy) : cudaDeviceSynchronize();
    return cuda_status(error, "waiting for work on the device");
}

static ferry_status cuda_release(device *base, void *memory, queue *after) {
    cuda_device *self = cuda(base);
    if (self->pool) {
        TRY(cuda_status(cudaFreeAsync(memory, after ? after : self->pool_stream), "freeing"));
        /* The pool shrinks to its threshold only at a wait. */
        return after ? FERRY_OK : cuda_wait(base, self->pool_stream);
    }
    if (after) TRY(cuda_wait(base, after));
    return cuda_status(cudaFree(memory), "freeing");
}

static ferry_status cuda_trim(device *self) {
    if (!cuda(self)->pool) return FERRY_OK;
    return cuda_status(cudaMemPoolTrimTo(cuda(self)->pool, 0), "trimming the memory pool");
}

static ferry_status cuda_pin(device *self, void **memory, size_t bytes) {
    (void)self;
    bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    cudaError_t error = forgetting_failure(
        was_clean, cudaHostAlloc(memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
    if (error == cudaErrorMemoryAllocation) return FAIL_HOST_MEMORY("the pinned ring");
    return cuda_status(error, "pinning host memory");
}

static void cuda_unpin(device *self, void *memory) {
    (void)self;
    cudaFreeHost(memory);
}

static uintptr_t first_break;

__attribute__((constructor)) static void note_first_break(void) {
    first_break = (uintptr_t)sbrk(0);
}

/* Small allocations mostly lie below the program break, where no device memory can. Seeing that
 * saves a small call the driver's three searches, a twentieth of its time. */
static bool is_below_break(const void *address) {
    return first_break && (uintptr_t)address >= first_break &&
           (uintptr_t)address < (uintptr_t)sbrk(0);
}

/* Managed memory counts as the host's: either side can read it. */
static memory_kind cuda_classify(device *self, const void *address, size_t bytes) {
    if (bytes == 1 && is_below_break(address)) return MEMORY_HOST;
    int ordinal = 0;
    unsigned type = 0, managed = 0;
    CUdeviceptr start = 0, first = (CUdeviceptr)(uintptr_t)address;
    size_t size = 0;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    void *answers[] = {&type, &managed, &start, &size, &ordinal};
    if (driver.pointer_attributes(5, attributes, answers, first) || managed) return MEMORY_HOST;
    if (type == CU_MEMORYTYPE_DEVICE)
        return ordinal == self->ordinal ? MEMORY_DEVICE : MEMORY_OTHER_DEVICE;
    bool whole = first >= start && first + bytes <= start + size;
    return type == CU_MEMORYTYPE_HOST && whole ? MEMORY_PINNED : MEMORY_HOST;
}

static void cuda_queue_destroy(device *self, queue *unused) {
    (void)self;
    cudaStreamDestroy(unused);
}

static ferry_status cuda_event_create(device *self, event **created) {
    (void)self;
    return cuda_status(cudaEventCreateWithFlags(created, cudaEventDisableTiming),
                       "creating an event");
}

static void cuda_event_destroy(device *self, event *unused) {
    (void)self;
    cudaEventDestroy(unused);
}

static ferry_status cuda_event_record(device *self, event *mark, queue *in) {
    (void)self;
    return cuda_status(cudaEventRecord(mark, in), "recording an event");
}

static ferry_status cuda_event_poll(device *self, event *mark, bool *reached) {
    (void)self;
    cudaError_t error = cudaEventQuery(mark);
    *reached = error == cudaSuccess;
    return error == cudaErrorNotReady ? FERRY_OK : cuda_status(error, "waiting for a transfer");
}

static ferry_status cuda_copy(device *self, void *to, const void *from, size_t bytes, queue *in) {
    (void)self;
    return cuda_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, in), "copying");
}

static ferry_status cuda_launch(device *self, const kernel *code, const void *job, int64_t count,
                                queue *in) {
    (void)self;
    return count ? cuda_status(code->on_cuda(job, count, in), "launching a kernel") : FERRY_OK;
}

const backend cuda_backend = {
    .kind = FERRY_BACKEND_CUDA,
    .open = cuda_open,
    .close = cuda_close,
    .is_lost = cuda_is_lost,
    .discard = cuda_discard,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .trace = cuda_trace,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .trim = cuda_trim,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .classify = cuda_classify,
    .queue_create = cuda_queue_create,
    .queue_destroy = cuda_queue_destroy,
    .wait = cuda_wait,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_poll = cuda_event_poll,
    .copy = cuda_copy,
    .launch = cuda_launch,
};
