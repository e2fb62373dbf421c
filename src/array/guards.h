/* The guards after an array's rows; see plan/guards.h. */
#ifndef ARRAY_GUARDS_H
#define ARRAY_GUARDS_H

#include "array/array.h"

/* Queues the writing of their pattern. */
ferry_status array_queue_guards(const ferry_array *self, const ferry_work *work, queue *in);

/* Waits for the work's stream. If a kernel has changed a guard, it names the row, and mends them
 * all. It does nothing for an array with no guards, or in a call that must not wait. */
ferry_status array_check_guards(const ferry_array *self, const ferry_work *work);

#endif
