#include "base/workers.h"

#include "base/cores.h"
#include "base/integer.h"
#include "base/wait.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MAX_JOBS = 16, CLOSED = -2 * MAX_THREADS };

typedef struct job {
    _Alignas(CACHE_LINE) atomic_int seats; /* that are free; or about CLOSED */
    atomic_int inside;                     /* threads that have a seat, or are asking for one */
    atomic_bool taken;
    int all_seats;
    void (*help)(void *);
    void *user;
} job;

static struct {
    job jobs[MAX_JOBS];
    _Alignas(CACHE_LINE) atomic_uint posts;
    atomic_bool stopping;
    _Atomic int64_t crowded_until; /* other threads want the cores, so none is spun on */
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
/* A worker's turn is its time on a core since it last offered that to others. */
static _Thread_local int64_t turn_ends;
static _Thread_local enum { GOES_ON, MUST_YIELD, MUST_NAP } pause_asked;
/* The jobs that this thread leads. It cannot leave those, nor an outer one that it helps with. */
static _Thread_local int jobs_led;

static void wake(int count) {
    if (count > 0 && atomic_load(&pool.sleeping))
        syscall(SYS_futex, &pool.posts, FUTEX_WAKE_PRIVATE, count, NULL, NULL, 0);
}

bool worker_must_pause(int64_t *idle_since) {
    if (!own_number || jobs_led) return false;
    const int64_t now = clock_nanoseconds();
    if (idle_since && !*idle_since) *idle_since = now;
    if (idle_since && (now - *idle_since > WAIT_SPIN_NANOSECONDS || now < pool.crowded_until))
        pause_asked = MUST_NAP;
    else if (now > turn_ends)
        pause_asked = MUST_YIELD;
    return pause_asked != GOES_ON;
}

static void start_turn(void) {
    pause_asked = GOES_ON;
    turn_ends = clock_nanoseconds() + TURN_NANOSECONDS;
}

static void offer_core(void) {
    const int64_t before = clock_nanoseconds();
    if (pause_asked == MUST_NAP)
        nap();
    else
        sched_yield();
    const int64_t now = clock_nanoseconds();
    if (now - before > CROWDED_NANOSECONDS) pool.crowded_until = now + CROWDED_FOR_NANOSECONDS;
    start_turn();
}

/* Returns the seats that were free, or none. */
static int take_seat(job *open) {
    int seats = atomic_load(&open->seats);
    while (seats > 0 && !atomic_compare_exchange_weak(&open->seats, &seats, seats - 1)) continue;
    return seats;
}

/* The caller wakes only two threads, as each costs it microseconds; those wake the rest. */
static bool help_one_job(bool just_woke) {
    for (job *open = pool.jobs; open < pool.jobs + MAX_JOBS; open++) {
        if (atomic_load(&open->seats) <= 0) continue;
        atomic_fetch_add(&open->inside, 1);
        const int seats = take_seat(open);
        if (seats > 1 && just_woke) wake(seats - 1);
        if (seats > 0) open->help(open->user);
        if (pause_asked) atomic_fetch_add(&open->seats, 1);
        atomic_fetch_sub(&open->inside, 1);
        if (seats > 0) return true;
    }
    return false;
}

/* Returns whether it had to sleep. */
static bool wait_for_post(unsigned seen) {
    int64_t now = clock_nanoseconds();
    for (const int64_t end = now < pool.crowded_until ? 0 : now + IDLE_SPIN_NANOSECONDS; now < end;
         now = clock_nanoseconds()) {
        if (now > turn_ends) offer_core();
        for (int i = 0; i < 16; i++) {
            if (atomic_load(&pool.posts) != seen) return false;
            spin_pause();
        }
    }
    atomic_fetch_add(&pool.sleeping, 1);
    syscall(SYS_futex, &pool.posts, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&pool.sleeping, 1);
    if (clock_nanoseconds() - now > IDLE_SPIN_NANOSECONDS) start_turn();
    return true;
}

static void *serve(void *argument) {
    (void)argument;
    own_number = ++pool.numbered;
    start_turn();
    for (bool just_woke = false;;) {
        const unsigned seen = atomic_load(&pool.posts);
        if (atomic_load(&pool.stopping)) return NULL;
        just_woke = !help_one_job(just_woke) && wait_for_post(seen);
        if (pause_asked || worker_must_pause(NULL)) offer_core();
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

/* NULL if the caller must do without help. */
static job *post(const workers *share, int64_t helpers, void (*help)(void *), void *user) {
    const int seats = (int)min64(helpers, share->threads - 1);
    for (job *open = pool.jobs; seats > 0 && open < pool.jobs + MAX_JOBS; open++) {
        if (atomic_exchange(&open->taken, true)) continue;
        open->help = help;
        open->user = user;
        open->all_seats = seats;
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

static void lead_and_close(job *open, void (*lead)(void *), void *user) {
    jobs_led++;
    lead(user);
    jobs_led--;
    if (!open) return;
    atomic_store(&open->seats, CLOSED);
    for (int64_t waited = 0; atomic_load(&open->inside);) back_off(&waited);
    pool.seats -= open->all_seats;
    atomic_store(&open->taken, false);
}

void workers_run(const workers *share, int64_t helpers, void (*lead)(void *), void (*help)(void *),
                 void *user) {
    lead_and_close(post(share, helpers, help, user), lead, user);
}

static void take_shares(void *argument) {
    parallel_loop *work = argument;
    for (int turn = 0, start = own_number; turn < work->part_count; turn++) {
        loop_part *part = &work->parts[(start + turn) % work->part_count];
        while (atomic_load_explicit(&part->next, memory_order_relaxed) < part->end) {
            if (worker_must_pause(NULL)) return;
            const int64_t first = atomic_fetch_add(&part->next, work->step);
            if (first < part->end)
                work->body(work->user, first, min64(first + work->step, part->end));
        }
    }
}

void loop_start(parallel_loop *self, const workers *share, int64_t count, int64_t grain,
                void (*body)(void *user, int64_t first, int64_t last), void *user) {
    const int64_t grains = divide_up(count, grain);
    self->step = grain * clamp64(grains / ((int64_t)share->threads * SHARES_PER_THREAD), 1,
                                 MOST_GRAINS_A_SHARE);
    self->body = body;
    self->user = user;
    self->part_count = (int)min64(min64(share->threads, LOOP_PARTS), grains);
    for (int i = 0; i < self->part_count; i++) {
        const int64_t first = i ? self->parts[i - 1].end : 0;
        const int64_t own = grains / self->part_count + (i < grains % self->part_count);
        atomic_init(&self->parts[i].next, first);
        self->parts[i].end = first + min64(count - first, own * grain);
    }
    self->posted = post(share, grains - 1, take_shares, self);
}

void loop_finish(parallel_loop *self) {
    lead_and_close(self->posted, take_shares, self);
}

void workers_for(const workers *share, int64_t count, int64_t grain,
                 void (*body)(void *user, int64_t first, int64_t last), void *user) {
    if (count <= 0) return;
    if (count <= grain || share->threads == 1) {
        body(user, 0, count);
        return;
    }
    parallel_loop work;
    loop_start(&work, share, count, grain, body, user);
    loop_finish(&work);
}
