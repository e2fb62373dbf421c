/* A caller's graph keeps pointing at whatever its captured work used, and Ferry sees neither its
 * replays nor its end. A "hold" is one graph's claim on one such thing: an array's lengths, a block
 * of scratch memory or a plan. The thing keeps a list of them, and the backend ends a hold once its
 * graph has been destroyed and has no replay left to run. extend.h has the rest of the calls. */
#ifndef CONTEXT_HOLD_H
#define CONTEXT_HOLD_H

#include "context/context.h"

/* Whether the graph that the work is being captured into is in the list. */
ferry_status hold_find(bool *is_found, ferry_hold *const *holds, const ferry_work *work);

/* Like ferry_is_held, but gives the backend time to report graphs that were just destroyed. */
bool hold_outlasts_wait(ferry_hold **holds);

#endif
