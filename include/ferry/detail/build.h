/* What the builders of <ferry/host.h> expand to. Not part of the API. */
#ifndef FERRY_DETAIL_BUILD_H
#define FERRY_DETAIL_BUILD_H

#include "lists.h"

#ifdef __cplusplus
#include <initializer_list>
#define FERRY_RULES_(...) (std::initializer_list<ferry_length_rule>{__VA_ARGS__}.begin())
#else
#define FERRY_RULES_(...) ((const ferry_length_rule[]){__VA_ARGS__})
#endif

/* The first `tables` axes hold pointers, and the rest lie inline. */
static inline ferry_host ferry_make_host_(const void *root, ferry_element element, int read_only,
                                          int rank, int tables) {
    ferry_host host = FERRY_DEFAULTS;
    host.root = root;
    host.element = element;
    host.read_only = read_only;
    host.rank = rank;
    for (int axis = 0; axis < tables; axis++) host.axes[axis].indirect = 1;
    return host;
}

static inline ferry_host ferry_with_lengths_(ferry_host host, ferry_length_rule first,
                                             ferry_length_rule second, ferry_length_rule third) {
    host.axes[0].length = first;
    host.axes[1].length = second;
    host.axes[2].length = third;
    return host;
}

static inline ferry_host ferry_with_rules_(ferry_host host, const ferry_length_rule *rules) {
    for (int axis = 0; axis < host.rank; axis++) host.axes[axis].length = rules[axis];
    return host;
}

static inline ferry_host ferry_with_blocks_(ferry_host host, int rank,
                                            const ferry_length_rule *rules) {
    host.has_blocks = 1;
    host.rank = rank;
    return rank <= FERRY_MAX_RANK ? ferry_with_rules_(host, rules) : host;
}

static inline ferry_host ferry_with_step_(ferry_host host, int64_t step_bytes) {
    if (step_bytes == 0 && host.axes[0].length.count > 1 && host.axes[1].length.count > 0)
        host.problem = "ferry_strided was given a step of 0 bytes";
    host.axes[0].step_bytes = step_bytes;
    return host;
}

static inline ferry_host ferry_with_axes_(ferry_host host, const int64_t *extents,
                                          const int64_t *steps_bytes) {
    int is_empty = 0, repeats = 0;
    for (int axis = 0; extents && axis < host.rank && axis < FERRY_MAX_RANK; axis++) {
        host.axes[axis].length = ferry_fixed(extents[axis]);
        host.axes[axis].step_bytes = steps_bytes ? steps_bytes[axis] : 0;
        is_empty |= extents[axis] == 0;
        repeats |= steps_bytes && !steps_bytes[axis] && extents[axis] > 1;
    }
    if (!extents) host.problem = "ferry_block was given no extents";
    if (repeats && !is_empty) host.problem = "ferry_block was given a step of 0 bytes";
    return host;
}

static inline ferry_host ferry_with_entry_(ferry_host host, size_t size, size_t pointer_offset) {
    host.axes[0].step_bytes = (int64_t)size;
    host.axes[0].offset_bytes = pointer_offset;
    return host;
}

static inline ferry_host ferry_with_field_(ferry_host host, size_t struct_size, size_t offset,
                                           ferry_element field) {
    if (host.rank < 1 || host.rank > FERRY_MAX_RANK || host.element.size != struct_size) {
        host.problem = "ferry_field was given a struct that is not the data's element";
        return host;
    }
    ferry_axis *last = &host.axes[host.rank - 1];
    if (!last->step_bytes) last->step_bytes = (int64_t)struct_size;
    last->offset_bytes += offset;
    host.element = field;
    return host;
}

static inline ferry_axis *ferry_fixed_axis_(ferry_host *host, int axis) {
    if (axis >= 0 && axis < host->rank && axis < FERRY_MAX_RANK &&
        host->axes[axis].length.kind == FERRY_LENGTH_FIXED)
        return &host->axes[axis];
    host->problem = "ferry_crop and ferry_ghosts need an axis of fixed length";
    return NULL;
}

#define FERRY_HOST_(root, element, rank, tables)                                                   \
    ferry_make_host_(FERRY_ADDRESS_IN_(root), FERRY_CHECKED_ELEMENT_(element),                     \
                     FERRY_IS_CONST_(element), rank, tables)

#define FERRY_POINTERS_(root, depth)                                                               \
    (FERRY_REQUIRE_(FERRY_TABLES_(root, depth), FERRY_NOT_ROWS_),                                  \
     FERRY_HOST_(root, FERRY_DEPTH_BELOW_(root, depth), depth, (depth)-1))

#define FERRY_BLOCK_(first, rank, n, rule, k)                                                      \
    ferry_with_lengths_(FERRY_HOST_(first, FERRY_BELOW_(first), rank, 0), ferry_fixed(n), rule,    \
                        ferry_fixed(k))

#define FERRY_HEAD_OF_(Struct, array_member, length_member)                                        \
    ferry_head_rule_(FERRY_CHECKED_INTEGER_(FERRY_MEMBER_(Struct, length_member)),                 \
                     offsetof(Struct, length_member), offsetof(Struct, array_member))

#define FERRY_STRUCT_ROWS_(rows, n, pointer_member, rule)                                          \
    (FERRY_REQUIRE_POINTER_((rows)->pointer_member),                                               \
     ferry_with_entry_(                                                                            \
         ferry_with_lengths_(FERRY_HOST_(rows, FERRY_BELOW_((rows)->pointer_member), 2, 1),        \
                             ferry_fixed(n), rule, ferry_fixed(0)),                                \
         sizeof(*(rows)), offsetof(FERRY_ENTRY_TYPE_(rows), pointer_member)))

#endif
