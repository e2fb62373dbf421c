/* A trial is one public call, with the data that it needs and a check of what it did. Each test of
 * this folder puts all the trials through one kind of trouble. */
#ifndef TESTS_FAULTS_TRIAL_H
#define TESTS_FAULTS_TRIAL_H

#include "check.h"

#include <ferry/deep.h>
#include <ferry/interop.h>

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* Elements in a scene. With the smallest ring, a medium one takes many pieces. A large one is worth
 * narrowing. */
enum { SMALL_SCENE = 300, MEDIUM_SCENE = 18000, LARGE_SCENE = 560000 };

/* The versions of a scene's values. The host's rows always hold NEW; the array starts with OLD. */
enum { OLD, NEW, BLANK };

typedef struct scene_node {
    int count, *values;
    struct scene_node *next;
} scene_node;

typedef struct scene {
    ferry_options options; /* only its stream is set */
    int rows, count, *lengths;
    int **old_rows, **new_rows, **landing; /* `landing` is BLANK between trials */
    int *flat;                             /* room for all the elements */
    scene_node *nodes;                     /* a ring of nodes over `landing` */

    /* What the trial needs, and what its call made. Any of them may be NULL. */
    ferry_array *array, *second, *made;
    ferry_deep *copy, *made_copy;
    ferry_pinned *pinned;
    ferry_context *context;
    struct DLManagedTensorVersioned *tensors[2];
    struct ArrowSchema schema;
    struct ArrowDeviceArray exported;
} scene;

enum {
    USES_ARRAY = 1 << 0,     /* the scene's array is uploaded first */
    USES_ADDRESS = 1 << 1,   /* it is given the array's memory, not the array */
    USES_GLOBAL = 1 << 2,    /* only one scene at a time can run it */
    HAS_NO_STREAM = 1 << 3,  /* the call takes none */
    NEVER_BLOCKS = 1 << 4,   /* it returns without waiting for its stream, */
    LOADS_CODE = 1 << 5,     /* once CUDA has loaded its kernels */
    MOVES_BYTES = 1 << 6,    /* its way through the engine depends on the size */
    IGNORES_DEVICE = 1 << 7, /* it neither reads nor changes device data */
    ONLY_SHARES = 1 << 8,    /* nor does this one, but with no stream it waits */
    IS_SLOW = 1 << 9,        /* it starts threads, makes plans or gives memory back */
    FREES_QUIETLY = 1 << 10, /* it frees when its result is whole, and reports no error of that */
    CAPTURES = 1 << 11       /* a graph can replay it, once it has run before */
};

typedef struct trial {
    const char *name;
    unsigned traits;
    void (*prepare)(scene *self); /* makes whatever else is missing; may be NULL */
    ferry_status (*call)(scene *self);
    /* Checks the outcome that the status promises, and leaves the scene fit for another call. */
    void (*verify)(scene *self, ferry_status status);
} trial;

/* All the trials that the test's backend can run. */
int trial_count(void);
const trial *trial_at(int number);

void trial_prepare(const trial *self, scene *stage);
/* Prepares, calls and verifies it, expecting success. */
void trial_run(const trial *self, scene *stage);

void scene_open(scene *self, int elements);
/* Frees all that the scene holds of Ferry's, and returns the first error. */
ferry_status scene_clear(scene *self);
ferry_status scene_close(scene *self);

/* A small scene for each trial, prepared for it. The caller frees the list. */
scene *scenes_prepare_all(void);

/* ---- For the files of trials ---- */

/* Each list ends in an entry with no name. */
extern const trial array_trials[], compute_trials[], kernel_trials[], deep_trials[],
    export_trials[], many_trials[], pin_trials[];
/* These calls have no error to report, so trial_at leaves them out. */
extern const trial quiet_trials[];

int scene_value(int version, int row, int index);
ferry_host scene_host(const scene *self, int **rows);
void scene_write(const scene *self, int **rows, int version);

/* `landing` holds a version times a factor. It is left BLANK. */
void scene_check_landing(scene *self, int version, int factor);
/* The same for `flat`, and for an array of the scene's shape. */
void scene_check_flat(scene *self, int version);
void scene_check_array(scene *self, const ferry_array *array, int version, int factor);

/* A call that makes an array has done so exactly if it succeeded. Returns that. */
bool scene_has_made(const scene *self, ferry_status status);
/* Frees an array, and sets it to NULL. */
void drop(ferry_array **array);

/* Verifiers: `made` holds OLD; `array` holds twice OLD, unless the call failed. */
void verify_made_old(scene *self, ferry_status status);
void verify_doubled(scene *self, ferry_status status);
/* `array` still holds OLD; so does `landing`, or `flat`, unless the call failed. */
void verify_nothing_made(scene *self, ferry_status status);
void verify_landed(scene *self, ferry_status status);
void verify_copy_down(scene *self, ferry_status status);
/* `array` is whole, or says that it is not; either way a refresh makes it right. */
void verify_refreshed(scene *self, ferry_status status);

/* `copy` becomes a deep copy of the nodes with OLD; `made_copy` is one, unless the call failed. */
void prepare_copy(scene *self);
void verify_made_copy(scene *self, ferry_status status);

#ifdef __cplusplus
}
#endif

#endif
