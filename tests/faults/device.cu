/* Every call leaves the caller's CUDA state alone, and reports a device that was reset or crashed.
 */
#include "gpu.cuh"

#include <cuda.h>
#include <dlfcn.h>
#include <sys/mman.h>

namespace {

__global__ void store_at(int *address) {
    *address = 1;
}

/* The tests share their runtime with Ferry, which is the hard case. */
void pending_error() {
    for_trials(0, nullptr, [](const trial *each, scene *stage) {
        trial_run(each, stage);
        CHECK_CUDA(cudaPeekAtLastError());
        trial_prepare(each, stage);
        store_at<<<1, 100000>>>(nullptr);
        const cudaError_t pending = cudaPeekAtLastError();
        CHECK(pending != cudaSuccess);
        CHECK_OK(each->call(stage));
        CHECK_EQUAL(cudaGetLastError(), pending);
        each->verify(stage, FERRY_OK);
    });
}

/* Looked up, so that the test loads where there is no driver. */
template <class... Arguments> void call_driver(const char *name, Arguments... arguments) {
    static void *const library = dlopen("libcuda.so.1", RTLD_NOW);
    void *address = dlsym(library, name);
    CHECK(address != nullptr);
    CHECK_EQUAL(reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...), CUDA_SUCCESS);
}

/* With no context, a context of the caller's own, and another device's if there is one. */
void current_context() {
    int devices;
    CUcontext usual, own, last;
    CHECK_CUDA(cudaGetDeviceCount(&devices));
    CHECK_CUDA(cudaSetDevice(devices - 1));
    call_driver("cuCtxGetCurrent", &last);
    CHECK_CUDA(cudaSetDevice(0));
    call_driver("cuCtxGetCurrent", &usual);
    call_driver("cuCtxCreate_v2", &own, 0U, CUdevice{0});
    call_driver("cuCtxPopCurrent_v2", &own);
    ferry_context_options on_first = {};
    on_first.device = FERRY_DEVICE(0);
    for (CUcontext callers : {CUcontext{}, own, last}) {
        if (callers == usual) continue;
        CHECK_OK(ferry_configure(&on_first));
        for_trials(0, nullptr, [&](const trial *each, scene *stage) {
            CUcontext after;
            call_driver("cuCtxSetCurrent", callers);
            CHECK_OK(each->call(stage));
            call_driver("cuCtxGetCurrent", &after);
            CHECK(after == callers);
            call_driver("cuCtxSetCurrent", usual);
            each->verify(stage, FERRY_OK);
        });
    }
    call_driver("cuCtxDestroy_v2", own);
    call_driver("cuCtxSetCurrent", usual);
    CHECK_OK(ferry_configure(nullptr));
}

/* Whatever was made before is refused, and can be freed; whatever is made afterwards works. */
void reset() {
    /* A runtime resets only a device that its thread is using. */
    CHECK_CUDA(cudaSetDevice(0));
    scene *stages = scenes_prepare_all();
    CHECK_CUDA(cudaDeviceReset());
    /* The program starts the device again before Ferry sees it, and takes the old addresses. */
    void *callers;
    CHECK_CUDA(cudaMalloc(&callers, 1 << 20));
    for (int i = 0; i < trial_count(); i++) {
        const trial *each = trial_at(i);
        printf("%s\n", each->name);
        const bool is_stale = each->traits & USES_ARRAY || each->prepare;
        /* With a stream, such a call has no other reason to look at the device. */
        if (each->traits & ONLY_SHARES) stages[i].options.stream = cudaStreamPerThread;
        if (is_stale && !(each->traits & USES_ADDRESS) && !strstr(each->name, "free") &&
            !strstr(each->name, "unpin"))
            CHECK_FAILS(each->call(&stages[i]), FERRY_ERROR_DEVICE, "was reset");
        CHECK_OK(scene_clear(&stages[i]));
        trial_run(each, &stages[i]);
        CHECK_OK(scene_close(&stages[i]));
    }
    free(stages);
    CHECK_CUDA(cudaFree(callers));
    ferry_shutdown();
    CHECK_CUDA(cudaDeviceReset());
    for_trials(IS_SLOW, nullptr, trial_run);
}

/* It must be refused, as cudaMemcpy refuses it, and not become a fault in one of Ferry's kernels.
 */
void copy_past_the_end() {
    const size_t bytes = size_t{1} << 40;
    void *device, *host = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(host != MAP_FAILED);
    CHECK_CUDA(cudaMalloc(&device, 1000));
    const size_t apart =
        static_cast<size_t>(llabs(static_cast<char *>(device) - static_cast<char *>(host)));
    const size_t copied = apart < bytes ? apart : bytes;
    CHECK_FAILS(ferry_memcpy(device, host, copied, nullptr), FERRY_ERROR_ARGUMENT, "past the end");
    CHECK_FAILS(ferry_memcpy(host, device, copied, nullptr), FERRY_ERROR_ARGUMENT, "past the end");
    CHECK_CUDA(cudaFree(device));
    munmap(host, bytes);
}

/* The error lasts as long as the process, so this comes last. */
void crashed_kernel() {
    scene *stages = scenes_prepare_all(), large;
    scene_open(&large, 8 * LARGE_SCENE);
    large.options.stream = new_stream(cudaStreamNonBlocking);
    trial_run(trial_at(0), &large);
    /* An upload in a stream does not wait first, so it meets the crash on its way. */
    store_at<<<1, 1>>>(nullptr);
    for (int tries = 0; tries < 1000 && !trial_at(0)->call(&large); tries++) scene_clear(&large);
    CHECK(!large.made && strstr(ferry_last_error(), "cudaErrorIllegalAddress"));
    for (int i = 0; i < trial_count(); i++) {
        const trial *each = trial_at(i);
        printf("%s\n", each->name);
        const ferry_status status = each->call(&stages[i]);
        if (status || !(each->traits & IGNORES_DEVICE))
            CHECK_FAILS(status, FERRY_ERROR_DEVICE, "cudaErrorIllegalAddress");
        scene_close(&stages[i]);
    }
    scene_close(&large);
    free(stages);
    CHECK_EQUAL(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

} // namespace

int main(int argc, char **argv) {
    run_scenarios(argc, argv,
                  {{"pending_error", pending_error},
                   {"current_context", current_context},
                   {"copy_past_the_end", copy_past_the_end},
                   {"reset", reset},
                   {"crashed_kernel", crashed_kernel}});
    return test_finish();
}
