/* Ferry in a process that idles, forks, and exits without shutting it down. */
#include "base/workers.h"
#include "trial.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

/* One thread that spun would use the whole 0.2 s. */
static void idles(scene *stage) {
    for (int i = 0; i < trial_count(); i++)
        if (trial_at(i)->traits & MOVES_BYTES && i % 3 == 0) trial_run(trial_at(i), stage);
    usleep(20000);
    const double before = cpu_seconds();
    usleep(200000);
    CHECK(cpu_seconds() - before < 0.02);
}

static void prints_nothing(void) {
    scene stage;
    scene_open(&stage, SMALL_SCENE);
    FILE *sink = tmpfile();
    const int out = dup(STDOUT_FILENO), error = dup(STDERR_FILENO);
    CHECK(sink && out >= 0 && error >= 0);
    for (int i = 0; i < trial_count(); i++) {
        trial_prepare(trial_at(i), &stage);
        dup2(fileno(sink), STDOUT_FILENO);
        dup2(fileno(sink), STDERR_FILENO);
        const ferry_status status = trial_at(i)->call(&stage);
        fflush(NULL);
        dup2(out, STDOUT_FILENO);
        dup2(error, STDERR_FILENO);
        CHECK_OK(status);
        trial_at(i)->verify(&stage, status);
        CHECK_OK(scene_clear(&stage));
    }
    CHECK_EQUAL(lseek(fileno(sink), 0, SEEK_END), 0);
    fclose(sink);
    close(out);
    close(error);
    CHECK_OK(scene_close(&stage));
}

static void *note_shielded(void *is_shielded) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    *(int *)is_shielded = sigismember(&blocked, SIGINT);
    return NULL;
}

/* A program's handlers are for its own threads. Every thread of Ferry's starts this way. */
static void takes_no_signals(void) {
    int is_shielded = 0;
    pthread_t thread;
    CHECK(thread_start(&thread, note_shielded, &is_shielded));
    CHECK_EQUAL(pthread_join(thread, NULL), 0);
    CHECK(is_shielded);
    note_shielded(&is_shielded);
    CHECK(!is_shielded);
}

static atomic_bool should_stop;

static void *keep_busy(void *stage) {
    while (!should_stop) trial_run(trial_at(0), stage);
    return NULL;
}

static void refuse_everything(scene *stages) {
    alarm(10);
    for (int i = 0; i < trial_count(); i++) {
        test_check_status(__FILE__, __LINE__, trial_at(i)->name, trial_at(i)->call(&stages[i]),
                          FERRY_ERROR_FORKED, "forked");
        scene_clear(&stages[i]);
    }
    CHECK_FAILS(ferry_configure(NULL), FERRY_ERROR_FORKED, "forked");
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, 0);
    ferry_shutdown();
    _exit(0);
}

/* Another thread is inside Ferry, and may hold any of its locks, at the fork. */
static void forks(scene *busy) {
    scene *stages = scenes_prepare_all();
    pthread_t thread;
    CHECK_EQUAL(pthread_create(&thread, NULL, keep_busy, busy), 0);
    for (int round = 0; round < 3; round++) {
        const pid_t child = fork();
        if (!child) refuse_everything(stages);
        int outcome = -1;
        CHECK(waitpid(child, &outcome, 0) == child);
        CHECK_EQUAL(outcome, 0);
    }
    should_stop = true;
    pthread_join(thread, NULL);
    for (int i = 0; i < trial_count(); i++) {
        trial_run(trial_at(i), &stages[i]);
        CHECK_OK(scene_close(&stages[i]));
    }
    free(stages);
}

static scene left_open, freed_late;

/* It runs after CUDA's own handlers, as a static destructor may. */
static void free_at_exit(void) {
    if (scene_clear(&freed_late)) test_fail(__FILE__, __LINE__, "%s", ferry_last_error());
}

int main(int argc, char **argv) {
    atexit(free_at_exit);
    test_start(argc, argv);
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 4}));
    scene_open(&left_open, LARGE_SCENE);
    scene_open(&freed_late, SMALL_SCENE);
    idles(&left_open);
    prints_nothing();
    takes_no_signals();
    forks(&left_open);
    const trial holder = {.traits = USES_ARRAY};
    trial_prepare(&holder, &left_open);
    trial_prepare(&holder, &freed_late);
    return 0;
}
