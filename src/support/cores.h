/* The processor cores this process may use, and how to wait on one. */
#ifndef SUPPORT_CORES_H
#define SUPPORT_CORES_H

#include <stdint.h>

/* From the affinity mask and the cgroup's quota. At least 1. */
int cores_allowed(void);

int64_t clock_nanoseconds(void);

/* One step of a wait for another thread or the device. It spins at first, then yields, then sleeps,
 * so a long wait burns no core. Zero `*waited` before the wait and after progress. */
void wait_a_little(int *waited);

static inline void spin_pause(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
