/* The default contexts, one a device, and the process-wide state that goes with them. */
#include "base/error.h"
#include "context/buffer.h"
#include "context/context.h"

/* The last place is for host rows while the configured allocator gives another backend's memory. */
enum { MAX_DEVICES = 64, CPU_PLACE = MAX_DEVICES, HOST_ROWS_PLACE, PLACES };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static ferry_context *defaults[PLACES];
static ferry_context_options configured;
static const backend *default_backend, *forced_backend;
static atomic_bool forked;

static void mark_child(void) {
    forked = true;
}

static void register_fork_handler(void) {
    pthread_atfork(NULL, NULL, mark_child);
}

void context_watch_for_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
}

/* The child has none of the workers, and any lock may be held, so it touches nothing. */
ferry_status context_refuse_fork(void) {
    if (!atomic_load_explicit(&forked, memory_order_relaxed)) return FERRY_OK;
    return FAIL(FERRY_ERROR_FORKED,
                "this process was forked after Ferry had started, and cannot use "
                "it: call Ferry in the parent, or start processes with exec or "
                "spawn");
}

static ferry_status take_default(ferry_context **found, const backend *calls, int number) {
    ferry_context **place = &defaults[number];
    if (*place && (*place)->device->backend->is_lost((*place)->device)) {
        context_release(*place);
        *place = NULL;
    }
    if (!*place) {
        ferry_context_options options = configured;
        options.device = FERRY_DEVICE(number < MAX_DEVICES ? number : 0);
        if (number == HOST_ROWS_PLACE) options.memory = FERRY_MEMORY_POOL;
        TRY(context_create_on(place, calls, &options));
    }
    *found = context_retain(*place);
    return FERRY_OK;
}

static ferry_status settle_backend(void) {
    context_watch_for_fork();
    if (default_backend) return FERRY_OK;
    const backend *calls = forced_backend;
    if (!calls) TRY(context_choose_backend(&calls, configured.backend));
    default_backend = calls;
    return FERRY_OK;
}

static ferry_status find_default(ferry_context **found, const ferry_options *options) {
    TRY(settle_backend());
    int ordinal = (options->device ? options->device : configured.device) - FERRY_DEVICE(0);
#ifdef FERRY_WITH_CUDA
    if (default_backend == &cuda_backend && ordinal < 0)
        TRY(cuda_choose_device(&ordinal, options->stream));
#endif
    if (ordinal >= MAX_DEVICES)
        return FAIL(FERRY_ERROR_NO_DEVICE, "there is no device %d", ordinal);
    if (default_backend == &cpu_backend) return take_default(found, &cpu_backend, CPU_PLACE);
    return take_default(found, default_backend, ordinal < 0 ? 0 : ordinal);
}

/* Settling the backend may start CUDA, so it is done only if the answer matters. */
static int place_for_host_rows(void) {
    if (configured.memory != FERRY_MEMORY_CUSTOM) return CPU_PLACE;
    saved_error before;
    error_set_aside(&before);
    if (settle_backend()) error_put_back(&before);
    return default_backend == &cpu_backend ? CPU_PLACE : HOST_ROWS_PLACE;
}

ferry_status context_for(ferry_context **found, const ferry_options *options) {
    TRY(context_refuse_fork());
    if (options->context) {
        const device *target = options->context->device;
        if (options->device && options->device != FERRY_DEVICE(target->ordinal) &&
            !target->backend->is_host)
            return FAIL(FERRY_ERROR_ARGUMENT, "options.device is not that of options.context, %d",
                        target->ordinal);
        *found = context_retain(options->context);
        return FERRY_OK;
    }
    pthread_mutex_lock(&lock);
    ferry_status status = find_default(found, options);
    pthread_mutex_unlock(&lock);
    return status;
}

ferry_status context_on_cpu(ferry_context **found) {
    TRY(context_refuse_fork());
    pthread_mutex_lock(&lock);
    ferry_status status = take_default(found, &cpu_backend, place_for_host_rows());
    pthread_mutex_unlock(&lock);
    return status;
}

/* The settings change in the same step, so that no context with the old ones can be left. NULL
 * leaves one as it is. */
static void end_defaults(const ferry_context_options *options, const backend *const *forced) {
    ferry_context *ended[PLACES];
    pthread_mutex_lock(&lock);
    memcpy(ended, defaults, sizeof ended);
    memset(defaults, 0, sizeof defaults);
    default_backend = NULL;
    if (options) configured = *options;
    if (forced) forced_backend = *forced;
    pthread_mutex_unlock(&lock);
    for (int place = 0; place < PLACES; place++) context_release(ended[place]);
    context_end_deferred(NULL);
}

void ferry_shutdown(void) {
    if (!forked) end_defaults(NULL, NULL);
}

ferry_status ferry_configure(const ferry_context_options *options) {
    TRY(context_refuse_fork());
    if (options) TRY(context_check_options(options));
    end_defaults(options ? options : &(ferry_context_options){0}, NULL);
    return FERRY_OK;
}

void context_force_default_backend(const backend *calls) {
    end_defaults(NULL, &calls);
}

ferry_counters ferry_counters_of(const ferry_context *context) {
    ferry_counters counters = {0};
    if (context) context_count(context, &counters);
    if (context || forked) return counters;
    pthread_mutex_lock(&lock);
    for (int place = 0; place < PLACES; place++)
        if (defaults[place]) context_count(defaults[place], &counters);
    pthread_mutex_unlock(&lock);
    return counters;
}

static ferry_status trim(ferry_context *context) {
    buffer_end_postponed(context);
    ferry_work work;
    TRY(work_enter(&work, context, &(ferry_options){0}, STREAM_WAIT));
    const ferry_status status = pending_drain(&context->memory.pending);
    /* A guest's buffers may have been waiting for the device. */
    buffer_end_postponed(context);
    return work_leave(&work, status ? status : memory_trim(&context->memory));
}

static ferry_status trim_defaults(void) {
    ferry_status status = FERRY_OK;
    for (int place = 0; place < PLACES && !status; place++) {
        pthread_mutex_lock(&lock);
        ferry_context *context = defaults[place] ? context_retain(defaults[place]) : NULL;
        pthread_mutex_unlock(&lock);
        if (context) status = trim(context);
        context_release(context);
    }
    return status;
}

ferry_status ferry_trim(ferry_context *context) {
    TRY(context_refuse_fork());
    context_end_deferred(context);
    return context ? trim(context) : trim_defaults();
}
