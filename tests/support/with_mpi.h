/* Starts and ends MPI, for the file of a test that has its main. Open MPI keeps memory to the end,
 * so leaks are looked for in between. */
#ifndef TESTS_WITH_MPI_H
#define TESTS_WITH_MPI_H

#include <ferry/mpi.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define LEAK_CHECKER(call) __lsan_##call()
const char *__lsan_default_suppressions(void) {
    return "leak:libpmix\nleak:libopen-pal\nleak:libopen-rte\n";
}
#else
#define LEAK_CHECKER(call) (void)0
#endif

static inline void start_mpi(int *argc, char ***argv) {
    int provided;
    LEAK_CHECKER(disable);
    MPI_Init_thread(argc, argv, MPI_THREAD_FUNNELED, &provided);
    LEAK_CHECKER(enable);
}

static inline void end_mpi(void) {
    LEAK_CHECKER(do_leak_check);
    MPI_Finalize();
}

#endif
