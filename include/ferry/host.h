/* ferry_host, the description of data in host memory, and its one-line builders.
 * Part of <ferry/ferry.h>.
 *
 * A description is a plain value that borrows the data. It keeps the root and the counts that it
 * was given; row pointers and arrays of lengths are read anew at every call. The builders take
 * sizes and types from their arguments, so a wrong pointer level does not compile. They evaluate
 * each argument once. */
#ifndef FERRY_HOST_H
#define FERRY_HOST_H

#include "length.h"

/* One axis. A "row" of an axis is a run of entries; axis 0 has one row, which starts at the root.
 * The entries that move have the subscripts lower + skip, lower + skip + 1, ... on the host, and
 * lower, lower + 1, ... on the device. A pointer to a row (the root too, if any axis is indirect)
 * points at subscript 0, as the program's own does. An inline row starts at subscript `lower`. */
typedef struct ferry_axis {
    ferry_length_rule length;
    int64_t step_bytes;  /* any sign; 0 means that the entries are adjacent */
    int64_t lower;       /* the first subscript, on the host and on the device; any sign */
    int64_t skip;        /* entries that ferry_crop left out at the start */
    size_t offset_bytes; /* where in the entry the pointer, the next axis or the element lies */
    int indirect;        /* nonzero: the entry holds a pointer to the next axis's row */
    /* With `indirect`, finds that row in place of reading a pointer. It gets length.user, and is
     * called from several threads at once. */
    const void *(*follow)(const void *entry, void *user);
    const int64_t *steps_bytes; /* NULL, or for ferry_blocks the step in each block */
    uint64_t reserved[1];
} ferry_axis;

typedef struct ferry_host {
    const void *root;
    ferry_element element;
    int rank;
    int read_only;       /* the elements are const: a download is refused */
    const char *problem; /* a builder's misuse, which the call that gets this value reports */
    ferry_axis axes[FERRY_MAX_RANK];
    int64_t has_blocks; /* nonzero: each rule below axis 0 gives one length for each block */
    uint64_t reserved[3];
} ferry_host;

#include "detail/build.h"

/* ---- Rows behind pointers ---- */

/* T *, T **, T ***, ... with a rule of <ferry/length.h> for each star: 1 to 8, outermost first. */
#define ferry_nested(root, ...)                                                                    \
    ferry_with_rules_(FERRY_POINTERS_(root, FERRY_COUNT_(~, __VA_ARGS__)),                         \
                      FERRY_RULES_(__VA_ARGS__))

/* T **rows with n rows, whose lengths follow any rule. */
#define ferry_rows(rows, n, rule) ferry_nested(rows, ferry_fixed(n), rule)

/* T **rows, where row i has lengths[i] elements. `lengths` has any integer type. */
#define ferry_jagged(rows, n, lengths) ferry_rows(rows, n, ferry_lengths(lengths))

/* T ***planes, where plane i has counts[i] rows and row j of it has lengths[i][j] elements. */
#define ferry_jagged3(planes, n, counts, lengths)                                                  \
    ferry_nested(planes, ferry_fixed(n), ferry_lengths(counts), ferry_nested_lengths(lengths, 2))

/* Rectangular T ** and T ***. */
#define ferry_rows2(rows, n, m) ferry_rows(rows, n, ferry_fixed(m))
#define ferry_rows3(planes, n, m, k)                                                               \
    ferry_nested(planes, ferry_fixed(n), ferry_fixed(m), ferry_fixed(k))

/* char **strings. Each NUL travels with its string, and counts in its length. */
#define ferry_strings(strings, n)                                                                  \
    (FERRY_REQUIRE_(sizeof(FERRY_BELOW_2(strings)) == 1, "ferry: strings must be char **"),        \
     ferry_rows(strings, n, ferry_keep_end(ferry_until(char, 0))))

/* T (**rows)[K]: rows of fixed-size tuples, as three axes. The rule counts tuples. */
#define ferry_tuples(rows, n, rule)                                                                \
    (FERRY_REQUIRE_UNLESS_(FERRY_IS_REFUSED_(FERRY_BELOW_3(rows)),                                 \
                           FERRY_IS_POINTER_(FERRY_BELOW_(rows)) &&                                \
                               FERRY_IS_ARRAY_(FERRY_BELOW_2(rows)),                               \
                           "ferry: tuples must be T (**)[K]"),                                     \
     ferry_with_lengths_(FERRY_HOST_(rows, FERRY_BELOW_3(rows), 3, 1), ferry_fixed(n), rule,       \
                         ferry_fixed(sizeof(FERRY_BELOW_2(rows)) / sizeof(FERRY_BELOW_3(rows)))))

/* ---- Rows held in structs ---- */

/* struct { size_t count; T *data; } *rows: ferry_struct_rows(rows, n, data, count). */
#define ferry_struct_rows(rows, n, pointer_member, length_member)                                  \
    FERRY_STRUCT_ROWS_(rows, n, pointer_member,                                                    \
                       ferry_length_field(FERRY_ENTRY_TYPE_(rows), length_member))

/* struct { T *begin, *end; } *rows: ferry_spans(rows, n, begin, end). */
#define ferry_spans(rows, n, begin_member, end_member)                                             \
    FERRY_STRUCT_ROWS_(rows, n, begin_member,                                                      \
                       ferry_end_pointer(FERRY_ENTRY_TYPE_(rows), end_member))

/* struct { int count; T items[]; } **rows: ferry_flexible_rows(rows, n, items, count). */
#define ferry_flexible_rows(rows, n, array_member, length_member)                                  \
    (FERRY_REQUIRE_UNLESS_(                                                                        \
         FERRY_IS_CLASS_(*(rows)),                                                                 \
         FERRY_IS_POINTER_(*(rows)) && FERRY_IS_ARRAY_((*(rows))->array_member),                   \
         "ferry: flexible rows must point at structs that hold their array inline"),               \
     ferry_with_lengths_(                                                                          \
         FERRY_HOST_(rows, FERRY_BELOW_((*(rows))->array_member), 2, 1), ferry_fixed(n),           \
         FERRY_HEAD_OF_(FERRY_ENTRY_TYPE_(*(rows)), array_member, length_member), ferry_fixed(0)))

/* ---- Blocks of different sizes, such as images ---- */

/* T **blocks, where block i is a C array with a rule for each of its axes, outermost first. A rule
 * gives one length a block: ferry_blocks(images, n, ferry_fixed(3), ferry_lengths(heights),
 * ferry_lengths(widths)). A callback gets the block's subscript in index[0]. Each pointer points at
 * its block's first element, whatever the lower bounds, and may be NULL if there is none. */
#define ferry_blocks(blocks, n, ...)                                                               \
    ferry_with_blocks_(FERRY_POINTERS_(blocks, 2), 1 + FERRY_COUNT_(~, __VA_ARGS__),               \
                       FERRY_RULES_(ferry_fixed(n), __VA_ARGS__))

/* struct { int height, width; T *pixels; } *blocks, whose rules may be ferry_length_field. */
#define ferry_struct_blocks(blocks, n, pointer_member, ...)                                        \
    ferry_with_blocks_(FERRY_STRUCT_ROWS_(blocks, 0, pointer_member, ferry_fixed(0)),              \
                       1 + FERRY_COUNT_(~, __VA_ARGS__),                                           \
                       FERRY_RULES_(ferry_fixed(n), __VA_ARGS__))

/* For blocks that are crops or transposes: in block i, the entries of `axis` (1 or more) are
 * steps_bytes[i] apart. The array is borrowed. */
static inline ferry_host ferry_block_steps(ferry_host host, int axis, const int64_t *steps_bytes) {
    if (axis >= 0 && axis < host.rank && axis < FERRY_MAX_RANK)
        host.axes[axis].steps_bytes = steps_bytes;
    else
        host.problem = "ferry_block_steps was given an axis that the data does not have";
    return host;
}

/* ---- One block; `first` is a T * to its first element ---- */

#define ferry_dense1(first, n) FERRY_BLOCK_(first, 1, n, ferry_fixed(0), 0)
#define ferry_dense2(first, n, m) FERRY_BLOCK_(first, 2, n, ferry_fixed(m), 0)
#define ferry_dense3(first, n, m, k) FERRY_BLOCK_(first, 3, n, ferry_fixed(m), k)

/* Any rank, with the axes in any order in memory. `extents` and `steps_bytes` are int64_t arrays,
 * one value an axis, and are copied. NULL steps mean the order of a C array. */
#define ferry_block(first, rank, extents, steps_bytes)                                             \
    ferry_with_axes_(FERRY_HOST_(first, FERRY_BELOW_(first), rank, 0), extents, steps_bytes)

/* n rows of m elements, `step_bytes` apart. A negative step flips the rows. */
#define ferry_strided(first, n, m, step_bytes)                                                     \
    ferry_with_step_(ferry_dense2(first, n, m), FERRY_AS_COUNT_(step_bytes))

/* n rows with room for `width` elements each, of which row i uses lengths[i]. */
#define ferry_padded(first, n, width, lengths)                                                     \
    FERRY_BLOCK_(first, 2, n, ferry_at_most(ferry_lengths(lengths), FERRY_AS_COUNT_(width)), 0)

/* Row i is values[offsets[i]] up to values[offsets[i + 1]], as in a CSR matrix. */
#define ferry_csr(values, n, offsets) FERRY_BLOCK_(values, 2, n, ferry_offset_array(offsets), 0)

/* ---- Changing a description ---- */

/* Only `count` entries of a fixed-length axis, from subscript `first` on. */
static inline ferry_host ferry_crop(ferry_host host, int axis, int64_t first, int64_t count) {
    ferry_axis *cropped = ferry_fixed_axis_(&host, axis);
    if (!cropped) return host;
    int64_t start = cropped->lower + cropped->skip;
    uint64_t dropped = (uint64_t)first - (uint64_t)start;
    if (first < start || count < 0 || count > cropped->length.count ||
        dropped > (uint64_t)(cropped->length.count - count)) {
        host.problem = "ferry_crop was given a range that lies outside the axis";
        return host;
    }
    if (!cropped->length.longest) cropped->length.longest = cropped->length.count;
    cropped->skip += (int64_t)dropped;
    cropped->length.count = count;
    return host;
}

/* The subscripts of an axis start at `lower`, on the host and on the device. */
static inline ferry_host ferry_based(ferry_host host, int axis, int64_t lower) {
    if (axis >= 0 && axis < host.rank && axis < FERRY_MAX_RANK)
        host.axes[axis].lower = lower;
    else
        host.problem = "ferry_based was given an axis that the data does not have";
    return host;
}

/* Every axis also has `width` ghost cells at each end: a[-width] to a[n + width - 1].
 * A block's `first` is then its first ghost cell. */
static inline ferry_host ferry_ghosts(ferry_host host, int width) {
    for (int axis = 0; axis < host.rank; axis++) {
        ferry_axis *widened = ferry_fixed_axis_(&host, axis);
        if (!widened) break;
        if (width < 0 || widened->length.count < 0 || widened->length.count > INT64_MAX / 2) {
            host.problem = "ferry_ghosts was given a negative width or an impossible length";
            break;
        }
        widened->lower -= width;
        widened->length.count += 2 * (int64_t)width;
        if (widened->length.longest > 0 && widened->length.longest <= INT64_MAX / 2)
            widened->length.longest += 2 * (int64_t)width;
    }
    return host;
}

/* Adds an axis: each entry of the last one is really `count` adjacent elements. A batch of m by n
 * matrices with one malloc each is ferry_split(ferry_rows2(matrices, batch, m), n). */
static inline ferry_host ferry_split(ferry_host host, int64_t count) {
    if (host.rank >= 1 && host.rank < FERRY_MAX_RANK && !host.axes[host.rank - 1].offset_bytes) {
        ferry_axis added = FERRY_DEFAULTS;
        added.length = ferry_fixed(count);
        host.axes[host.rank++] = added;
    } else {
        host.problem = "ferry_split was given data with 8 axes already, or a ferry_field";
    }
    return host;
}

/* One member of each struct element, as an array of its own. A download writes only that member. */
#define ferry_field(host, Struct, member)                                                          \
    ferry_with_field_(host, sizeof(Struct), offsetof(Struct, member),                              \
                      FERRY_CHECKED_ELEMENT_(FERRY_MEMBER_(Struct, member)))

#endif
