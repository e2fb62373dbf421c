#include "backend/cpu/background.h"

#include "base/workers.h"

#include <stdlib.h>

typedef struct posted_call {
    struct posted_call *next;
    void (*function)(void *);
    void *user;
} posted_call;

void background_open(background *self) {
    *self = (background){.end = &self->first};
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
}

/* With the lock held, runs the next function, or else sleeps until something changes. */
static void run_or_sleep(background *self) {
    posted_call *next = self->first;
    if (!next || self->is_running) {
        pthread_cond_wait(&self->changed, &self->lock);
        return;
    }
    if (!(self->first = next->next)) self->end = &self->first;
    self->is_running = true;
    pthread_mutex_unlock(&self->lock);
    next->function(next->user);
    free(next);
    pthread_mutex_lock(&self->lock);
    self->is_running = false;
    self->done++;
    pthread_cond_broadcast(&self->changed);
}

static void *serve(void *argument) {
    background *self = argument;
    pthread_mutex_lock(&self->lock);
    while (!self->is_stopping) run_or_sleep(self);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

void background_close(background *self) {
    pthread_mutex_lock(&self->lock);
    self->is_stopping = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->has_thread) pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

ferry_status background_post(background *self, void (*function)(void *), void *user) {
    posted_call *added = malloc(sizeof *added);
    if (!added) return FAIL_HOST_MEMORY("a task");
    *added = (posted_call){NULL, function, user};
    pthread_mutex_lock(&self->lock);
    *self->end = added;
    self->end = &added->next;
    const int64_t count = ++self->posted;
    if (!self->has_thread) self->has_thread = thread_start(&self->thread, serve, self);
    const bool has_thread = self->has_thread;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
    if (!has_thread) background_wait(self, count);
    return FERRY_OK;
}

void background_wait(background *self, int64_t count) {
    if (self->done >= count) return;
    pthread_mutex_lock(&self->lock);
    while (self->done < count) run_or_sleep(self);
    pthread_mutex_unlock(&self->lock);
}
