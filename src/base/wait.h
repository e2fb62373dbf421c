/* How a thread waits for another thread, or for the device, when it has nothing to sleep on. */
#ifndef BASE_WAIT_H
#define BASE_WAIT_H

#include "tuning/core.h"

#include <sched.h>
#include <time.h>

static inline int64_t clock_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static inline void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* One step of a wait. It spins at first, then yields, then sleeps, so a long wait burns no core.
 * Set `*steps` to 0 before the wait, and again after progress. */
static inline void back_off(int *steps) {
    if (*steps < BACK_OFF_SPINS + BACK_OFF_YIELDS) ++*steps;
    if (*steps < BACK_OFF_SPINS) {
        for (int i = 0; i < 4; i++) spin_pause();
    } else if (*steps < BACK_OFF_SPINS + BACK_OFF_YIELDS) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){0, BACK_OFF_SLEEP_NANOSECONDS}, NULL);
    }
}

#endif
