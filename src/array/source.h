/* Elements that no ferry_host can describe, such as those of an Arrow column with nulls or in
 * chunks. An item with a source can be uploaded or refreshed, and its host gives only the shape. */
#ifndef ARRAY_SOURCE_H
#define ARRAY_SOURCE_H

#include "plan/outline.h"
#include "transfer/transfer.h"

struct ferry_source {
    /* Fills a range of the packed elements, which may start and end within an element. It runs on
     * several threads at once. A fault in the data must have been found before. */
    ferry_status (*read)(const struct ferry_source *self, const outline *lengths,
                         const host_range *range);
    bool is_text; /* each row of the last axis ends in a NUL */
};

#endif
