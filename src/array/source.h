/* Data that no ferry_host can describe, such as an Arrow column with nulls or in chunks. An item
 * with a source can be uploaded or refreshed, and what its host says is for the source to read. */
#ifndef ARRAY_SOURCE_H
#define ARRAY_SOURCE_H

#include "plan/plan.h"
#include "transfer/engine.h"

struct ferry_source {
    /* Takes the place of plan_measure. Every fault in the data must be found here, since a refresh
     * writes as it reads. */
    ferry_status (*measure)(plan *data, outline *lengths, const ferry_host *host,
                            const plan_tools *tools);
    /* Takes the place of rows_segment: sets the host side of the packed elements. */
    ferry_status (*open)(segment *elements, const plan *data);
    bool is_text; /* each row of the last axis ends in a NUL */
};

#endif
