/* Which backend a program gets. Unlike the other tests, it leaves the choice to Ferry: as `cuda` it
 * expects a GPU, and as `cpu` it hides any. */
#include "fixtures.h"

#ifdef FERRY_WITH_CUDA
static const bool is_built_with_cuda = true;
#else
static const bool is_built_with_cuda = false;
#endif

static const ferry_backend refused = FERRY_BACKEND_DEFAULT;

static ferry_backend backend_of_an_upload(ferry_context *context) {
    int value = 7;
    const ferry_host host = ferry_dense1(&value, 1);
    ferry_array *array;
    if (ferry_upload(&array, &host, &(ferry_options){.context = context})) return refused;
    const ferry_backend backend = ferry_info_of(array).backend;
    /* On the CPU, a device pointer is an ordinary one to a separate copy. */
    if (backend == FERRY_BACKEND_CPU) CHECK((*ferry_pointer(array, int, 1))++ == 7 && value == 7);
    CHECK_OK(ferry_free(array));
    return backend;
}

/* The default context and an explicit one choose alike. */
static void expect(const char *variable, ferry_backend asked, ferry_backend expected) {
    const ferry_context_options options = {.backend = asked};
    CHECK(!(variable ? setenv("FERRY_BACKEND", variable, 1) : unsetenv("FERRY_BACKEND")));
    CHECK_OK(ferry_configure(&options));
    CHECK_EQUAL(backend_of_an_upload(NULL), expected);
    ferry_context *context;
    if (expected == refused) {
        CHECK(strstr(ferry_last_error(), "FERRY_BACKEND=cpu"));
        CHECK_FAILS(ferry_context_create(&context, &options), FERRY_ERROR_NO_DEVICE,
                    "FERRY_BACKEND=cpu");
        return;
    }
    CHECK_OK(ferry_context_create(&context, &options));
    CHECK_EQUAL(backend_of_an_upload(context), expected);
    ferry_context_destroy(context);
}

static void wrong_variable(const char *value) {
    ferry_context *context;
    CHECK(!setenv("FERRY_BACKEND", value, 1));
    CHECK_FAILS(ferry_context_create(&context, NULL), FERRY_ERROR_ARGUMENT,
                "it must be cuda or cpu");
}

int main(int argc, char **argv) {
    const bool has_gpu = argc > 1 && strcmp(argv[1], "cuda") == 0;
    const ferry_backend cpu = FERRY_BACKEND_CPU, gpu = has_gpu ? FERRY_BACKEND_CUDA : refused;
    ferry_context *probe = NULL;
    if (!has_gpu)
        CHECK(!setenv("CUDA_VISIBLE_DEVICES", "", 1));
    else if (ferry_context_create(&probe, &(ferry_context_options){.backend = gpu}))
        test_skip(ferry_last_error());

    expect(NULL, FERRY_BACKEND_DEFAULT, is_built_with_cuda ? gpu : cpu);
    expect("", FERRY_BACKEND_DEFAULT, is_built_with_cuda ? gpu : cpu);
    expect(NULL, FERRY_BACKEND_ANY, has_gpu ? gpu : cpu);
    expect(NULL, FERRY_BACKEND_CUDA, gpu);
    expect(NULL, cpu, cpu);
    expect("cpu", FERRY_BACKEND_DEFAULT, cpu);
    expect("cpu", FERRY_BACKEND_ANY, cpu);
    expect("cpu", FERRY_BACKEND_CUDA, gpu);
    expect("cuda", FERRY_BACKEND_DEFAULT, gpu);
    expect("cuda", FERRY_BACKEND_ANY, gpu);
    expect("cuda", cpu, cpu);
    /* Only the program itself may ask for whichever is there. */
    wrong_variable("any");
    wrong_variable("gpu");
    if (has_gpu) {
        ferry_context *missing;
        CHECK_FAILS(
            ferry_context_create(
                &missing, &(ferry_context_options){.backend = gpu, .device = FERRY_DEVICE(63)}),
            FERRY_ERROR_NO_DEVICE, "device 63 was asked for");
    }
    ferry_context_destroy(probe);
    return test_finish();
}
