/* Transforms on the GPU. Plans own no work area: each run is given one in scratch memory, so one
 * plan can be in flight on many streams, and none of them waits for another. */
#include "fft/library.h"
#include "tuning/fft.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cufft.h>
#include <cufftXt.h>
#include <dlfcn.h>
#include <inttypes.h>

/* The driver is loaded by the time of a transform, and linking it would stop programs from loading
 * where there is none. */
static struct {
    CUresult (*context_of)(CUstream stream, CUcontext *context);
    CUresult (*get_current)(CUcontext *context);
    CUresult (*set_current)(CUcontext context);
} driver;

static void find_driver(void) {
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    STORE_AS(void *, &driver.context_of, dlsym(library, "cuStreamGetCtx"));
    STORE_AS(void *, &driver.get_current, dlsym(library, "cuCtxGetCurrent"));
    STORE_AS(void *, &driver.set_current, dlsym(library, "cuCtxSetCurrent"));
}

/* A plan belongs to the CUDA context that is current when it is made, and runs only in streams of
 * that context. A program may destroy its own contexts at any time, so only the primary context's
 * plans can be kept. `*saved` is the context to go back to, or NULL. */
static bool enter(const ferry_work *work, void **saved) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_driver);
    CUcontext current, owner;
    *saved = NULL;
    if (driver.get_current(&current) || driver.context_of(work->stream, &owner) || owner == current)
        return !work->is_foreign;
    if (!driver.set_current(owner)) *saved = current;
    return false;
}

static void leave(void *saved) {
    if (saved) driver.set_current(saved);
}

static ferry_status cufft_status(cufftResult result, const plan_key *key, const char *doing) {
    if (result == CUFFT_SUCCESS) return FERRY_OK;
    ferry_status status = FERRY_ERROR_DEVICE;
    const char *cause = "failed";
    if (result == CUFFT_ALLOC_FAILED) {
        status = FERRY_ERROR_DEVICE_MEMORY;
        cause = "ran out of device memory";
    } else if (result == CUFFT_INVALID_SIZE || result == CUFFT_NOT_SUPPORTED) {
        status = FERRY_ERROR_UNSUPPORTED;
        cause = "refused the size";
    }
    return FAIL(status,
                "cuFFT %s (cufftResult %d) while %s %" PRId64
                " transforms in %d dimensions, with rows of length %" PRId64,
                cause, (int)result, doing, key->variant, key->dimensions,
                key->sizes[key->dimensions - 1]);
}

static int64_t batch_count(const fft_batch *batch) {
    return batch->count;
}

/* Whether the rows lie as cuFFT expects when it is told nothing, which is its fastest case. */
static bool is_basic_layout(const plan_key *key) {
    const int64_t length = key->sizes[key->dimensions - 1], bins = length / 2 + 1;
    const int64_t reals = key->is_in_place ? 2 * bins : length;
    if (key->kind == REAL_FORWARD) return key->from_pitch == reals && key->to_pitch == bins;
    if (key->kind == REAL_INVERSE) return key->from_pitch == bins && key->to_pitch == reals;
    return key->from_pitch == length && key->to_pitch == length;
}

static cufftResult make_plan(cufftHandle handle, const plan_key *key, size_t *work_bytes) {
    static const cufftType types[][2] = {[COMPLEX_FORWARD] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [COMPLEX_INVERSE] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [REAL_FORWARD] = {CUFFT_R2C, CUFFT_D2Z},
                                         [REAL_INVERSE] = {CUFFT_C2R, CUFFT_Z2D}};
    long long sizes[3], from[3], to[3];
    for (int axis = 0; axis < 3; axis++) sizes[axis] = from[axis] = to[axis] = key->sizes[axis];
    from[key->dimensions - 1] = key->from_pitch;
    to[key->dimensions - 1] = key->to_pitch;
    const bool is_basic = is_basic_layout(key);
    const cufftResult result = cufftSetAutoAllocation(handle, 0);
    if (result) return result;
    return cufftMakePlanMany64(handle, key->dimensions, sizes, is_basic ? NULL : from, 1,
                               key_distance(key, key->from_pitch), is_basic ? NULL : to, 1,
                               key_distance(key, key->to_pitch), types[key->kind][key->is_double],
                               key->variant, work_bytes);
}

/* With no room for its kernels or tables, cuFFT reports only an internal error. */
static ferry_status planning_status(cufftResult result, const plan_key *key) {
    size_t free_bytes, total_bytes;
    if (result == CUFFT_INTERNAL_ERROR && !cudaMemGetInfo(&free_bytes, &total_bytes) &&
        free_bytes < (size_t)64 * MIB)
        result = CUFFT_ALLOC_FAILED;
    return cufft_status(result, key, "planning");
}

static ferry_status plan(fft_plan *made, const plan_key *key) {
    cufftHandle handle;
    TRY(planning_status(cufftCreate(&handle), key));
    size_t work_bytes = 0;
    const cufftResult result = make_plan(handle, key, &work_bytes);
    if (result) cufftDestroy(handle);
    *made = (fft_plan){.handle = handle, .work_bytes = (int64_t)work_bytes};
    return planning_status(result, key);
}

static void destroy(fft_plan unused, const plan_key *key) {
    (void)key;
    cufftDestroy((cufftHandle)unused.handle);
}

static ferry_status execute(const ferry_work *work, fft_plan kept, const fft_batch *batch,
                            void *work_area) {
    const cufftHandle handle = (cufftHandle)kept.handle;
    cufftResult result = cufftSetStream(handle, work->stream);
    if (!result && kept.work_bytes) result = cufftSetWorkArea(handle, work_area);
    if (!result)
        result = cufftXtExec(handle, batch->from, batch->to,
                             kind_is_inverse(batch->key.kind) ? CUFFT_INVERSE : CUFFT_FORWARD);
    return cufft_status(result, &batch->key, "running");
}

const fft_library cufft_library = {
    enter, leave, batch_count, plan, destroy, execute, CUFFT_MOST_PLANS_A_SIZE};
