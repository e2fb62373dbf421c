#include "mpi/mover.h"

#include <stdio.h>

int64_t mover_queue(mover *self, move next) {
    self->moves[self->queued % MOST_MOVES] = next;
    return ++self->queued;
}

static bool try_move(mover *self) {
    if (atomic_exchange(&self->is_moving, true)) return false;
    const bool has_work = self->done < self->queued;
    if (has_work && !self->status) {
        const move *next = &self->moves[self->done % MOST_MOVES];
        const ferry_status status =
            next->end.move(next->end.user, next->buffer, next->chunk.first, next->chunk.count);
        if (status) snprintf(self->message, sizeof self->message, "%s", ferry_last_error());
        self->status = status;
    }
    self->done += has_work;
    self->is_moving = false;
    return has_work;
}

bool mover_help_out(mover *self) {
    return !self->has_helper && try_move(self);
}

static void help(mover *self) {
    self->has_helper = true;
    for (double idle_since = 0; !self->is_closed;) {
        if (try_move(self))
            idle_since = 0;
        else
            team_pause(&idle_since);
    }
}

typedef struct cast {
    mover *mover;
    pthread_t caller;
    ferry_status (*drive)(void *user);
    void *user;
    ferry_status status;
} cast;

/* A loop of two has one helper at most, which stays in its first turn, so the caller gets one. */
static void take_role(void *user, int64_t first, int64_t last) {
    (void)first, (void)last;
    cast *roles = user;
    if (!pthread_equal(pthread_self(), roles->caller)) {
        help(roles->mover);
    } else if (!roles->mover->is_closed) {
        roles->status = roles->drive(roles->user);
        roles->mover->is_closed = true;
    }
}

ferry_status mover_run(mover *self, ferry_context *context, bool wants_helper,
                       ferry_status (*drive)(void *user), void *user) {
    cast roles = {self, pthread_self(), drive, user, FERRY_OK};
    ferry_parallel_for_(context, wants_helper ? 2 : 1, 1, take_role, &roles);
    TRY(roles.status);
    const ferry_status status = self->status;
    return status ? FAIL(status, "%s", self->message) : FERRY_OK;
}
