#include "base/runner.h"

#include "base/workers.h"

static void announce(runner *self, runner_state state) {
    pthread_mutex_lock(&self->lock);
    self->state = state;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_broadcast(&self->changed);
}

static bool claim(runner *self) {
    runner_state posted = RUNNER_POSTED;
    return atomic_compare_exchange_strong(&self->state, &posted, RUNNER_BUSY);
}

/* Returns false when it is time to stop. */
static bool wait_for_job(runner *self) {
    pthread_mutex_lock(&self->lock);
    while (!claim(self) && self->state != RUNNER_STOPPING)
        pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
    return self->state != RUNNER_STOPPING;
}

static void *serve(void *argument) {
    runner *self = argument;
    while (wait_for_job(self)) {
        self->job(self->user);
        announce(self, RUNNER_IDLE);
    }
    return NULL;
}

static void end_locks(runner *self) {
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}

bool runner_open(runner *self, void (*job)(void *user), void *user) {
    self->job = job;
    self->user = user;
    atomic_init(&self->state, RUNNER_IDLE);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    if (thread_start(&self->thread, serve, self)) return true;
    end_locks(self);
    return false;
}

void runner_close(runner *self) {
    announce(self, RUNNER_STOPPING);
    pthread_join(self->thread, NULL);
    end_locks(self);
}

void runner_post(runner *self) {
    announce(self, RUNNER_POSTED);
}

void runner_finish(runner *self) {
    if (claim(self)) {
        self->job(self->user);
        self->state = RUNNER_IDLE;
        return;
    }
    pthread_mutex_lock(&self->lock);
    while (self->state != RUNNER_IDLE) pthread_cond_wait(&self->changed, &self->lock);
    pthread_mutex_unlock(&self->lock);
}
