/* Many copies within a device, made by as few kernels as their list allows. */
#ifndef TRANSFER_COPY_LIST_H
#define TRANSFER_COPY_LIST_H

#include "backend/backend.h"
#include "backend/rules/copies.h"

typedef struct copy_list {
    device *device;
    queue *in;
    int64_t items;
    copies_job job;
} copy_list;

void copy_list_open(copy_list *self, device *target, queue *in);
/* The copies may run in any order, and some are queued only by copy_list_flush. */
ferry_status copy_list_add(copy_list *self, char *to, const char *from, int64_t bytes);
ferry_status copy_list_flush(copy_list *self);

#endif
