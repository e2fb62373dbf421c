/* The processor cores that this process may use. */
#ifndef BASE_CORES_H
#define BASE_CORES_H

#include <sched.h>

/* The cores that the process was given, by taskset, mpirun or a cpuset. They may be more than the
 * calling thread's own, since OpenMP binds that thread to one of them. */
void cores_of_process(cpu_set_t *cores);
/* How many of those its cgroup's quota lets it keep busy. At least 1. */
int cores_allowed(void);
/* That quota in cores, or INT32_MAX. `root` is "" but in tests, which bring their own files. */
int cores_in_cgroup(const char *root);

#endif
