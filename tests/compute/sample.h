/* Seeded nested data of any rank, for the tests of the operations and of the launches. Its elements
 * are adjacent in the order of their subscripts, so a reference is a plain loop. */
#ifndef TESTS_OPS_SAMPLE_H
#define TESTS_OPS_SAMPLE_H

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The lengths of an axis's rows. It is fixed if there is just a `shortest`. */
typedef struct recipe {
    int64_t shortest, longest;
    int64_t rare_length, rare_every; /* about one row in `rare_every` has this length instead */
} recipe;

typedef struct sample_plan {
    int rank;
    recipe axes[FERRY_MAX_RANK];
    int64_t lower; /* of axis 0; the later axes get other bounds if it is not 0 */
} sample_plan;

typedef struct sample {
    ferry_host host;
    int rank;
    int64_t count;
    char *values;                     /* zeros at first */
    int64_t rows[FERRY_MAX_RANK + 1]; /* of each axis; past the last, the elements */
    int64_t *offsets[FERRY_MAX_RANK], *lengths[FERRY_MAX_RANK];
    uintptr_t *tables[FERRY_MAX_RANK];
} sample;

/* Awkward shapes of every kind. The same plan always gives the same lengths. */
extern const sample_plan sample_plans[];
extern const int sample_plan_count;

/* Uses the first `rank` axes of the plan. */
sample sample_make(const sample_plan *plan, int rank, ferry_type type);
void sample_free(sample *self);

/* Options for layout `number`, or packed ones where that layout does not suit the sample. */
enum { SAMPLE_LAYOUTS = 6, SAMPLE_PADDING = 99 };
ferry_options sample_layout(const sample *self, int number);

ferry_array *sample_upload(const sample *self, int layout);

/* For data that a test writes out itself. bring_back frees the array. */
ferry_array *upload(ferry_host host);
void bring_back(ferry_host host, ferry_array *array);

/* The row of `axis` that holds an element. One past the last axis, that is the element. */
int64_t sample_row_of(const sample *self, int axis, int64_t element);

#ifdef __cplusplus
}
#endif

#endif
