/* What the macros of <ferry/deep.h> expand to. Not part of the API.
 * A FERRY_STRUCT is a function that reports its lines to Ferry. Its block sees the struct's type
 * through a parameter that is never read; static analysers would complain of a NULL one. */
#ifndef FERRY_DETAIL_LINES_H
#define FERRY_DETAIL_LINES_H

#ifdef __cplusplus
extern "C" {
#endif

typedef enum ferry_line_role_ {
    FERRY_LINE_PATH_,
    FERRY_LINE_INTERIOR_,
    FERRY_LINE_HOST_ONLY_,
    FERRY_LINE_CHOSEN_,
    FERRY_LINE_CASE_,
    FERRY_LINE_CONSTANT_,
    FERRY_LINE_OPTIONAL_
} ferry_line_role_;

FERRY_API void ferry_start_struct_(struct ferry_lines *lines, const char *type_name,
                                   const char *name, ferry_element element);
FERRY_API void ferry_name_member_(struct ferry_lines *lines, const char *name);
FERRY_API void ferry_add_line_(struct ferry_lines *lines, ferry_line_role_ role, const char *name,
                               size_t offset_bytes, size_t bytes);

/* These complete the last line. */
FERRY_API void ferry_add_level_(struct ferry_lines *lines, int indirect, size_t step_bytes,
                                ferry_length_rule rule);
FERRY_API void ferry_set_target_(struct ferry_lines *lines, ferry_struct *type,
                                 ferry_element element);
FERRY_API void ferry_set_chooser_(struct ferry_lines *lines, ferry_chooser *chooser);
FERRY_API void ferry_set_case_(struct ferry_lines *lines, ferry_type type, int64_t value);

#ifdef __cplusplus
}
#endif

static inline ferry_target ferry_make_target_(ferry_struct *type, ferry_element element,
                                              int64_t count) {
    ferry_target target = {type, element, count, {0, 0}};
    return target;
}

static inline ferry_graph ferry_make_graph_(const void *root, int64_t count, ferry_struct *type,
                                            const char *name) {
    ferry_graph graph = FERRY_DEFAULTS;
    graph.root = root;
    graph.count = count;
    graph.type = type;
    graph.name = name;
    return graph;
}

/* An impossible count gives a size that the call refuses. */
static inline size_t ferry_range_bytes_(int64_t count, size_t size) {
    return count < 0 || (uint64_t)count > SIZE_MAX / size ? SIZE_MAX : (size_t)count * size;
}

/* A range at NULL would otherwise select everything. */
static inline ferry_graph ferry_select_(ferry_graph graph, ferry_struct *type, const void *first,
                                        size_t offset_bytes, size_t bytes) {
    graph.only.type = type;
    graph.only.first = type || first || bytes ? first : graph.root;
    graph.only.offset_bytes = offset_bytes;
    graph.only.bytes = bytes;
    return graph;
}

/* An array rule with no data reads a member: a pointer, or with a `count` of bytes, an array. */
static inline ferry_length_rule ferry_lengths_rule_(ferry_type type, size_t offset_bytes,
                                                    size_t array_bytes) {
    return ferry_make_rule_(FERRY_LENGTH_ARRAY, type, offset_bytes, (int64_t)array_bytes);
}

/* FERRY_MEMBER_BYTES_ is sizeof, but 0 for a flexible array. */
#ifdef __cplusplus
namespace ferry {
namespace detail {
template <class T> struct member_bytes : std::integral_constant<size_t, sizeof(T)> {};
template <class T> struct member_bytes<T[]> : std::integral_constant<size_t, 0> {};
} // namespace detail
} // namespace ferry
#define FERRY_MEMBER_BYTES_(x) (::ferry::detail::member_bytes<FERRY_BARE_(x)>::value)
#define FERRY_HAS_TYPE_(x, T) (std::is_same<FERRY_BARE_(x), T>::value)
#define FERRY_TYPED_AS_(pointer, address)                                                          \
    static_cast<typename std::decay<decltype(pointer)>::type>(address)
#else
#define FERRY_MEMBER_BYTES_(x)                                                                     \
    __extension__ sizeof(struct __attribute__((packed)) {                                          \
        char none[0];                                                                              \
        __typeof__(x) member;                                                                      \
    })
#define FERRY_HAS_TYPE_(x, T) __builtin_types_compatible_p(__typeof__(x), T)
#define FERRY_TYPED_AS_(pointer, address) ((__typeof__((void)0, (pointer)))(address))
#endif

#define FERRY_DEFINE_STRUCT_(name, text)                                                           \
    static void name##_lines_(struct ferry_lines *ferry_lines_, name##_is_ *ferry_self_);          \
    static void name(struct ferry_lines *ferry_lines_) {                                           \
        ferry_start_struct_(ferry_lines_, #name, text, FERRY_ELEMENT(name##_is_));                 \
        name##_lines_(ferry_lines_, (name##_is_ *)(void *)ferry_lines_);                           \
    }                                                                                              \
    static void name##_lines_(__attribute__((unused)) struct ferry_lines *ferry_lines_,            \
                              __attribute__((unused)) name##_is_ *ferry_self_)

#define FERRY_SELF_TYPE_ FERRY_ENTRY_TYPE_(ferry_self_)
#define FERRY_SELF_(member) (ferry_self_->member)

#define FERRY_NAME_(member) ferry_name_member_(ferry_lines_, #member)

#define FERRY_LINE_(role, member)                                                                  \
    ferry_add_line_(ferry_lines_, role, #member, offsetof(FERRY_SELF_TYPE_, member),               \
                    FERRY_MEMBER_BYTES_(FERRY_SELF_(member)))

#define FERRY_LENGTHS_RULE_(member)                                                                \
    ferry_lengths_rule_(FERRY_CHECKED_INTEGER_(*FERRY_SELF_(member)),                              \
                        offsetof(FERRY_SELF_TYPE_, member),                                        \
                        FERRY_IS_ARRAY_(FERRY_SELF_(member)) * sizeof(FERRY_SELF_(member)))

#define FERRY_REQUIRE_ONE_POINTER_(member)                                                         \
    FERRY_REQUIRE_(FERRY_IS_POINTER_(FERRY_SELF_(member)), "ferry: this member must be a pointer")

#define FERRY_REQUIRE_STRUCT_(x, type)                                                             \
    FERRY_REQUIRE_(FERRY_HAS_TYPE_(x, type##_is_),                                                 \
                   "ferry: this does not lead to the struct that the type describes")

#define FERRY_TO_VALUES_(x, type) ferry_set_target_(ferry_lines_, NULL, FERRY_CHECKED_ELEMENT_(x))
#define FERRY_TO_STRUCTS_(x, type)                                                                 \
    (FERRY_REQUIRE_STRUCT_(x, type), ferry_set_target_(ferry_lines_, type, FERRY_ELEMENT_OF_(x)))

#define FERRY_LEVEL_(x, rule)                                                                      \
    ferry_add_level_(ferry_lines_, FERRY_IS_POINTER_(x), sizeof(*(x)), rule)
#define FERRY_LEVELS_1(x, end, type, rule) FERRY_LEVEL_(x, rule), end(*(x), type)
#define FERRY_LEVELS_2(x, end, type, rule, ...)                                                    \
    FERRY_LEVEL_(x, rule), FERRY_LEVELS_1(*(x), end, type, __VA_ARGS__)
#define FERRY_LEVELS_3(x, end, type, rule, ...)                                                    \
    FERRY_LEVEL_(x, rule), FERRY_LEVELS_2(*(x), end, type, __VA_ARGS__)
#define FERRY_LEVELS_4(x, end, type, rule, ...)                                                    \
    FERRY_LEVEL_(x, rule), FERRY_LEVELS_3(*(x), end, type, __VA_ARGS__)
#define FERRY_FIFTH_(a, b, c, d, fifth, ...) fifth

#define FERRY_PATH_(member, end, type, ...)                                                        \
    (FERRY_LINE_(FERRY_LINE_PATH_, member),                                                        \
     FERRY_FIFTH_(__VA_ARGS__, FERRY_LEVELS_4, FERRY_LEVELS_3, FERRY_LEVELS_2, FERRY_LEVELS_1,     \
                  0)(FERRY_SELF_(member), end, type, __VA_ARGS__))

#endif
