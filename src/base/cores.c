#include "base/cores.h"

#include "base/integer.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LINE_BYTES = 512 };

/* ---- Affinity ---- */

typedef struct openmp_calls {
    int (*place_count)(void);
    int (*core_count)(int place);
    void (*list_cores)(int place, int *cores);
} openmp_calls;

/* Set only if the program is linked with an OpenMP runtime, which may be a static one. */
__attribute__((weak)) int omp_get_num_places(void);
__attribute__((weak)) int omp_get_place_num_procs(int place);
__attribute__((weak)) void omp_get_place_proc_ids(int place, int *cores);

static void add_places(cpu_set_t *cores, openmp_calls openmp) {
    if (!openmp.place_count || !openmp.core_count || !openmp.list_cores) return;
    for (int place = 0, places = openmp.place_count(); place < places; place++) {
        int numbers[CPU_SETSIZE];
        const int count = openmp.core_count(place);
        if (count > CPU_SETSIZE) continue;
        openmp.list_cores(place, numbers);
        for (int i = 0; i < count; i++) CPU_SET((size_t)numbers[i], cores);
    }
}

static int find_openmp_library(struct dl_phdr_info *library, size_t size, void *path) {
    (void)size;
    const char *name = library->dlpi_name;
    if (!strstr(name, "/libgomp") && !strstr(name, "/libomp") && !strstr(name, "/libiomp"))
        return 0;
    snprintf(path, LINE_BYTES, "%s", name);
    return 1;
}

static void find_call(void *slot, void *library, const char *name) {
    void *address = dlsym(library, name);
    memcpy(slot, &address, sizeof address);
}

/* An OpenMP runtime that binds threads has narrowed the main thread's mask before main starts. Its
 * list of places is the only record of the mask that the process began with. */
static void add_openmp_places(cpu_set_t *cores) {
    if (!getenv("OMP_PROC_BIND") && !getenv("OMP_PLACES") && !getenv("GOMP_CPU_AFFINITY") &&
        !getenv("KMP_AFFINITY"))
        return;
    add_places(cores,
               (openmp_calls){omp_get_num_places, omp_get_place_num_procs, omp_get_place_proc_ids});
    /* Python loads its modules' runtimes privately, out of a weak symbol's reach. */
    char path[LINE_BYTES];
    void *library =
        dl_iterate_phdr(find_openmp_library, path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!library) return;
    openmp_calls loaded;
    find_call(&loaded.place_count, library, "omp_get_num_places");
    find_call(&loaded.core_count, library, "omp_get_place_num_procs");
    find_call(&loaded.list_cores, library, "omp_get_place_proc_ids");
    add_places(cores, loaded);
    dlclose(library);
}

void cores_of_process(cpu_set_t *cores) {
    cpu_set_t of_main;
    if (sched_getaffinity(0, sizeof *cores, cores)) CPU_ZERO(cores);
    if (!sched_getaffinity(getpid(), sizeof of_main, &of_main)) CPU_OR(cores, cores, &of_main);
    if (CPU_COUNT(cores) < sysconf(_SC_NPROCESSORS_ONLN)) add_openmp_places(cores);
}

/* ---- Quotas ---- */

static bool read_line(char line[LINE_BYTES], const char *mount, const char *group,
                      const char *name) {
    char path[3 * LINE_BYTES];
    snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
    FILE *file = fopen(path, "re");
    if (!file) return false;
    const bool read = fgets(line, LINE_BYTES, file) != NULL;
    fclose(file);
    return read;
}

/* Version 2 of cgroups has the quota and its period in one file, and version 1 in two. */
static int64_t quota_of_group(const char *mount, const char *group) {
    char quota[LINE_BYTES], period_line[LINE_BYTES], *period = period_line;
    if (read_line(quota, mount, group, "cpu.max"))
        period = quota + strcspn(quota, " ");
    else if (!read_line(quota, mount, group, "cpu.cfs_quota_us") ||
             !read_line(period, mount, group, "cpu.cfs_period_us"))
        return INT32_MAX;
    const int64_t time = strtoll(quota, NULL, 10), each = strtoll(period, NULL, 10);
    return time > 0 && each > 0 ? min64(divide_up(time, each), INT32_MAX) : INT32_MAX;
}

/* The tightest quota from a group up to the root. A container sees its own group as the root. */
static int64_t quota_along(const char *mount, char *group) {
    int64_t cores = INT32_MAX;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = '\0';
        cores = min64(cores, quota_of_group(mount, group));
    }
    return cores;
}

int cores_in_cgroup(const char *root) {
    char line[LINE_BYTES], mount[2 * LINE_BYTES];
    snprintf(mount, sizeof mount, "%s/proc/self/cgroup", root);
    FILE *file = fopen(mount, "re");
    int64_t cores = INT32_MAX;
    /* A line is "number:controllers:group", with no controllers in version 2. */
    while (file && fgets(line, sizeof line, file)) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group) continue;
        *group++ = '\0';
        if (*controllers && !strstr(controllers, "cpu")) continue;
        snprintf(mount, sizeof mount, "%s/sys/fs/cgroup/%s", root, controllers);
        cores = min64(cores, quota_along(mount, group));
    }
    if (file) fclose(file);
    return (int)cores;
}

int cores_allowed(void) {
    cpu_set_t cores;
    cores_of_process(&cores);
    const int64_t count = CPU_COUNT(&cores) ? CPU_COUNT(&cores) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)clamp64(count, 1, cores_in_cgroup(""));
}
