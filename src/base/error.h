/* This thread's last error. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "extend.h"
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum { MESSAGE_BYTES = 512 };

/* Sets the message, and is `status`. A macro, so that compilers see that the result is not OK. */
#define FAIL(status, ...) (ferry_fail(status, __VA_ARGS__), (status))

/* Returns from the function if `call` failed. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        ferry_status tried_ = (call);                                                              \
        if (tried_) return tried_;                                                                 \
    } while (0)

#define FAIL_HOST_MEMORY(what) FAIL(FERRY_ERROR_HOST_MEMORY, "out of host memory for %s", what)

/* Refuses a NULL argument by name. */
#define REQUIRE(argument)                                                                          \
    do {                                                                                           \
        if (!(argument)) return FAIL(FERRY_ERROR_ARGUMENT, "the argument %s is NULL", #argument);  \
    } while (0)

/* Every query whose answer is meant for a kernel passes its status through this, since a NULL
 * usually goes there unchecked. A failure is counted, for launches to see, and its message is kept
 * as a clause to end the report of that kernel's crash with; "" if there was none. */
ferry_status error_note_query(ferry_status status);
const char *error_null_pointer_note(void);

/* An error on its way from one thread to another. */
typedef struct saved_error {
    ferry_status status;
    int64_t needed;
    char message[MESSAGE_BYTES];
} saved_error;

void error_save(saved_error *error, ferry_status status);
ferry_status error_restore(const saved_error *error);

/* These go round steps whose failure is not the call's, and leave the last error as it was. */
void error_set_aside(saved_error *error);
void error_put_back(const saved_error *error);

/* The error with the lowest position among those that several threads meet. */
typedef struct first_error {
    atomic_bool failed;
    pthread_mutex_t lock;
    int64_t position;
    saved_error error;
} first_error;

void first_error_start(first_error *first);
/* Takes this thread's message, unless `status` is FERRY_OK. */
void first_error_offer(first_error *first, int64_t position, ferry_status status);
/* Makes it the calling thread's error, once the other threads have ended. */
ferry_status first_error_finish(first_error *first);

/* Refuses a public struct whose reserved words are set: it is uninitialised, or from a newer Ferry.
 */
ferry_status error_check_reserved(const uint64_t *words, size_t bytes, const char *struct_name);

#endif
