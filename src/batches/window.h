/* The part of the host data whose lengths are in memory. Lengths take about a byte a row, which is
 * too much for a mapped file of very many rows, so those are measured a window at a time. */
#ifndef BATCHES_WINDOW_H
#define BATCHES_WINDOW_H

#include "array/array.h"

enum { WINDOW_ROWS = 1 << 24 };

typedef struct window {
    const ferry_work *work;
    ferry_host host;
    bool slides;        /* or else it holds all the rows */
    int64_t first, end; /* rows of the whole, counted from 0 */
    int64_t all_rows;
    plan data;
    outline *lengths;
} window;

/* Measures the first window. Close it whatever the status. */
ferry_status window_open(window *self, const ferry_work *work, const ferry_host *host);

/* Moves to the window that holds a row. */
ferry_status window_show(window *self, int64_t row);

void window_close(window *self);

#endif
