#include "context/context.h"

#include "base/cores.h"
#include "base/error.h"
#include "context/buffer.h"
#include "tuning/core.h"

#include <stdlib.h>

enum { SMALLEST_RING_BYTES = 64 * KIB, LARGEST_RING_BYTES = 1024 * MIB };

const char *ferry_backend_name(ferry_backend kind) {
    static const char *const names[] = {"default", "cuda", "cpu", "any"};
    return (unsigned)kind <= FERRY_BACKEND_ANY ? names[kind] : "unknown";
}

static ferry_status apply_environment(ferry_backend *wanted) {
    const char *name = getenv("FERRY_BACKEND");
    if (!name || !*name || *wanted == FERRY_BACKEND_CUDA || *wanted == FERRY_BACKEND_CPU)
        return FERRY_OK;
    if (strcmp(name, "cuda") != 0 && strcmp(name, "cpu") != 0)
        return FAIL(FERRY_ERROR_ARGUMENT, "FERRY_BACKEND is \"%s\"; it must be cuda or cpu", name);
    *wanted = strcmp(name, "cpu") ? FERRY_BACKEND_CUDA : FERRY_BACKEND_CPU;
    return FERRY_OK;
}

ferry_status context_choose_backend(const backend **chosen, ferry_backend wanted) {
    TRY(apply_environment(&wanted));
    *chosen = &cpu_backend;
    if (wanted == FERRY_BACKEND_CPU) return FERRY_OK;
#ifdef FERRY_WITH_CUDA
    int ordinal;
    saved_error before;
    error_set_aside(&before);
    ferry_status status = cuda_choose_device(&ordinal, NULL);
    if (status == FERRY_ERROR_NO_DEVICE && wanted == FERRY_BACKEND_ANY) {
        error_put_back(&before);
        return FERRY_OK;
    }
    *chosen = &cuda_backend;
    return status;
#else
    if (wanted != FERRY_BACKEND_CUDA) return FERRY_OK;
    return FAIL(FERRY_ERROR_NO_DEVICE,
                "this build of Ferry has no CUDA; to run on the CPU, set FERRY_BACKEND=cpu");
#endif
}

int ferry_device_count(void) {
#ifdef FERRY_WITH_CUDA
    return cuda_device_count();
#else
    return 0;
#endif
}

int ferry_core_count(void) {
    return cores_allowed();
}

ferry_status context_check_device(int choice) {
    if (!choice || choice >= FERRY_DEVICE(0)) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "options.device is %d; write FERRY_DEVICE(k) for device k",
                choice);
}

ferry_status context_check_options(const ferry_context_options *options) {
    TRY(error_check_reserved(options->reserved, sizeof options->reserved, "ferry_context_options"));
    TRY(context_check_device(options->device));
    const char *problem = NULL;
    if ((unsigned)options->backend > FERRY_BACKEND_ANY) problem = "backend is no ferry_backend";
    if (options->threads < 0 || options->threads > MAX_THREADS)
        problem = "threads must be 0 to 256";
    if (options->ring_bytes &&
        (options->ring_bytes < SMALLEST_RING_BYTES || options->ring_bytes > LARGEST_RING_BYTES))
        problem = "ring_bytes must be 64 KiB to 1 GiB";
    if ((unsigned)options->memory > FERRY_MEMORY_CUSTOM) problem = "memory is no ferry_memory";
    const bool custom = options->memory == FERRY_MEMORY_CUSTOM;
    if (custom != (options->allocate != NULL) || custom != (options->release != NULL))
        problem = "memory = FERRY_MEMORY_CUSTOM goes with both allocate and release";
    return problem ? FAIL(FERRY_ERROR_ARGUMENT, "the context option %s", problem) : FERRY_OK;
}

/* The list owns these contexts, as the program may have no handle left to try again with. */
static ferry_context *_Atomic deferred;

void context_defer(ferry_context *self) {
    if (atomic_exchange(&self->is_deferred, true)) return;
    context_retain(self)->next_deferred = deferred;
    while (!atomic_compare_exchange_weak(&deferred, &self->next_deferred, self)) continue;
}

/* Returns false, having done nothing, during a capture. */
static bool close_device(ferry_context *self) {
    device *target = self->device;
    void *saved[3];
    const ferry_status status = target->backend->enter(target, NULL, NULL, saved);
    if (status == FERRY_ERROR_CAPTURE) return false;
    const bool is_lost = status != FERRY_OK;
    memory_close(&self->memory, is_lost);
    engine_destroy(self->engine, is_lost);
    if (!is_lost) target->backend->leave(target, saved);
    target->backend->close(target);
    return true;
}

static void destroy(ferry_context *self) {
    saved_error before;
    error_set_aside(&before);
    if (!self->device || close_device(self)) {
        workers_close(&self->share);
        free(self);
    } else {
        context_defer(self);
    }
    error_put_back(&before);
}

static ferry_status open_parts(ferry_context *self, const backend *calls,
                               const ferry_context_options *options) {
    const int64_t usual_threads = min64(cores_allowed(), DEFAULT_MOST_THREADS);
    workers_open(&self->share, options->threads ? options->threads : (int)usual_threads);
    self->workers = &self->share;
    TRY(calls->open(&self->device, options, self->workers));
    memory_open(&self->memory, self->device, options);
    self->engine = engine_create(self->device, (int64_t)options->ring_bytes);
    return self->engine ? FERRY_OK : FAIL_HOST_MEMORY("a context");
}

ferry_status context_create_on(ferry_context **created, const backend *calls,
                               const ferry_context_options *options) {
    context_watch_for_fork();
    ferry_context *self = calloc(1, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a context");
    atomic_init(&self->owners, 1);
    ferry_status status = open_parts(self, calls, options);
    if (status) destroy(self);
    *created = status ? NULL : self;
    return status;
}

ferry_status ferry_context_create(ferry_context **context, const ferry_context_options *options) {
    static const ferry_context_options defaults;
    REQUIRE(context);
    *context = NULL;
    if (!options) options = &defaults;
    TRY(context_refuse_fork());
    TRY(context_check_options(options));
    const backend *calls;
    TRY(context_choose_backend(&calls, options->backend));
    return context_create_on(context, calls, options);
}

ferry_context *context_retain(ferry_context *self) {
    atomic_fetch_add(&self->owners, 1);
    return self;
}

void context_release(ferry_context *self) {
    if (self && atomic_fetch_sub(&self->owners, 1) == 1) destroy(self);
}

void context_end_deferred(const ferry_context *only) {
    for (ferry_context *each = atomic_exchange(&deferred, NULL), *next; each; each = next) {
        next = each->next_deferred;
        each->is_deferred = false;
        if (!only || each == only)
            buffer_end_postponed(each);
        else
            context_defer(each);
        context_release(each);
    }
}

void ferry_context_destroy(ferry_context *context) {
    if (!context || context_refuse_fork()) return;
    context_end_deferred(context);
    context_release(context);
}

void context_count(const ferry_context *self, ferry_counters *counters) {
    memory_count(&self->memory, counters);
    engine_count(self->engine, counters);
}

void ferry_parallel_for_(ferry_context *context, int64_t count, int64_t grain,
                         void (*body)(void *user, int64_t first, int64_t last), void *user) {
    if (context && !context_refuse_fork())
        workers_for(context->workers, count, max64(grain, 1), body, user);
    else if (count > 0)
        body(user, 0, count);
}
