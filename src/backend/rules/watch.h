/* Compares words of registered host memory with a snapshot of them. An item is one word. */
#ifndef BACKEND_RULES_WATCH_H
#define BACKEND_RULES_WATCH_H

#include "backend/rules/fault.h"

/* A changed word is reported as this plus its item, which no element's ordinal reaches. */
#define WATCH_FAULTS (1ULL << 62)

/* Words at a constant distance. */
typedef struct watched_run {
    int64_t first_item;
    const char *first;
    int64_t step_bytes;
    int word_bytes;
    /* For messages: whose they are, and the row of `axis` that the first describes. */
    int axis;
    int64_t owner, first_row;
} watched_run;

typedef struct watch_job {
    const watched_run *runs;
    int64_t run_count;
    uint64_t *snapshot;
    bool takes_snapshot;
    fault_word fault;
} watch_job;

FOLDED const watched_run *run_of_word(const watched_run *runs, int64_t count, int64_t item) {
    for (; count > 1; count -= count / 2)
        if (runs[count / 2].first_item <= item) runs += count / 2;
    return runs;
}

FOLDED void watch_item(const watch_job *job, int64_t item) {
    const watched_run *run = run_of_word(job->runs, job->run_count, item);
    const char *address = address_plus(run->first, (item - run->first_item) * run->step_bytes);
    uint64_t word = 0;
    if (!((uintptr_t)address & (uintptr_t)(run->word_bytes - 1)))
        word = load_unsigned(address, run->word_bytes);
    else
        for (int at = 0; at < run->word_bytes; at++) word = word << 8 | (unsigned char)address[at];
    if (job->takes_snapshot)
        job->snapshot[item] = word;
    else if (job->snapshot[item] != word)
        report_fault(job->fault, WATCH_FAULTS + (uint64_t)item);
}

#endif
