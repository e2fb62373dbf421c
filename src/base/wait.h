/* How a thread waits for another thread, or for the device, when it has nothing to sleep on. */
#ifndef BASE_WAIT_H
#define BASE_WAIT_H

#include "tuning/core.h"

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

static inline void nap(void) {
    nanosleep(&(struct timespec){0, NAP_NANOSECONDS}, NULL);
}

/* One step of a wait. It spins at first and then naps, so a long wait burns no core. It never
 * yields, which on a busy host gives the core away for milliseconds. Set `*since` to 0 before the
 * wait, and again after progress. */
static inline void back_off(int64_t *since) {
    const int64_t now = clock_nanoseconds();
    if (!*since) *since = now;
    if (now - *since < WAIT_SPIN_NANOSECONDS)
        spin_pause();
    else
        nap();
}

#endif
