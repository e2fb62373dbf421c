/* Random Arrow data, held twice: as plain nested values, and encoded as Arrow chunks. The tests and
 * the fuzzer compare what Ferry makes of the second with the first. */
#ifndef TESTS_INTEROP_MODEL_H
#define TESTS_INTEROP_MODEL_H

#include "check.h"

#include <ferry/interop.h>

typedef enum field_kind {
    NUMBER,
    BITS,
    BOOL8,
    BYTES,
    VIEWS,
    FIXED_BYTES,
    UNREADABLE,
    LIST,
    FIXED_LIST,
    STRUCT,
    DICTIONARY
} field_kind;

enum { MOST_MEMBERS = 3 };

/* A null has contents too, which go into the Arrow data and must not come out. */
typedef struct value {
    bool is_null;
    uint64_t bits; /* of a number, or a dictionary's index */
    int count;
    struct value *items; /* of a list, or one for each member of a struct */
    char *bytes;
} value;

typedef struct field {
    field_kind kind;
    char format[16];
    ferry_type type; /* of its numbers, offsets or indexes */
    bool is_text;
    int size; /* the length of its rows or its dictionary; for rows that vary, the longest */
    int nulls_in_256;
    int child_count;
    struct field *children[MOST_MEMBERS];
    value *dictionary;
} field;

typedef struct encoded_array {
    const field *field;
    struct ArrowArray *array;
    struct encoded_array *next;
} encoded_array;

typedef struct model {
    /* Choices come from these bytes while they last, and then from the seed. */
    const uint8_t *choices, *choices_end;
    uint64_t seed;

    field *root;
    value *rows;
    int row_count;

    struct ArrowSchema *schema;
    struct ArrowArray **chunks;
    int chunk_count;
    encoded_array *arrays; /* of every chunk and every depth */
    int array_count;

    int next_chunk, unreleased;
    struct owned_block *blocks;
} model;

/* From 0 to `choices` - 1. */
int model_pick(model *self, int choices);
/* Zeroed, of just that size, and freed with the model. */
void *model_allocate(model *self, size_t bytes);

/* Makes the fields, the values and their encoding. Only the choices and the seed are set before. */
void model_make(model *self, int rows, int depth);
void model_encode(model *self);
value model_value(model *self, const field *type);
/* Opens the chunks as a stream, or sometimes as an array if there is just one. */
ferry_status model_open(ferry_table **table, model *self);
/* Checks that all that was handed out has been released. */
void model_free(model *self);

/* ---- What a column must give ---- */

typedef struct model_column {
    char name[64];
    const field *path[24];
    int members[24]; /* the child that leads on from each field */
    int length;
    int rank;
    bool is_readable;
} model_column;

/* Returns their number. */
int model_columns(model_column **columns, model *self);

typedef struct byte_list {
    char *bytes;
    size_t count, room;
} byte_list;

typedef struct expectation {
    ferry_type type;
    int rank;
    bool is_text;
    int64_t rows;
    unsigned jagged_axes;
    byte_list lengths[FERRY_MAX_RANK]; /* as int64_t */
    byte_list values;
    char null_place[128]; /* of the null that an error must name; "" if there is none */
} expectation;

/* Null numbers become 1. */
expectation expect_rows(const model *self, const model_column *column, const ferry_selection *rows);
void expectation_free(expectation *self);
/* NULL if a packed array has those contents, or else what differs. */
const char *expectation_difference(const expectation *self, const ferry_array *array);

/* A range, or indexes that the model owns. */
ferry_selection model_selection(model *self);

#endif
