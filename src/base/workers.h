/* The process's one pool of threads, which help whichever callers have work. A caller never waits
 * for a sleeping thread, so every job must be one that its caller could finish alone. Jobs may
 * nest. */
#ifndef BASE_WORKERS_H
#define BASE_WORKERS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_THREADS = 256 };

/* Starts a thread of Ferry's own, on all the process's cores. It takes none of the program's
 * signals. */
bool thread_start(pthread_t *thread, void *(*body)(void *), void *user);

/* A share in the pool: a job that is run through it gets `threads` at most, the caller included.
 * The pool's threads start when they are first needed, and end with the last share. */
typedef struct workers {
    int threads;
} workers;

void workers_open(workers *share, int threads);
void workers_close(workers *share);

/* Runs `lead` here and `help` on up to `helpers` other threads, and returns when all have ended. */
void workers_run(const workers *share, int64_t helpers, void (*lead)(void *), void (*help)(void *),
                 void *user);

/* Calls `body` over ranges that cover 0 to `count` and start at multiples of `grain`. */
void workers_for(const workers *share, int64_t count, int64_t grain,
                 void (*body)(void *user, int64_t first, int64_t last), void *user);

static inline void atomic_lower(_Atomic int64_t *target, int64_t value) {
    int64_t seen = atomic_load(target);
    while (value < seen && !atomic_compare_exchange_weak(target, &seen, value)) continue;
}

static inline void atomic_raise(_Atomic int64_t *target, int64_t value) {
    int64_t seen = atomic_load(target);
    while (value > seen && !atomic_compare_exchange_weak(target, &seen, value)) continue;
}

#endif
