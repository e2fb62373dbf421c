/* What the deep copy cases share. */
#ifndef BENCH_DEEP_CONTEST_H
#define BENCH_DEEP_CONTEST_H

#include "bench.h"

#include "extend.h"
#include <ferry/deep.h>

typedef void range_body(void *user, int64_t first, int64_t last);

/* A structure whose values follow from their positions, so that any copy can be checked. */
typedef struct contest {
    ferry_graph graph;
    int64_t items; /* that `spoil` and `check_host` range over */
    int64_t objects, bytes;
    range_body *spoil, *check_host;
    void (*check_device)(void *user, const void *root);
    void *user;
} contest;

typedef struct round_trip {
    double up, down;
    double bookkeeping; /* the upload's most host bytes, for each object */
} round_trip;

/* One way to carry the structure. `upload` returns the device's root. */
typedef struct method {
    const char *name;
    void *(*upload)(void *user);
    void (*download)(void *user);
    void (*release)(void *user); /* after an upload, untimed; may be NULL */
    void *user;
    bool runs_once; /* it takes seconds, and its memory is ready */
} method;

/* These time, check and report. Each download finds every host value spoiled. */
round_trip time_method(const contest *data, method way);
round_trip time_ferry(const contest *data, const char *name);

void compare_trips(const char *what, round_trip theirs, round_trip ours, double target);

void in_parallel(int64_t count, range_body *body, void *user);
void *allocate(size_t bytes);
/* Touched already, and in huge pages where the system has them. */
void *allocate_ready(size_t bytes);

void bench_tables(void);
void bench_nodes(void);
void bench_arrays(void);

#endif
