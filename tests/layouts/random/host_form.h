/* A model, laid out in host memory in a random one of the ways that a ferry_host can describe.
 * Every byte that the description does not name is a guard byte, and so a wild pointer or length.
 */
#ifndef RANDOM_HOST_FORM_H
#define RANDOM_HOST_FORM_H

#include "model.h"

typedef struct host_axis {
    int64_t room;         /* entries that a fixed or inline row has space for */
    int64_t step;         /* the real one, where the description may say 0 */
    int64_t first_number; /* of its first row in a flat array of lengths */
    int64_t first_offset;
} host_axis;

typedef struct host_form {
    ferry_host host;
    const model *data;
    int depth;     /* the stars of the program's own subscripts */
    int pooled;    /* offsets arrays place the axes from 1 to this one */
    int gap_bytes; /* between allocations */
    bool descending;
    host_axis axes[FERRY_MAX_RANK];
    char **elements;  /* the address of each */
    char *low, *high; /* all its memory, with a margin */
} host_form;

/* It holds the model's keys. The form must stay where it is, and the model outlive it. Forms share
 * their memory, so only one may exist at a time. */
void host_form_make(host_form *self, uint64_t *seed, const model *data, ferry_element element);
void host_form_free(host_form *self);

/* Writes each element as its key plus `shift`. */
void host_form_write(const host_form *self, uint32_t shift);

#endif
