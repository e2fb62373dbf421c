#include "bench.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_RUNS = 2001 };

static const char *suite_name, *only, *input;
static FILE *csv;
static char case_name[160];
static bool is_full, on_gpu;
static int met, missed;

void bench_fail(const char *file, int line, const char *what, const char *why) {
    fprintf(stderr, "%s:%d: %s: %s: %s\n", file, line, case_name, what, why);
    exit(1);
}

static void read_arguments(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const bool has_value = i + 1 < argc;
        if (strcmp(argv[i], "--full") == 0) {
            is_full = true;
        } else if (has_value && strcmp(argv[i], "--only") == 0) {
            only = argv[++i];
        } else if (has_value && strcmp(argv[i], "--input") == 0) {
            input = argv[++i];
        } else if (has_value && !csv && strcmp(argv[i], "--csv") == 0) {
            csv = fopen(argv[++i], "a");
            if (!csv) bench_fail(__FILE__, __LINE__, argv[i], "cannot be opened");
        } else {
            fprintf(stderr, "usage: %s [--only TEXT] [--csv FILE] [--input FILE] [--full]\n",
                    argv[0]);
            exit(2);
        }
    }
}

void bench_start(const char *suite, int argc, char **argv) {
    suite_name = suite;
    setvbuf(stdout, NULL, _IOLBF, 0);
    read_arguments(argc, argv);
    if (csv && fseek(csv, 0, SEEK_END) == 0 && ftell(csv) == 0)
        fputs("suite,case,method,bytes,seconds,gb_per_second,ratio,target,verdict\n", csv);

    BENCH_OK(ferry_configure(&(ferry_context_options){.backend = FERRY_BACKEND_ANY}));
    const ferry_host nothing = ferry_dense1((char *)NULL, 0);
    ferry_array *probe;
    BENCH_OK(ferry_create(&probe, &nothing, NULL));
    on_gpu = ferry_info_of(probe).backend == FERRY_BACKEND_CUDA;
    BENCH_OK(ferry_free(probe));
    printf("== %s, on the %s ==\n", suite, on_gpu ? "GPU" : "CPU");
}

int bench_finish(void) {
    if (met + missed) printf("\n%s: %d targets met, %d missed\n", suite_name, met, missed);
    ferry_shutdown();
    return csv && fclose(csv) != 0;
}

bool bench_on_gpu(void) {
    return on_gpu;
}

bool bench_is_full(void) {
    return is_full;
}

const char *bench_input(void) {
    return input;
}

static bool is_wanted(const char *name) {
    for (const char *word = only; word && *word; word += strspn(word, ",")) {
        const size_t length = strcspn(word, ",");
        if (memmem(name, strlen(name), word, length)) return true;
        word += length;
    }
    return !only;
}

bool bench_wants(const char *prefix) {
    return is_wanted(prefix) || strstr(only, prefix);
}

bool bench_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(case_name, sizeof case_name, format, arguments);
    va_end(arguments);
    if (!is_wanted(case_name)) return false;
    printf("\n%s\n", case_name);
    return true;
}

double bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double time_once(const bench_job *job) {
    if (job->before) job->before(job->user);
    const double start = bench_now();
    job->run(job->user);
    const double seconds = bench_now() - start;
    if (job->after) job->after(job->user);
    return seconds;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times, int runs) {
    qsort(times, (size_t)runs, sizeof *times, compare_doubles);
    return (times[runs / 2] + times[(runs - 1) / 2]) / 2;
}

static double end_of(const bench_job *job) {
    return bench_now() + (job->seconds > 0 ? job->seconds : 0.05);
}

static double time_warm(const bench_job *job) {
    double times[MOST_RUNS];
    const double end = end_of(job);
    times[0] = time_once(job);
    const int least = times[0] > 0.05 ? 1 : 3;
    int runs = 1;
    while (runs < MOST_RUNS && (runs < least || bench_now() < end)) times[runs++] = time_once(job);
    return median(times, runs);
}

double bench_time(bench_job job) {
    time_once(&job);
    return time_warm(&job);
}

double bench_brief_time(bench_job job) {
    const double first = time_once(&job);
    return first > 0.25 ? first : time_warm(&job);
}

/* The order within each pair is random, so that nothing periodic falls on one side alone. */
void bench_time_in_turn(double seconds[2], bench_job first, bench_job second) {
    enum { LEAST_PAIRS = 5 };
    const bench_job *jobs[] = {&first, &second};
    double times[2][MOST_RUNS];
    for (int side = 0; side < 2; side++) time_once(jobs[side]);
    const double end = end_of(&first);
    int pairs = 0;
    for (; pairs < MOST_RUNS && (pairs < LEAST_PAIRS || bench_now() < end); pairs++) {
        const int leader = (int)(bench_hash((uint64_t)pairs) & 1);
        times[leader][pairs] = time_once(jobs[leader]);
        times[!leader][pairs] = time_once(jobs[!leader]);
    }
    for (int side = 0; side < 2; side++) seconds[side] = median(times[side], pairs);
}

double bench_best_time(bench_job job) {
    double best = bench_time(job);
    for (int again = 0; again < 2; again++) best = fmin(best, bench_time(job));
    return best;
}

int bench_allow_cores(int count) {
    static cpu_set_t all;
    if (!CPU_COUNT(&all)) BENCH_CHECK(!sched_getaffinity(0, sizeof all, &all));
    cpu_set_t some = all;
    for (int core = CPU_SETSIZE - 1; count && CPU_COUNT(&some) > count; core--)
        CPU_CLR(core, &some);
    DIR *threads = opendir("/proc/self/task");
    BENCH_CHECK(threads != NULL);
    for (const struct dirent *entry; (entry = readdir(threads));) {
        const pid_t thread = (pid_t)strtol(entry->d_name, NULL, 10);
        BENCH_CHECK(!sched_setaffinity(thread, sizeof some, &some) || errno == ESRCH);
    }
    closedir(threads);
    return CPU_COUNT(&some);
}

double bench_report(const char *method, int64_t bytes, double seconds) {
    const double rate = (double)bytes / seconds * 1e-9;
    const bool is_short = seconds < 1e-3;
    printf("  %-44s %10.2f %s %9.2f GB/s\n", method, seconds * (is_short ? 1e6 : 1e3),
           is_short ? "us" : "ms", rate);
    if (csv)
        fprintf(csv, "%s,\"%s\",\"%s\",%lld,%.9f,%.4f,,,\n", suite_name, case_name, method,
                (long long)bytes, seconds, rate);
    return seconds;
}

static void report_ratio(const char *what, double ratio, double target, const char *sign,
                         bool is_met) {
    char goal[32] = "";
    const char *verdict = "";
    if (target > 0 && on_gpu) {
        snprintf(goal, sizeof goal, "%s %g", sign, target);
        verdict = is_met ? "met" : "MISSED";
        met += is_met;
        missed += !is_met;
    }
    printf("  > %-42s %10.2f    %-9s %s\n", what, ratio, goal, verdict);
    if (csv)
        fprintf(csv, "%s,\"%s\",\"%s\",,,,%.4f,%s,%s\n", suite_name, case_name, what, ratio, goal,
                verdict);
}

void bench_at_least(const char *what, double ratio, double target) {
    report_ratio(what, ratio, target, ">=", ratio >= target);
}

void bench_at_most(const char *what, double ratio, double target) {
    report_ratio(what, ratio, target, "<=", ratio <= target);
}
