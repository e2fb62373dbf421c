/* The lengths and steps of ferry_blocks, which belong to a whole block and not to one row. Blocks
 * are numbered from 0 within the plan. */
#ifndef PLAN_BLOCKS_H
#define PLAN_BLOCKS_H

#include "plan/plan.h"

bool block_has_no_elements(const plan *data, int64_t block);
int64_t block_step(const plan *data, int axis, int64_t block);

/* Reads the lengths of rows of an axis, given that the axes above it are measured. */
ferry_status blocks_read_lengths(const plan *data, int axis, int64_t first, int count,
                                 int64_t *lengths);

/* Once all axes are measured: checks the blocks' steps, and finds those that do not really vary.
 * If the last axis's still does, it adds an axis of length 1, so that leaf rows have one step. */
ferry_status blocks_settle_steps(plan *data, outline *lengths);

#endif
