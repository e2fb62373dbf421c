/* The CPU backend's one queue: host functions that a thread of its own runs in order. */
#ifndef BACKEND_CPU_BACKGROUND_H
#define BACKEND_CPU_BACKGROUND_H

#include "base/error.h"

typedef struct background {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct posted_call *first, **end;
    _Atomic int64_t posted, done; /* counts of functions */
    bool is_running, has_thread, is_stopping;
    pthread_t thread;
} background;

void background_open(background *self);
/* Nothing may be left to run. */
void background_close(background *self);
ferry_status background_post(background *self, void (*function)(void *), void *user);
/* Returns once the first `count` functions have run. It runs those that have yet to start. */
void background_wait(background *self, int64_t count);

#endif
