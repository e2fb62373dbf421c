/* Length rules: how Ferry learns the length of each row of an axis. Part of <ferry/ferry.h>.
 * "The entry" is the one in the axis above that leads to the row, such as a struct that holds the
 * row's pointer. */
#ifndef FERRY_LENGTH_H
#define FERRY_LENGTH_H

#include "element.h"

typedef enum ferry_length_kind {
    FERRY_LENGTH_FIXED,
    FERRY_LENGTH_ARRAY,
    FERRY_LENGTH_OFFSETS,
    FERRY_LENGTH_FIELD,
    FERRY_LENGTH_END_POINTER,
    FERRY_LENGTH_HEAD,
    FERRY_LENGTH_SENTINEL,
    FERRY_LENGTH_CALLBACK
} ferry_length_kind;

/* The length of the row of `axis` under the subscripts index[0] to index[axis - 1]. `entry` is NULL
 * for axis 0. It is called from several threads at once, and may be asked twice about a row. */
typedef int64_t (*ferry_length_function)(int axis, const int64_t *index, const void *entry,
                                         void *user);

typedef struct ferry_length_rule {
    ferry_length_kind kind;
    ferry_type type;     /* of the integers that the rule reads */
    int64_t count;       /* FIXED: the length. SENTINEL: the value that ends a row */
    const void *data;    /* ARRAY, OFFSETS */
    int depth;           /* ARRAY: 0 or 1 for a flat array, else its number of pointer levels */
    int keep_end;        /* SENTINEL: the terminator travels, and counts in the length */
    size_t offset_bytes; /* FIELD, END_POINTER: in the entry. HEAD: in the row. SENTINEL: in each
                            of the row's own entries */
    size_t head_bytes;   /* the entries start this far into the row */
    int64_t times, plus; /* the length is value * times + plus, where a `times` of 0 means 1 */
    int64_t longest;     /* the room in a row; a longer one is an error. 0: no limit; -1: no room */
    union {
        ferry_length_function function; /* CALLBACK */
        const char *member; /* the others, in a line of <ferry/deep.h>: the member that is read */
    };
    void *user;
    uint64_t reserved[2];
} ferry_length_rule;

static inline ferry_length_rule ferry_make_rule_(ferry_length_kind kind, ferry_type type,
                                                 size_t offset_bytes, int64_t count) {
    ferry_length_rule rule = FERRY_DEFAULTS;
    rule.kind = kind;
    rule.type = type;
    rule.offset_bytes = offset_bytes;
    rule.count = count;
    return rule;
}

static inline ferry_length_rule ferry_array_rule_(ferry_length_kind kind, ferry_type type,
                                                  const void *data, int depth) {
    ferry_length_rule rule = ferry_make_rule_(kind, type, 0, 0);
    rule.data = data;
    rule.depth = depth;
    return rule;
}

static inline ferry_length_rule ferry_head_rule_(ferry_type type, size_t offset_bytes,
                                                 size_t head_bytes) {
    ferry_length_rule rule = ferry_make_rule_(FERRY_LENGTH_HEAD, type, offset_bytes, 0);
    rule.head_bytes = head_bytes;
    return rule;
}

/* An overflow gives a length that the call refuses. */
static inline int64_t ferry_affine_(int64_t value, int64_t times, int64_t plus) {
    return __builtin_mul_overflow(value, times, &value) ||
                   __builtin_add_overflow(value, plus, &value)
               ? INT64_MAX
               : value;
}

/* Every row has n entries. */
#define ferry_fixed(n) ferry_make_rule_(FERRY_LENGTH_FIXED, FERRY_OPAQUE, 0, FERRY_AS_COUNT_(n))

/* lengths[r], where r numbers all the rows of the axis in order, from 0. */
#define ferry_lengths(lengths) ferry_nested_lengths(lengths, 1)

/* lengths[i][j]..., with `depth` (a literal) stars: one for each axis above, each from 0. */
#define ferry_nested_lengths(lengths, depth)                                                       \
    (FERRY_REQUIRE_UNLESS_(                                                                        \
         FERRY_IS_CLASS_(lengths), FERRY_DECAYS_TO_POINTER_(lengths),                              \
         "ferry: the lengths must be an array; for rows of one length, use ferry_rows2"),          \
     FERRY_REQUIRE_(FERRY_TABLES_(lengths, depth), "ferry: nested lengths must be pointers"),      \
     ferry_array_rule_(FERRY_LENGTH_ARRAY,                                                         \
                       FERRY_CHECKED_INTEGER_(FERRY_DEPTH_BELOW_(lengths, depth)),                 \
                       FERRY_ADDRESS_IN_(lengths), depth))

/* offsets[r + 1] - offsets[r]. Unless the row is behind a pointer, it starts at entry offsets[r].
 */
#define ferry_offset_array(offsets)                                                                \
    ferry_array_rule_(FERRY_LENGTH_OFFSETS, FERRY_CHECKED_INTEGER_(FERRY_BELOW_(offsets)),         \
                      FERRY_ADDRESS_IN_(offsets), 1)

/* An integer member of the entry. */
#define ferry_length_field(Struct, member)                                                         \
    ferry_make_rule_(FERRY_LENGTH_FIELD, FERRY_CHECKED_INTEGER_(FERRY_MEMBER_(Struct, member)),    \
                     offsetof(Struct, member), 0)

/* A member of the entry that points one past the row's last entry. */
#define ferry_end_pointer(Struct, member)                                                          \
    (FERRY_REQUIRE_POINTER_(FERRY_MEMBER_(Struct, member)),                                        \
     ferry_make_rule_(FERRY_LENGTH_END_POINTER, FERRY_OPAQUE, offsetof(Struct, member), 0))

/* The row starts with its length, an `Integer`, which stays behind; the entries follow at once. */
#define ferry_head_count(Integer)                                                                  \
    ferry_head_rule_(FERRY_CHECKED_INTEGER_(*(Integer *)0), 0, sizeof(Integer))

/* The row ends before the first entry that equals `value`. */
#define ferry_until(Integer, value)                                                                \
    ferry_make_rule_(FERRY_LENGTH_SENTINEL, FERRY_CHECKED_INTEGER_(*(Integer *)0), 0,              \
                     (int64_t)(value))

/* The row of pointers ends before the first NULL. */
#define ferry_until_null() ferry_until(uintptr_t, 0)

/* The row of structs ends before the first whose integer `member` equals `value`. */
#define ferry_until_field(Struct, member, value)                                                   \
    ferry_make_rule_(FERRY_LENGTH_SENTINEL, FERRY_CHECKED_INTEGER_(FERRY_MEMBER_(Struct, member)), \
                     offsetof(Struct, member), (int64_t)(value))

static inline ferry_length_rule ferry_length_callback(ferry_length_function function, void *user) {
    ferry_length_rule rule = ferry_make_rule_(FERRY_LENGTH_CALLBACK, FERRY_OPAQUE, 0, 0);
    rule.function = function;
    rule.user = user;
    return rule;
}

/* The rule's length, times and plus a constant. */
static inline ferry_length_rule ferry_scaled(ferry_length_rule rule, int64_t times, int64_t plus) {
    if (!times) return ferry_fixed(plus);
    if (rule.kind == FERRY_LENGTH_FIXED && !rule.times && !rule.plus) {
        rule.count = ferry_affine_(rule.count, times, plus);
        return rule;
    }
    rule.times = ferry_affine_(rule.times ? rule.times : 1, times, 0);
    rule.plus = ferry_affine_(rule.plus, times, plus);
    return rule;
}

/* A row with more entries than `longest` is an error. A sentinel counts as an entry here, so the
 * search for it never reads past `longest` entries. */
static inline ferry_length_rule ferry_at_most(ferry_length_rule rule, int64_t longest) {
    rule.longest = longest > 0 ? longest : longest ? INT64_MIN : -1;
    return rule;
}

/* The sentinel travels with its row, so that the kernel can stop at it too. */
static inline ferry_length_rule ferry_keep_end(ferry_length_rule rule) {
    rule.keep_end = 1;
    return rule;
}

#endif
