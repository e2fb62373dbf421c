#include "support/workers.h"

#include "support/cores.h"
#include "support/integer.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MAX_JOBS = 8,
    /* Waking a thread takes longer than a 1 MB transfer, so they stay up for the next call. */
    SPIN_NANOSECONDS = 200000,
    MAX_LANES = 64
};

typedef struct job {
    _Alignas(CACHE_LINE) atomic_int seats; /* that are free; it may go below 0 */
    atomic_int inside;                     /* threads that have a seat, or are asking for one */
    atomic_bool taken;
    void (*help)(void *);
    void *user;
} job;

struct workers {
    job jobs[MAX_JOBS];
    _Alignas(CACHE_LINE) atomic_uint posts;
    atomic_bool stopping;
    _Alignas(CACHE_LINE) atomic_int sleeping;
    atomic_int started, numbered;
    int threads;
    pthread_mutex_t starting;
    pthread_t handles[MAX_THREADS];
};

/* From 1 in a pool's threads, and 0 in the program's. */
static _Thread_local int own_number;

static void wake(workers *pool, int count) {
    if (count > 0 && atomic_load(&pool->sleeping))
        syscall(SYS_futex, &pool->posts, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

/* The caller wakes only two threads, as each costs it microseconds; those wake the rest. */
static bool help_one_job(workers *pool, bool just_woke) {
    for (job *open = pool->jobs; open < pool->jobs + MAX_JOBS; open++) {
        if (atomic_load(&open->seats) <= 0) continue;
        atomic_fetch_add(&open->inside, 1);
        const int seats = atomic_fetch_sub(&open->seats, 1);
        if (seats > 0 && just_woke) wake(pool, seats - 1);
        if (seats > 0) open->help(open->user);
        atomic_fetch_sub(&open->inside, 1);
        if (seats > 0) return true;
    }
    return false;
}

/* Returns whether it had to sleep. */
static bool wait_for_post(workers *pool, unsigned seen, int64_t spin_until) {
    while (clock_nanoseconds() < spin_until)
        for (int i = 0; i < 16; i++) {
            if (atomic_load(&pool->posts) != seen) return false;
            spin_pause();
        }
    atomic_fetch_add(&pool->sleeping, 1);
    syscall(SYS_futex, &pool->posts, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&pool->sleeping, 1);
    return true;
}

static void *serve(void *argument) {
    workers *pool = argument;
    own_number = ++pool->numbered;
    bool just_woke = false;
    for (;;) {
        unsigned seen = atomic_load(&pool->posts);
        if (atomic_load(&pool->stopping)) return NULL;
        just_woke = !help_one_job(pool, just_woke) &&
                    wait_for_post(pool, seen, clock_nanoseconds() + SPIN_NANOSECONDS);
    }
}

bool thread_start(pthread_t *thread, void *(*body)(void *), void *user) {
    sigset_t all, callers;
    sigfillset(&all);
    /* The program's handlers are for its own threads, but a fault must still reach them. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &callers);
    const int error = pthread_create(thread, NULL, body, user);
    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return !error;
}

/* A thread that cannot start is no error: the caller does its share, and tries again next time. */
static void start_threads(workers *pool, int wanted) {
    if (atomic_load(&pool->started) >= wanted || pthread_mutex_trylock(&pool->starting)) return;
    for (int next = atomic_load(&pool->started); next < wanted; next++) {
        if (!thread_start(&pool->handles[next], serve, pool)) break;
        atomic_store(&pool->started, next + 1);
    }
    pthread_mutex_unlock(&pool->starting);
}

workers *workers_create(int threads) {
    workers *pool = aligned_alloc(CACHE_LINE, sizeof *pool);
    if (!pool) return NULL;
    memset(pool, 0, sizeof *pool);
    pool->threads = threads;
    pthread_mutex_init(&pool->starting, NULL);
    return pool;
}

void workers_destroy(workers *pool) {
    if (!pool) return;
    atomic_store(&pool->stopping, true);
    atomic_fetch_add(&pool->posts, 1);
    wake(pool, MAX_THREADS);
    for (int i = 0; i < atomic_load(&pool->started); i++) pthread_join(pool->handles[i], NULL);
    pthread_mutex_destroy(&pool->starting);
    free(pool);
}

int workers_threads(const workers *pool) {
    return pool->threads;
}

static job *post(workers *pool, int seats, void (*help)(void *), void *user) {
    for (job *open = pool->jobs; open < pool->jobs + MAX_JOBS; open++) {
        if (atomic_exchange(&open->taken, true)) continue;
        open->help = help;
        open->user = user;
        atomic_store(&open->seats, seats);
        atomic_fetch_add(&pool->posts, 1);
        int awake = atomic_load(&pool->started) - atomic_load(&pool->sleeping);
        wake(pool, (int)min64(2, seats - awake));
        start_threads(pool, seats);
        return open;
    }
    return NULL;
}

void workers_run(workers *pool, int64_t helpers, void (*lead)(void *), void (*help)(void *),
                 void *user) {
    int seats = (int)min64(helpers, pool->threads - 1);
    job *open = seats > 0 ? post(pool, seats, help, user) : NULL;
    lead(user);
    if (!open) return;
    atomic_store(&open->seats, 0);
    for (int waited = 0; atomic_load(&open->inside);) wait_a_little(&waited);
    atomic_store(&open->taken, false);
}

/* A loop's range is cut into lanes. A thread starts in its own, so that a repeated call finds its
 * data in that core's cache, and then helps in the others. */
typedef struct lane {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} lane;

typedef struct loop {
    int64_t share;
    void (*body)(void *user, int64_t first, int64_t last);
    void *user;
    int lane_count;
    lane lanes[MAX_LANES];
} loop;

static void take_shares(void *argument) {
    loop *work = argument;
    for (int turn = 0, start = own_number; turn < work->lane_count; turn++) {
        lane *part = &work->lanes[(start + turn) % work->lane_count];
        while (atomic_load_explicit(&part->next, memory_order_relaxed) < part->end) {
            const int64_t first = atomic_fetch_add(&part->next, work->share);
            if (first < part->end)
                work->body(work->user, first, min64(first + work->share, part->end));
        }
    }
}

void workers_for(workers *pool, int64_t count, int64_t grain,
                 void (*body)(void *user, int64_t first, int64_t last), void *user) {
    enum { SHARES_PER_THREAD = 16 };
    if (count <= 0) return;
    if (count <= grain || pool->threads == 1) {
        body(user, 0, count);
        return;
    }
    const int64_t grains = divide_up(count, grain);
    loop work;
    work.share = grain * max64(1, grains / ((int64_t)pool->threads * SHARES_PER_THREAD));
    work.body = body;
    work.user = user;
    work.lane_count = (int)min64(min64(pool->threads, MAX_LANES), grains);
    const int64_t each = grains / work.lane_count, longer = grains % work.lane_count;
    for (int i = 0; i < work.lane_count; i++) {
        const int64_t first = i ? work.lanes[i - 1].end : 0;
        atomic_init(&work.lanes[i].next, first);
        work.lanes[i].end = first + min64(count - first, (each + (i < longer)) * grain);
    }
    workers_run(pool, grains - 1, take_shares, take_shares, &work);
}
