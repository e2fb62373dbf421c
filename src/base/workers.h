/* The process's one pool of threads, which help whichever callers have work. A caller never waits
 * for a sleeping thread, so every job must be one that its caller could finish alone. Jobs may
 * nest. */
#ifndef BASE_WORKERS_H
#define BASE_WORKERS_H

#include "base/integer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_THREADS = 256, LOOP_PARTS = 32 };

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

/* A worker that the system stops in the middle of a piece of work holds up its caller for
 * milliseconds. So a `help` asks this whenever it has none in hand, and returns if it is true. The
 * worker then offers its core to other threads, and `help` is called again if the job is still on.
 * `*idle_since` is as for back_off while `help` has nothing to do, or else NULL. */
bool worker_must_pause(int64_t *idle_since);

/* Calls `body` over ranges that cover 0 to `count` and start at multiples of `grain`. */
void workers_for(const workers *share, int64_t count, int64_t grain,
                 void (*body)(void *user, int64_t first, int64_t last), void *user);

/* A loop's range is cut into parts. A thread starts in its own, so that a repeated call finds its
 * data in that core's cache, and then helps in the others. */
typedef struct loop_part {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} loop_part;

typedef struct parallel_loop {
    int64_t step; /* what a thread takes at a time */
    void (*body)(void *user, int64_t first, int64_t last);
    void *user;
    struct job *posted;
    int part_count;
    loop_part parts[LOOP_PARTS];
} parallel_loop;

/* workers_for in two halves, between which the pool works on it. Any one thread may finish it. */
void loop_start(parallel_loop *self, const workers *share, int64_t count, int64_t grain,
                void (*body)(void *user, int64_t first, int64_t last), void *user);
void loop_finish(parallel_loop *self);

static inline void atomic_lower(_Atomic int64_t *target, int64_t value) {
    int64_t seen = atomic_load(target);
    while (value < seen && !atomic_compare_exchange_weak(target, &seen, value)) continue;
}

static inline void atomic_raise(_Atomic int64_t *target, int64_t value) {
    int64_t seen = atomic_load(target);
    while (value > seen && !atomic_compare_exchange_weak(target, &seen, value)) continue;
}

#endif
