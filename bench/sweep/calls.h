/* The calls that the sweep times, and what it sets beside them. */
#ifndef BENCH_SWEEP_CALLS_H
#define BENCH_SWEEP_CALLS_H

#include "scene.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A limit, or a way to do without Ferry. */
typedef enum rival {
    NO_RIVAL,
    BUS_UP,
    BUS_DOWN,
    DEVICE_COPY,
    FLATTEN_UP,
    FLATTEN_DOWN,
    CUDA_MEMCPY_UP,
    CUDA_MEMCPY_DOWN,
    NEW_BLOCK,   /* malloc and cudaMemcpy */
    NEW_VECTORS, /* cudaMemcpy to a reused buffer, and a new vector for each row */
    RIVALS
} rival;

/* Where a call is timed. Long runs that would show nothing new are left out. */
typedef enum reach {
    EVERYWHERE,
    LARGEST_ONCE, /* at the largest size, only with the most cores */
    NOT_LARGEST,
    ON_DEVICE /* on a GPU, only with the most cores */
} reach;

/* Its functions take a scene, and all but `run` and `check` may be NULL. */
typedef struct call {
    const char *name; /* NULL ends a table */
    reach where;
    rival limit, baseline;
    int passes; /* over the elements on the device, for DEVICE_COPY; a copy makes 2 */
    void (*prepare)(void *user); /* once; it spoils what the call is to write */
    void (*before)(void *user);  /* each run, untimed; the scene's result is freed in any case */
    void (*run)(void *user);
    void (*check)(void *user);
} call;

extern const call TRANSFERS[], OPERATIONS[], VECTOR_CALLS[];

/* Each call is repeated for this long. */
#define SWEEP_SECONDS 0.01

/* ---- rivals.c ---- */

/* Its method in the CSV, and the words for it in a ratio. */
const char *rival_method(rival which);
const char *rival_name(rival which);

/* None depends on the cores. Above 256 MB, each is timed on that much and scaled. */
double rival_seconds(rival which, const scene *data);

/* NEW_VECTORS, for `rows` and a copy of them that is packed on the device. */
double new_vectors_seconds(const sample *rows, const void *values, int *buffer);

#ifdef __cplusplus
}
#endif

#endif
