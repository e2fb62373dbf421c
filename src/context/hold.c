#include "context/hold.h"

#include "base/error.h"
#include "base/wait.h"

#include <stdlib.h>

/* CUDA reports a graph's end from a thread of its own, which nobody can wait for. That takes well
 * under a millisecond, unless the machine is too busy to run the thread. */
enum { REPORT_NANOSECONDS = 500000000, REPORT_POLL_NANOSECONDS = 50000 };

struct ferry_hold {
    ferry_hold *next;
    uint64_t capture;
    atomic_int owners; /* the list and the graph, either of which may end first */
};

/* Several threads may capture calls that read one array. */
static pthread_mutex_t adding = PTHREAD_MUTEX_INITIALIZER;

static void let_go(void *hold) {
    if (atomic_fetch_sub(&((ferry_hold *)hold)->owners, 1) == 1) free(hold);
}

static bool has_capture(const ferry_hold *first, uint64_t capture) {
    while (first && first->capture != capture) first = first->next;
    return first;
}

ferry_status hold_find(bool *is_found, ferry_hold *const *holds, const ferry_work *work) {
    device *target = work_device(work);
    uint64_t capture;
    TRY(target->backend->capture_id(target, &capture, work->stream));
    *is_found = has_capture(*holds, capture);
    return FERRY_OK;
}

static ferry_status add_hold(ferry_hold **holds, const ferry_work *work) {
    device *target = work_device(work);
    uint64_t capture;
    TRY(target->backend->capture_id(target, &capture, work->stream));
    if (ferry_is_held(holds) && has_capture(*holds, capture)) return FERRY_OK;
    ferry_hold *added = malloc(sizeof *added);
    if (!added) return FAIL_HOST_MEMORY("capturing a call");
    *added = (ferry_hold){*holds, capture, 2};
    *holds = added;
    return target->backend->on_graph_end(target, let_go, added, work->stream);
}

ferry_status ferry_hold_for_graph(ferry_hold **holds, const ferry_work *work) {
    if (!work->is_captured) return FERRY_OK;
    pthread_mutex_lock(&adding);
    const ferry_status status = add_hold(holds, work);
    pthread_mutex_unlock(&adding);
    return status;
}

static void unlink_hold(ferry_hold **link) {
    ferry_hold *first = *link;
    *link = first->next;
    let_go(first);
}

bool ferry_is_held(ferry_hold **holds) {
    for (ferry_hold **link = holds; *link;) {
        if ((*link)->owners == 1)
            unlink_hold(link);
        else
            link = &(*link)->next;
    }
    return *holds;
}

void ferry_drop_holds(ferry_hold **holds) {
    while (*holds) unlink_hold(holds);
}

bool hold_outlasts_wait(ferry_hold **holds) {
    if (!*holds) return false;
    const int64_t deadline = clock_nanoseconds() + REPORT_NANOSECONDS;
    while (ferry_is_held(holds) && clock_nanoseconds() < deadline)
        nanosleep(&(struct timespec){0, REPORT_POLL_NANOSECONDS}, NULL);
    return *holds;
}
