#include "base/workers.h"

#include "base/cores.h"
#include "base/integer.h"
#include "base/wait.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_JOBS = 16, MAX_PARTS = 32 };

typedef struct job {
    _Alignas(CACHE_LINE) atomic_int seats; /* that are free; it may go below 0 */
    atomic_int inside;                     /* threads that have a seat, or are asking for one */
    atomic_bool taken;
    void (*help)(void *);
    void *user;
} job;

static struct {
    job jobs[MAX_JOBS];
    _Alignas(CACHE_LINE) atomic_uint posts;
    atomic_bool stopping;
    _Alignas(CACHE_LINE) atomic_int sleeping;
    atomic_int started, numbered;
    atomic_int seats;        /* of all the jobs that are running */
    atomic_int most_started; /* one less than the cores, or than the largest share */
    pthread_mutex_t lock;    /* over starting and ending threads */
    int shares;
    pthread_t handles[MAX_THREADS];
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* From 1 in the pool's threads, and 0 in the program's. */
static _Thread_local int own_number;

static void wake(int count) {
    if (count > 0 && atomic_load(&pool.sleeping))
        syscall(SYS_futex, &pool.posts, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

/* The caller wakes only two threads, as each costs it microseconds; those wake the rest. */
static bool help_one_job(bool just_woke) {
    for (job *open = pool.jobs; open < pool.jobs + MAX_JOBS; open++) {
        if (atomic_load(&open->seats) <= 0) continue;
        atomic_fetch_add(&open->inside, 1);
        const int seats = atomic_fetch_sub(&open->seats, 1);
        if (seats > 0 && just_woke) wake(seats - 1);
        if (seats > 0) open->help(open->user);
        atomic_fetch_sub(&open->inside, 1);
        if (seats > 0) return true;
    }
    return false;
}

/* Returns whether it had to sleep. */
static bool wait_for_post(unsigned seen, int64_t spin_until) {
    while (clock_nanoseconds() < spin_until)
        for (int i = 0; i < 16; i++) {
            if (atomic_load(&pool.posts) != seen) return false;
            spin_pause();
        }
    atomic_fetch_add(&pool.sleeping, 1);
    syscall(SYS_futex, &pool.posts, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&pool.sleeping, 1);
    return true;
}

static void *serve(void *argument) {
    (void)argument;
    own_number = ++pool.numbered;
    bool just_woke = false;
    for (;;) {
        unsigned seen = atomic_load(&pool.posts);
        if (atomic_load(&pool.stopping)) return NULL;
        just_woke = !help_one_job(just_woke) &&
                    wait_for_post(seen, clock_nanoseconds() + IDLE_SPIN_NANOSECONDS);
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
    if (error) return false;
    /* It has inherited the caller's cores, which may be a single one. */
    cpu_set_t cores;
    cores_of_process(&cores);
    pthread_setaffinity_np(*thread, sizeof cores, &cores);
    return true;
}

/* A thread that cannot start is no error: the caller does its share, and tries again next time. */
static void start_threads(int wanted) {
    if (atomic_load(&pool.started) >= wanted || pthread_mutex_trylock(&pool.lock)) return;
    for (int next = atomic_load(&pool.started); next < wanted; next++) {
        if (!thread_start(&pool.handles[next], serve, NULL)) break;
        atomic_store(&pool.started, next + 1);
    }
    pthread_mutex_unlock(&pool.lock);
}

void workers_open(workers *share, int threads) {
    share->threads = threads;
    const int most = (int)clamp64(cores_allowed(), threads, MAX_THREADS) - 1;
    pthread_mutex_lock(&pool.lock);
    pool.shares++;
    if (most > pool.most_started) pool.most_started = most;
    pthread_mutex_unlock(&pool.lock);
}

static void end_threads(void) {
    pool.stopping = true;
    pool.posts++;
    wake(MAX_THREADS);
    while (pool.started) pthread_join(pool.handles[--pool.started], NULL);
    pool.stopping = false;
    pool.numbered = pool.most_started = 0;
}

void workers_close(workers *share) {
    share->threads = 1;
    pthread_mutex_lock(&pool.lock);
    if (!--pool.shares) end_threads();
    pthread_mutex_unlock(&pool.lock);
}

static job *post(int seats, void (*help)(void *), void *user) {
    for (job *open = pool.jobs; open < pool.jobs + MAX_JOBS; open++) {
        if (atomic_exchange(&open->taken, true)) continue;
        open->help = help;
        open->user = user;
        atomic_store(&open->seats, seats);
        atomic_fetch_add(&pool.posts, 1);
        int awake = atomic_load(&pool.started) - atomic_load(&pool.sleeping);
        wake((int)min64(2, seats - awake));
        const int wanted = atomic_fetch_add(&pool.seats, seats) + seats;
        start_threads((int)min64(wanted, pool.most_started));
        return open;
    }
    return NULL;
}

void workers_run(const workers *share, int64_t helpers, void (*lead)(void *), void (*help)(void *),
                 void *user) {
    int seats = (int)min64(helpers, share->threads - 1);
    job *open = seats > 0 ? post(seats, help, user) : NULL;
    lead(user);
    if (!open) return;
    atomic_store(&open->seats, 0);
    for (int waited = 0; atomic_load(&open->inside);) back_off(&waited);
    pool.seats -= seats;
    atomic_store(&open->taken, false);
}

/* A loop's range is cut into parts. A thread starts in its own, so that a repeated call finds its
 * data in that core's cache, and then helps in the others. */
typedef struct loop_part {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
} loop_part;

typedef struct loop {
    int64_t step; /* what a thread takes at a time */
    void (*body)(void *user, int64_t first, int64_t last);
    void *user;
    int part_count;
    loop_part parts[MAX_PARTS];
} loop;

static void take_shares(void *argument) {
    loop *work = argument;
    for (int turn = 0, start = own_number; turn < work->part_count; turn++) {
        loop_part *part = &work->parts[(start + turn) % work->part_count];
        while (atomic_load_explicit(&part->next, memory_order_relaxed) < part->end) {
            const int64_t first = atomic_fetch_add(&part->next, work->step);
            if (first < part->end)
                work->body(work->user, first, min64(first + work->step, part->end));
        }
    }
}

void workers_for(const workers *share, int64_t count, int64_t grain,
                 void (*body)(void *user, int64_t first, int64_t last), void *user) {
    if (count <= 0) return;
    if (count <= grain || share->threads == 1) {
        body(user, 0, count);
        return;
    }
    const int64_t grains = divide_up(count, grain);
    loop work;
    work.step = grain * max64(1, grains / ((int64_t)share->threads * SHARES_PER_THREAD));
    work.body = body;
    work.user = user;
    work.part_count = (int)min64(min64(share->threads, MAX_PARTS), grains);
    const int64_t each = grains / work.part_count, longer = grains % work.part_count;
    for (int i = 0; i < work.part_count; i++) {
        const int64_t first = i ? work.parts[i - 1].end : 0;
        atomic_init(&work.parts[i].next, first);
        work.parts[i].end = first + min64(count - first, (each + (i < longer)) * grain);
    }
    workers_run(share, grains - 1, take_shares, take_shares, &work);
}
