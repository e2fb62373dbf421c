/* Ferry uses the cores that the process was given, though OpenMP binds the main thread to one. */
#include "base/cores.h"
#include "base/workers.h"
#include "check.h"

#include <omp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void *count_own_cores(void *count) {
    /* Its starter sets its cores just after starting it. */
    usleep(50000);
    cpu_set_t own;
    CHECK(!sched_getaffinity(0, sizeof own, &own));
    *(int *)count = CPU_COUNT(&own);
    return NULL;
}

/* The parent is not bound, and gave this process its own cores. */
static void threads_get_the_process_cores(void) {
    cpu_set_t given, found;
    CHECK(!sched_getaffinity(getppid(), sizeof given, &given));
    int threads = 0;
#pragma omp parallel reduction(+ : threads)
    threads++;
    CHECK(threads > 0 && omp_get_proc_bind() != omp_proc_bind_false);
    CHECK(!sched_getaffinity(0, sizeof found, &found));
    CHECK_EQUAL(CPU_COUNT(&found), 1);
    cores_of_process(&found);
    CHECK(CPU_EQUAL(&found, &given));

    int count = 0;
    pthread_t thread;
    CHECK(thread_start(&thread, count_own_cores, &count));
    CHECK(!pthread_join(thread, NULL));
    CHECK_EQUAL(count, CPU_COUNT(&given));
}

static char root[] = "cgroups.XXXXXX";
static char made[32][256];
static int made_count;

static void put(const char *name, const char *text) {
    char path[sizeof *made];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (!mkdir(path, 0700)) memcpy(made[made_count++], path, sizeof path);
    }
    memcpy(made[made_count++], path, sizeof path);
    FILE *file = fopen(path, "w");
    CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

static void quotas_are_found(void) {
    CHECK(mkdtemp(root) != NULL);
    CHECK_EQUAL(cores_in_cgroup(root), INT32_MAX);
    put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/batch/job\n");
    put("sys/fs/cgroup/cpu,cpuacct/batch/job/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu,cpuacct/batch/job/cpu.cfs_period_us", "100000\n");
    CHECK_EQUAL(cores_in_cgroup(root), INT32_MAX);
    put("sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_quota_us", "250000\n");
    put("sys/fs/cgroup/cpu,cpuacct/batch/cpu.cfs_period_us", "100000\n");
    CHECK_EQUAL(cores_in_cgroup(root), 3);
    put("proc/self/cgroup", "0::/user/job\n");
    put("sys/fs/cgroup/user/job/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/cpu.max", "400000 50000\n");
    CHECK_EQUAL(cores_in_cgroup(root), 8);
    while (made_count) remove(made[--made_count]);
    CHECK(!rmdir(root));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    threads_get_the_process_cores();
    quotas_are_found();
    return test_finish();
}
