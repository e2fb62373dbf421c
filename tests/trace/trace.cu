/* Transfers show as named NVTX ranges, with their bytes. */
#include "check.h"

#include <dlfcn.h>

int main(int argc, char **argv) {
    test_start(argc, argv);
    int values[100] = {};
    const ferry_host host = ferry_dense1(values, 100);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, nullptr));
    CHECK_OK(ferry_download(&host, array, nullptr));
    CHECK_OK(ferry_free(array));

    void *profiler = dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_NOW | RTLD_NOLOAD);
    CHECK(profiler != nullptr);
    const char *seen = static_cast<const char *>(dlsym(profiler, "seen_ranges"));
    CHECK(seen && strcmp(seen, "(ferry upload 400)(ferry download 400)") == 0);
    return test_finish();
}
