/* The device side of a segment of elements: where each one goes in an array, and as what type. */
#ifndef ARRAY_PLACEMENT_H
#define ARRAY_PLACEMENT_H

#include "array/match.h"

/* A conversion between two element types, which catches the first value that does not fit. */
typedef struct conversion {
    const ferry_work *work;
    ferry_element to, from;
    fault_word fault; /* all NULL if every value fits */
    fault_gate gate;
} conversion;

/* On failure there is nothing to finish. */
ferry_status conversion_start(conversion *self, const ferry_work *work, ferry_element to,
                              ferry_element from);

/* One that reports to a word of the caller's, and does nothing once that has a fault. It needs no
 * finishing. */
conversion conversion_behind_gate(const ferry_work *work, ferry_element to, ferry_element from,
                                  fault_word gate);

/* Call it once the work is done, with that work's status. If a value did not fit, it returns
 * FERRY_ERROR_RANGE with that value's ordinal, for conversion_report. Otherwise the ordinal is -1.
 */
ferry_status conversion_finish(conversion *self, ferry_status status, int64_t *ordinal);
ferry_status conversion_report(const conversion *self, ferry_row_name element);

/* Both of those, for ordinals that are an array's own. */
ferry_status conversion_finish_in(conversion *self, ferry_status status, const ferry_array *array);

/* Queues a copy between two shapes of the same lengths. The range is in bytes of a packed stream of
 * elements of `element_bytes`. */
ferry_status conversion_queue(const conversion *self, const ferry_shape *to,
                              const ferry_shape *from, int64_t first_byte, int64_t bytes,
                              int64_t element_bytes, queue *in);

/* Queues a look for a value that does not fit among `count` elements of `from`, from ordinal
 * `first`. It writes nothing but the fault, and does nothing if every value must fit. */
ferry_status conversion_check(const conversion *self, const ferry_shape *from, int64_t first,
                              int64_t count, queue *in);
/* Looks through the host side of an upload's segment likewise, and is finished when it returns.
 * Gives the ordinal of the first value that does not fit, or -1. */
ferry_status conversion_check_host(const conversion *self, const segment *elements,
                                   int64_t *ordinal);

typedef struct placement {
    conversion conversion;
    direction direction;
    array_part part;
} placement;

/* Where the elements are, if they lie in the array just as they cross the bus; or NULL. */
char *placement_block(const placement *place);
/* Sets the device side of a segment. The placement must outlive the transfer. */
void placement_apply(segment *elements, placement *place);

#endif
