/* What every benchmark uses: its arguments, timing, and the table and CSV that it prints.
 *
 *   --only TEXT   run the cases whose names contain TEXT; commas separate alternatives
 *   --csv FILE    append the results to FILE, as
 *                 suite,case,method,bytes,seconds,gb_per_second,ratio,target,verdict
 *   --input FILE  a file of rows, for the benchmarks that take one
 *   --full        also run the slow cases
 *
 * A missed target is printed as such and is no failure; a wrong result is. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include <ferry/ferry.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the arguments, and picks the GPU if there is one (FERRY_BACKEND overrides that). */
void bench_start(const char *suite, int argc, char **argv);
/* Prints how many targets were met, and returns the exit code. */
int bench_finish(void);

bool bench_on_gpu(void);
bool bench_is_full(void);
const char *bench_input(void);

/* Whether --only may want a case whose name starts so: for set-up that several cases share. */
bool bench_wants(const char *prefix);

/* Starts a case, unless --only leaves it out. */
__attribute__((format(printf, 1, 2))) bool bench_case(const char *format, ...);

typedef struct bench_job {
    void (*run)(void *user);
    void *user;
    void (*before)(void *user); /* around each run, untimed; either may be NULL */
    void (*after)(void *user);
    double seconds; /* to spend repeating it; 0 means 0.05 */
} bench_job;

double bench_now(void);

/* The median seconds of a run, after one untimed. It makes three runs at least, or one if that
 * takes more than 50 ms. */
double bench_time(bench_job job);

/* The best of three such medians. It is for baselines, so that a busy moment does not flatter
 * Ferry. */
double bench_best_time(bench_job job);

/* The same as bench_time, but a first run of over a quarter of a second is not repeated. */
double bench_brief_time(bench_job job);

/* The median seconds of two jobs whose runs take turns, so that both meet the same conditions. It
 * lasts as long as the first job asks. */
void bench_time_in_turn(double seconds[2], bench_job first, bench_job second);

/* Keeps every thread to `count` of the cores that the process began with; 0 means all. Returns how
 * many that is. A context counts its cores only when it is made. */
int bench_allow_cores(int count);

/* Prints one method's time for the case's `bytes`, and returns `seconds`. */
double bench_report(const char *method, int64_t bytes, double seconds);

/* Ferry is never to be more than 10% slower than flatten. */
#define NO_SLOWER (1 / 1.1)

/* Prints a ratio against its target. A target of 0 only shows the ratio, as does a run off the GPU.
 */
void bench_at_least(const char *what, double ratio, double target);
void bench_at_most(const char *what, double ratio, double target);

__attribute__((noreturn)) void bench_fail(const char *file, int line, const char *what,
                                          const char *why);

/* A well-mixed function of its argument, for data that threads can make and check in any order. */
static inline uint64_t bench_hash(uint64_t value) {
    value = (value + 1) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
}

/* ---- The device without Ferry, for baselines and checks. On the CPU backend it is the heap. ----
 */

void *bare_allocate(size_t bytes);
void bare_free(void *memory);
void *bare_pin(size_t bytes);
void bare_unpin(void *memory);
/* cudaMemcpy, and a wait for it. */
void bare_copy(void *to, const void *from, size_t bytes);
/* The same as a bench_job's `run`, whose `user` is a block_copy. */
typedef struct block_copy {
    void *to;
    const void *from;
    size_t bytes;
} block_copy;
void bare_copy_block(void *user);
void bare_queue_copy(void *to, const void *from, size_t bytes);
void bare_wait(void);
/* Starts CUDA if there is a GPU. It may come before bench_start. */
void bare_start(void);
/* The bus: the median seconds of one copy of pinned memory, up or down. */
double bare_bus_seconds(size_t bytes, bool uploads);

#ifdef __cplusplus
}
#endif

#define BENCH_CHECK(condition)                                                                     \
    ((condition) ? (void)0 : bench_fail(__FILE__, __LINE__, #condition, "is false"))
#define BENCH_OK(call)                                                                             \
    ((call) ? bench_fail(__FILE__, __LINE__, #call, ferry_last_error()) : (void)0)

#endif
