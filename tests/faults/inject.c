#include "inject.h"

#include "check.h"
#include "late_backend.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

static _Atomic fault armed = FAULT_KINDS;
static _Atomic int64_t countdown, live_threads;

/* They are listed, not counted, since Ferry also frees blocks that libc allocated for it. */
enum { MOST_BLOCKS = 1 << 15 };
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t blocks[MOST_BLOCKS];
static _Atomic int live_blocks;

void inject_arm(fault kind, int64_t n) {
    countdown = n;
    armed = kind;
    if (kind == BACKEND_CALL) late_fail_call(n);
}

bool inject_disarm(void) {
    const bool was_reached = armed == BACKEND_CALL ? late_has_failed() : countdown <= 0;
    armed = FAULT_KINDS;
    late_fail_call(0);
    return was_reached;
}

int64_t inject_live_blocks(void) {
    return live_blocks;
}

int64_t inject_live_threads(void) {
    return live_threads;
}

static bool allocation_fails(void) {
    if (armed == ONE_ALLOCATION) return --countdown == 0;
    return armed == EVERY_LATER_ALLOCATION && --countdown <= 0;
}

static void *listed(void *block) {
    pthread_mutex_lock(&lock);
    CHECK(live_blocks < MOST_BLOCKS);
    if (block) blocks[live_blocks++] = (uintptr_t)block;
    pthread_mutex_unlock(&lock);
    return block;
}

static void forget(const void *block) {
    pthread_mutex_lock(&lock);
    int at = block ? live_blocks - 1 : -1;
    while (at >= 0 && blocks[at] != (uintptr_t)block) at--;
    if (at >= 0) blocks[at] = blocks[--live_blocks];
    pthread_mutex_unlock(&lock);
}

/* Declares the real function, and starts the definition of its stand-in. */
#define WRAP(Result, name, parameters)                                                             \
    Result __real_##name parameters;                                                               \
    Result __wrap_##name parameters

WRAP(void *, malloc, (size_t bytes)) {
    return allocation_fails() ? NULL : listed(__real_malloc(bytes));
}

WRAP(void *, calloc, (size_t count, size_t size)) {
    return allocation_fails() ? NULL : listed(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t bytes)) {
    return allocation_fails() ? NULL : listed(__real_aligned_alloc(alignment, bytes));
}

WRAP(void *, realloc, (void *block, size_t bytes)) {
    if (allocation_fails()) return NULL;
    forget(block);
    return listed(__real_realloc(block, bytes));
}

/* The late backend takes its own memory this way, and that is not Ferry's to survive. */
WRAP(int, posix_memalign, (void **block, size_t alignment, size_t bytes)) {
    if (!test_backend_is("late") && allocation_fails()) return ENOMEM;
    const int error = __real_posix_memalign(block, alignment, bytes);
    if (!error) listed(*block);
    return error;
}

WRAP(FILE *, open_memstream, (char **text, size_t *bytes)) {
    return allocation_fails() ? NULL : __real_open_memstream(text, bytes);
}

WRAP(void, free, (void *block)) {
    forget(block);
    __real_free(block);
}

WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*body)(void *), void *user)) {
    if (armed == THREAD_START && --countdown == 0) return EAGAIN;
    const int error = __real_pthread_create(thread, attributes, body, user);
    live_threads += !error;
    return error;
}

WRAP(int, pthread_join, (pthread_t thread, void **result)) {
    live_threads--;
    return __real_pthread_join(thread, result);
}
