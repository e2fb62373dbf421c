/* Runs a trial once for each of its allocations, thread starts and backend calls, failing that one.
 * Each attempt starts with no context, so that first-use work fails too. */
#ifndef TESTS_FAULTS_ATTEMPTS_H
#define TESTS_FAULTS_ATTEMPTS_H

#include "trial.h"

/* Several processes may make a call together. The faults are then on one, the victim. */
typedef struct party {
    bool is_victim;
    bool (*is_true_anywhere)(bool here); /* NULL for a process on its own */
} party;

void attempt_every_fault(const trial *each, scene *stage, party self);

/* The attempts so far have reached each kind of fault that the backend has. */
void check_every_kind_was_reached(void);

#endif
