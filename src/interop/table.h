/* Arrow data on its way in.
 *
 * A *column* is one path through the schema, from its root to a field that has no children. Each
 * Arrow array on that path is a *step*, and a *node* is one step's buffers in one *chunk*. The
 * positions in a node are its *slots*. For column "hits.x" of a record batch with the field
 * hits: list<struct<x: float, y: float>>:
 *
 *     step            STRUCT   LIST    STRUCT   NUMBERS
 *     its slots are   entries of       entries of
 *                     axis 0           axis 1
 *     chunk 0         node     node    node     node
 *     chunk 1         node     node    node     node
 *
 * A *run* is a range of slots in one node. Selected rows start as runs of the first step, and each
 * step turns its runs into runs of the next: a list by looking up two offsets, however long the
 * run. Only a null or a dictionary cuts a run up. So a whole chunk is usually one run at every
 * step, and so is one row.
 *
 *     table_schema.c   finds the columns and their steps
 *     table_nodes.c    makes the nodes, and checks all that needs no pass over the rows
 *     table.c          opens and closes a table, and answers queries
 *     table_item.c     puts a selection into a ferry_item
 *     table_walk.c     gives the runs that hold any range of an axis's entries
 *     table_measure.c  walks each axis in turn, to get the outline and check the selected data
 *     table_read.c     walks the last axis, to fill any range of the packed stream
 *
 * Nothing is stored for each row but its length, in the outline. */
#ifndef INTEROP_TABLE_H
#define INTEROP_TABLE_H

#include "array/source.h"

#include <ferry/interop.h>

enum { MAX_STEPS = 32 };

typedef enum step_kind {
    /* The next step has the same axis. */
    STEP_STRUCT,
    STEP_DICTIONARY,
    /* The next step has the next axis. */
    STEP_LIST,
    STEP_BINARY, /* a list whose child is its own last buffer */
    STEP_FIXED,
    /* These end the path, and each slot is a row of bytes. */
    STEP_STRINGS,
    STEP_VIEWS,
    /* These end the path, and each slot is an element. */
    STEP_NUMBERS,
    STEP_BITS,
    STEP_BOOL8
} step_kind;

typedef struct column_step {
    step_kind kind;
    ferry_type type; /* of its offsets, dictionary indexes or numbers */
    int axis;
    int32_t size; /* FIXED: the entries in a slot */
    /* What its ArrowArray must have; for views, the fewest buffers. A step with no buffers has no
     * array of its own: it is a further axis of the one before, as the bytes of a binary are. */
    int buffers;
    int64_t children;
    int64_t member; /* the child that leads on */
    bool has_nulls; /* in some chunk, perhaps */
} column_step;

typedef struct column_node {
    int64_t offset;          /* the slot of its first entry */
    const char *values;      /* numbers, bits, offsets, views or dictionary indexes */
    int64_t limit;           /* the entries, bytes or view buffers that `values` may refer to */
    const uint8_t *validity; /* NULL if no slot is null */
    const void *const *data; /* the buffers of strings' bytes */
} column_node;

typedef struct table_column {
    const ferry_table *table;
    char *name;
    ferry_status status; /* of `problem`, which is NULL if the column can be read */
    char *problem;
    ferry_type type;
    int rank;
    bool is_text;
    int step_count;
    column_step *steps;
    int last_steps[FERRY_MAX_RANK]; /* of each axis that has steps */
    column_node *nodes;             /* step_count for each chunk in turn */
} table_column;

struct ferry_table {
    table_column *columns;
    int64_t column_count;
    const table_column **by_name;
    bool has_fields;

    struct ArrowArray *chunks; /* none is empty */
    int64_t chunk_count;
    bool is_borrowed;
    uint64_t *starts; /* the first row of each chunk, and then the number of rows */
    /* guide[row >> guide_shift] is the first chunk that can hold a row, and the next entry the
     * last.
     */
    int64_t *guide;
    int guide_shift;
};

static inline int64_t table_rows(const ferry_table *self) {
    return (int64_t)self->starts[self->chunk_count];
}

/* Opens a table over one array that stays the caller's. */
ferry_status table_borrow(ferry_table **table, const struct ArrowSchema *schema,
                          const struct ArrowArray *data);
/* A NULL name means the only column. A column that has a problem is refused. */
ferry_status table_find_column(const table_column **found, const ferry_table *self,
                               const char *name);

/* The two halves of making the columns. What is wrong with one column alone becomes its problem. */
ferry_status table_read_schema(ferry_table *self, const struct ArrowSchema *schema);
ferry_status column_make_nodes(table_column *self);
/* Keeps this thread's last error as the column's problem. */
ferry_status column_keep_problem(table_column *self, ferry_status status);
/* Starts the last error with the column's name, and then `place`. */
ferry_status column_blame(const table_column *self, const char *place, ferry_status status);

/* The step whose slots are the rows of an axis other than 0. */
static inline const column_step *column_step_above(const table_column *self, int axis) {
    return &self->steps[self->last_steps[axis - 1]];
}

unsigned column_jagged_axes(const table_column *self);
/* Whether its values are numbers that lie as Ferry wants them, with nothing to cut their runs. */
bool column_has_plain_runs(const table_column *self);

/* Rows of one column. */
typedef struct selection {
    const table_column *column;
    const int64_t *indexes; /* NULL: row k is k */
    int64_t first, count;
    bool fills_nulls;
    uint64_t fill;          /* one element, in its first bytes */
    const outline *lengths; /* of the axes that have been measured */
} selection;

static inline int64_t selection_row(const selection *self, int64_t entry) {
    return self->indexes ? self->indexes[self->first + entry] : self->first + entry;
}

/* Measures and checks it. The axes in `jagged_axes` are kept as jagged even if they are fixed. */
ferry_status selection_measure(const selection *self, outline *lengths, unsigned jagged_axes,
                               const workers *pool);
/* Fills a range of the packed stream of a measured selection. */
ferry_status selection_read(const selection *self, const host_range *range);
/* Sets `*block` if Arrow already has that whole stream in one block, and to NULL otherwise. */
ferry_status selection_find_block(char **block, const selection *self);

/* ---- Walking ---- */

enum { MOST_RUNS = 256 };

typedef struct slot_run {
    const column_node *node; /* NULL for entries that are null, or lie within a null */
    int64_t first, count;
} slot_run;

/* Gets up to MOST_RUNS runs at a time, none of them empty. */
typedef ferry_status run_visitor(void *user, const slot_run *runs, int count);

/* Visits `count` entries of an axis from `first` on, in order, as slots of the axis's last step.
 * The axis and those above it must have been measured. It refuses a null unless the selection fills
 * them, and a dictionary index that is out of range. */
ferry_status selection_walk(const selection *self, int axis, int64_t first, int64_t count,
                            run_visitor *visit, void *user);

/* A loop that does much for each run would meet the cache misses of scattered rows one by one. */
FOLDED void prefetch_slots(const slot_run *runs, int count, int64_t slot_bytes) {
    for (const slot_run *run = runs; run < runs + count; run++)
        if (run->node) __builtin_prefetch(address_plus(run->node->values, run->first * slot_bytes));
}

FOLDED int64_t node_offset_at(const column_node *self, int64_t slot, int offset_bytes) {
    return load_signed(self->values + slot * offset_bytes, offset_bytes);
}

/* Arrow's string view. A string of up to VIEW_INLINE_BYTES lies in the view, after its length. */
typedef struct string_view {
    int32_t length, prefix, buffer, offset;
} string_view;

enum { VIEW_INLINE_BYTES = 12 };

FOLDED const char *node_view_at(const column_node *self, int64_t slot) {
    return self->values + slot * (int64_t)sizeof(string_view);
}

/* The sizes of the views' buffers are in one more buffer after them. */
FOLDED int64_t node_buffer_bytes(const column_node *self, int64_t buffer) {
    return LOAD_AS(int64_t,
                   (const char *)self->data[self->limit] + buffer * (int64_t)sizeof(int64_t));
}

#endif
