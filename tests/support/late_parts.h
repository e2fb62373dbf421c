/* What the two files of the late backend share. */
#ifndef TESTS_LATE_PARTS_H
#define TESTS_LATE_PARTS_H

#include "backend/backend.h"
#include "base/error.h"
#include "check.h"
#include "late_backend.h"

extern pthread_mutex_t late_lock;
extern int64_t live_objects;

static inline void unlock(const int *unused) {
    (void)unused;
    pthread_mutex_unlock(&late_lock);
}
#define LOCKED                                                                                     \
    __attribute__((cleanup(unlock), unused)) const int held = pthread_mutex_lock(&late_lock)

/* The backend's own memory is not Ferry's, so a test that makes malloc fail must not reach it. */
void *own_memory(size_t bytes);
/* Fails with `status` if this is the call that late_fail_call chose. */
ferry_status maybe_fail(ferry_status status, const char *call);

/* The operations of late_memory.c. */
ferry_status late_allocate_device(device *self, void **memory, size_t bytes);
ferry_status late_release(device *self, void *memory, queue *after);
ferry_status late_trim(device *self);
ferry_status late_pin(device *self, void **memory, size_t bytes);
void late_unpin(device *self, void *memory);
registration late_register(device *self, void *first, size_t bytes, bool is_read_only);
void late_unregister(device *self, void *first);
const char *late_pinned_end(device *self, const void *address);
memory_kind late_classify(device *self, const void *address, size_t bytes);
int64_t late_reach(device *self, const void *address, int64_t bytes);

#endif
