/* Which fields of ferry_options each kind of call reads. A field that would do nothing is refused.
 */
#ifndef CONTEXT_OPTIONS_H
#define CONTEXT_OPTIONS_H

#include <ferry/ferry.h>
#include <stdbool.h>

/* Every call reads `stream`, `context` and `device`. */
typedef enum option_use {
    OPTIONS_ORDER,    /* those alone */
    OPTIONS_NEW,      /* every field: the call makes an array */
    OPTIONS_TRANSFER, /* a refresh or download */
    OPTIONS_EXPORT,
    OPTIONS_WRAP,
    OPTIONS_APPENDABLE,
    OPTIONS_BATCHES,
    OPTIONS_ITEMS,
    OPTIONS_GRAPH
} option_use;

/* Replaces NULL options by the defaults, and refuses uninitialised ones and fields that the call
 * does not read. Programs often keep one struct for all the calls on an array, so a field may still
 * repeat `made_with`, the options that describe the call's array. That may be NULL. */
ferry_status options_settle(const ferry_options **options, option_use use,
                            const ferry_options *made_with);
/* Whether the fields of options that are not NULL would pass that check. */
bool options_fit(const ferry_options *options, option_use use, const ferry_options *made_with);
/* Refuses a `context` or `device` that is not where the call's data is. */
ferry_status options_check_place(const ferry_options *options, const ferry_context *context);

#endif
