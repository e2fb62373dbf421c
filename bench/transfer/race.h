/* Times Ferry on some rows beside the baselines, and prints the ratios. */
#ifndef BENCH_TRANSFER_RACE_H
#define BENCH_TRANSFER_RACE_H

#include "baselines.h"

/* Ferry's speed over each baseline's, up and down; 0 where there is no target. */
typedef struct targets {
    double bus_up, bus_down, expert_up, expert_down, flatten_up;
} targets;

typedef struct race {
    const sample *rows;
    ferry_host host; /* the rows, however they are described */
    ferry_options options;
    targets goals;
    bool without_flatten, without_expert, with_per_row;
    length_finder find_length;
    /* Where `host` finds the elements, if that is not in `rows` itself, and how to wipe them there.
     */
    const sample *stored;
    void (*wipe)(const sample *stored);
    /* Checks an array that is not the rows packed; NULL for one that is. */
    void (*check)(const struct race *self, const ferry_array *array);
} race;

/* The settings for any host form or device layout whose rows are not short. */
extern const race FORM;

void race_run(race self);

/* The cases of the other files. */
void time_files(void);
void time_forms(void);
void time_layouts(void);
void time_conditions(void);

#endif
