#include "mpi/mover.h"

#include "base/wait.h"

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

bool mover_move_here(mover *self) {
    return !self->has_helper && try_move(self);
}

static void run_helper(void *argument) {
    mover *self = argument;
    self->has_helper = true;
    for (int64_t waited = 0; !self->is_closed;) {
        if (try_move(self))
            waited = 0;
        else
            back_off(&waited);
    }
}

static void run_driver(void *argument) {
    mover *self = argument;
    self->drive_status = self->drive(self->user);
    self->is_closed = true;
}

ferry_status mover_run(mover *self, ferry_context *context, bool wants_helper,
                       ferry_status (*drive)(void *user), void *user) {
    self->drive = drive;
    self->user = user;
    ferry_run_with_helpers(context, wants_helper, run_driver, run_helper, self);
    TRY(self->drive_status);
    const ferry_status status = self->status;
    return status ? FAIL(status, "%s", self->message) : FERRY_OK;
}
