/* Makes the nth host allocation, thread start or backend call fail. The linker's --wrap sends the
 * library's calls of the allocator and of pthread_create here. */
#ifndef TESTS_FAULTS_INJECT_H
#define TESTS_FAULTS_INJECT_H

#include <stdbool.h>
#include <stdint.h>

typedef enum fault {
    ONE_ALLOCATION,
    EVERY_LATER_ALLOCATION, /* so that cleaning up cannot allocate either */
    THREAD_START,
    BACKEND_CALL,
    FAULT_KINDS
} fault;

void inject_arm(fault kind, int64_t n);
/* Returns whether the fault was reached. */
bool inject_disarm(void);

/* Blocks that are not freed, and threads that are not joined. */
int64_t inject_live_blocks(void);
int64_t inject_live_threads(void);

#endif
