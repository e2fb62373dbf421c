/* A thread that runs one job at a time in the background. It sleeps between jobs, as starting a
 * thread takes several times as long as a small transfer. */
#ifndef BASE_RUNNER_H
#define BASE_RUNNER_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef enum runner_state { RUNNER_IDLE, RUNNER_POSTED, RUNNER_BUSY, RUNNER_STOPPING } runner_state;

typedef struct runner {
    void (*job)(void *user);
    void *user;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic runner_state state;
} runner;

/* False if the thread cannot start; then there is nothing to close. */
bool runner_open(runner *self, void (*job)(void *user), void *user);
/* The runner must be idle for these two. */
void runner_close(runner *self);
void runner_post(runner *self);

/* Returns once the job has run. If the thread has yet to wake, the caller runs it. */
void runner_finish(runner *self);

static inline bool runner_is_idle(const runner *self) {
    return self->state == RUNNER_IDLE;
}

#endif
