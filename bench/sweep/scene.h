/* The data that the sweep's calls work on. One scene serves every call and core count of a size. */
#ifndef BENCH_SWEEP_SCENE_H
#define BENCH_SWEEP_SCENE_H

#include "../transfer/sample.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct scene {
    sample packed;     /* the right values, in one block that nothing writes */
    sample rows;       /* the same, in the rows of `vectors` */
    ferry_host host;   /* of `rows` */
    int longest;       /* that a row may be */
    int *host_block;   /* for calls to write */
    int *device_block; /* likewise */
    struct vectors *vectors;

    ferry_array *source;   /* holds the rows */
    ferry_array *counting; /* holds 0, 1, 2, ... */
    ferry_array *target;   /* for calls to write */
    ferry_array *result;   /* what the last run made, if anything */
    ferry_array *appendable;
    int64_t total; /* for a call to write */
} scene;

/* What element number i should be, where the rows hold x; it wraps round. */
typedef struct formula {
    uint32_t constant, x, i, x_times_i;
} formula;

void scene_make(scene *self, recipe how);
void scene_free(scene *self);

/* The arrays belong to a default context, which has the cores that are allowed at the start. */
void scene_start_arrays(scene *self);
void scene_end_arrays(scene *self);

/* Checks one int on the device for each element of the rows. */
void scene_check(const scene *self, const void *values, formula expected);

/* Copies the first `bytes` of the device's memory to where the host can read them, until the next
 * call. */
const void *scene_fetch(const void *memory, int64_t bytes);

/* The steps that many calls share. Each takes a scene. */
void wipe_rows(void *user);
void check_rows(void *user);
void spoil_target(void *user);
void check_target(void *user);
void free_result(void *user);
/* Makes a result of wrong values. The call's own then gets memory that is warm, and not yet right.
 */
void spoil_result(void *user);
void check_result(void *user);

/* ---- vectors.cpp: a std::vector<std::vector<int>> ---- */

struct vectors *vectors_make(int64_t rows);
/* Returns the row's elements. Threads may set different rows at once. */
void *vectors_set_row(struct vectors *self, int64_t row, const void *values, int length);
void vectors_free(struct vectors *self);

#ifdef __cplusplus
}
#endif

#endif
