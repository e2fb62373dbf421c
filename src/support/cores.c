#include "support/cores.h"

#include "support/integer.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { LINE_BYTES = 1024 };

static bool read_line(const char *folder, const char *name, char line[LINE_BYTES]) {
    char path[2 * LINE_BYTES];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    bool read = fgets(line, LINE_BYTES, file) != NULL;
    fclose(file);
    return read;
}

static int64_t cores_in_quota(int64_t quota, int64_t period) {
    return quota > 0 && period > 0 ? divide_up(quota, period) : INT32_MAX;
}

static int64_t version1_quota(void) {
    char quota[LINE_BYTES], period[LINE_BYTES];
    if (!read_line("/cpu", "cpu.cfs_quota_us", quota) ||
        !read_line("/cpu", "cpu.cfs_period_us", period))
        return INT32_MAX;
    return cores_in_quota(strtoll(quota, NULL, 10), strtoll(period, NULL, 10));
}

/* The tightest quota from this process's group up to the root. */
static int64_t version2_quota(void) {
    char line[LINE_BYTES], group[LINE_BYTES] = "";
    FILE *file = fopen("/proc/self/cgroup", "re");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, "0::", 3)) memcpy(group, line + 3, strcspn(line + 3, "\n"));
    if (file) fclose(file);

    int64_t cores = INT32_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        if (!read_line(group, "cpu.max", line)) continue;
        char *period;
        int64_t quota = strtoll(line, &period, 10);
        cores = min64(cores, cores_in_quota(quota, strtoll(period, NULL, 10)));
    }
    return cores;
}

int cores_allowed(void) {
    cpu_set_t mask;
    int64_t cores =
        sched_getaffinity(0, sizeof mask, &mask) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&mask);
    return (int)max64(1, min64(cores, min64(version1_quota(), version2_quota())));
}

int64_t clock_nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void wait_a_little(int *waited) {
    enum { SPINS = 200, YIELDS = 4000, SLEEP_NANOSECONDS = 20000 };
    if (*waited < SPINS + YIELDS) ++*waited;
    if (*waited < SPINS) {
        for (int i = 0; i < 4; i++) spin_pause();
    } else if (*waited < SPINS + YIELDS) {
        sched_yield();
    } else {
        nanosleep(&(struct timespec){0, SLEEP_NANOSECONDS}, NULL);
    }
}
