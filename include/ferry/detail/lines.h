/* What the macros of <ferry/deep.h> expand to. Not part of the API.
 * The block of a FERRY_STRUCT sees the struct's type through a parameter that is never read; static
 * analysers would complain of a NULL one. */
#ifndef FERRY_DETAIL_LINES_H
#define FERRY_DETAIL_LINES_H

#include "atomic.h"
#include "padding.h"

#if defined(__cplusplus) && __cplusplus >= 201703L
#include "owners.h"
#endif

/* ---- Graphs and targets ---- */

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

/* A part too many is only counted, and the call refuses the count. */
static inline ferry_graph ferry_add_part_(ferry_graph graph, ferry_part part) {
    if (graph.part_count >= 0 && graph.part_count < FERRY_MAX_PARTS)
        graph.parts[graph.part_count] = part;
    if (graph.part_count <= FERRY_MAX_PARTS) graph.part_count++;
    return graph;
}

static inline ferry_graph ferry_select_(ferry_graph graph, ferry_part_kind kind, ferry_struct *type,
                                        const void *first, int64_t count, size_t bytes) {
    const ferry_part part = {kind, type, first, count, 0, bytes, NULL};
    return ferry_add_part_(graph, part);
}

static inline ferry_graph ferry_select_member_(ferry_graph graph, ferry_struct *type,
                                               size_t offset_bytes, size_t bytes,
                                               const char *name) {
    const ferry_part part = {FERRY_PART_MEMBER, type, NULL, 0, offset_bytes, bytes, name};
    return ferry_add_part_(graph, part);
}

/* Every block takes whole words. An impossible count just exhausts the room. */
FERRY_INLINE void *ferry_take_spare_(ferry_spare spare, int64_t count, size_t size,
                                     size_t alignment) {
    const size_t slack = alignment > 8 ? alignment - 8 : 0;
    const unsigned long long bytes = (uint64_t)count > ((uint64_t)1 << 40) / size
                                         ? spare.bytes + 1
                                         : (((uint64_t)count * size + 7) & ~(uint64_t)7) + slack;
    if (!spare.used) return NULL;
    const unsigned long long at = ferry_atomic_add(spare.used, bytes);
    if (at > spare.bytes || bytes > spare.bytes - at) return NULL;
    return spare.first + at + ((0 - ((uintptr_t)spare.first + at)) & (alignment - 1));
}

/* ---- Lines ---- */

static inline ferry_length_rule ferry_named_rule_(ferry_length_rule rule, const char *member) {
    rule.member = member;
    return rule;
}

/* `pointer_at` is -1 if the count lies in the struct of `type` itself. */
static inline ferry_length_rule ferry_far_rule_(ferry_struct *type, int64_t pointer_at,
                                                ferry_type integer, size_t offset_bytes) {
    ferry_length_rule rule = ferry_make_rule_(FERRY_LENGTH_FIELD, integer, offset_bytes, 0);
    rule.data = (const void *)(uintptr_t)type;
    rule.depth = pointer_at >= 0;
    rule.count = pointer_at;
    return rule;
}

/* Gives the last line another axis. `indirect` says that a pointer leads to it. */
static inline ferry_axis *ferry_add_rule_(ferry_lines *lines, int indirect, size_t step_bytes,
                                          ferry_length_rule rule) {
    ferry_host *data = &ferry_last_line(lines)->data;
    data->axes[data->rank - 1].indirect = indirect;
    ferry_axis *added = &data->axes[data->rank++];
    added->length = rule;
    added->step_bytes = (int64_t)step_bytes;
    return added;
}

static inline void ferry_add_bounded_rule_(ferry_lines *lines, int indirect, size_t step_bytes,
                                           ferry_axis axis) {
    ferry_add_rule_(lines, indirect, step_bytes, axis.length)->lower = axis.lower;
}

static inline ferry_line *ferry_set_target_(ferry_lines *lines, ferry_struct *type,
                                            ferry_element element) {
    ferry_line *line = ferry_last_line(lines);
    line->type = type;
    line->data.element = element;
    return line;
}

static inline ferry_line *ferry_set_chooser_(ferry_line *line, ferry_chooser *chooser) {
    line->chooser = chooser;
    return line;
}

static inline ferry_line *ferry_set_case_(ferry_line *line, ferry_type type, int64_t value) {
    line->tag_type = type;
    line->tag_value = value;
    return line;
}

/* FERRY_MEMBER_BYTES_ is sizeof, but 0 for a flexible array. */
#ifdef __cplusplus
namespace ferry {
namespace detail {
template <class T> struct member_bytes : std::integral_constant<size_t, sizeof(T)> {};
template <class T> struct member_bytes<T[]> : std::integral_constant<size_t, 0> {};

/* An address for a T that is not there. offsetof would warn of most classes. */
template <class T> T *nowhere() {
    return reinterpret_cast<T *>(uintptr_t{1} << 32);
}

template <class T> T *typed_as(T *);
template <class T, class = if_class<T>> refused *typed_as(const T &);

static inline void add_axis(ferry_lines *lines, int indirect, size_t step_bytes,
                            const ferry_length_rule &rule) {
    ferry_add_rule_(lines, indirect, step_bytes, rule);
}
static inline void add_axis(ferry_lines *lines, int indirect, size_t step_bytes,
                            const ferry_axis &axis) {
    ferry_add_bounded_rule_(lines, indirect, step_bytes, axis);
}
} // namespace detail
} // namespace ferry
#define FERRY_MEMBER_BYTES_(x) (::ferry::detail::member_bytes<FERRY_BARE_(x)>::value)
#define FERRY_OFFSET_(T, member)                                                                   \
    (reinterpret_cast<uintptr_t>(__builtin_addressof(::ferry::detail::nowhere<T>()->member)) -     \
     reinterpret_cast<uintptr_t>(::ferry::detail::nowhere<T>()))
#define FERRY_HAS_TYPE_(x, T) (std::is_same<FERRY_BARE_(x), T>::value)
#define FERRY_TYPED_AS_(pointer, address)                                                          \
    reinterpret_cast<decltype(::ferry::detail::typed_as(pointer))>(                                \
        reinterpret_cast<uintptr_t>(address))
#define FERRY_ADD_AXIS_(indirect, step_bytes, rule)                                                \
    ::ferry::detail::add_axis(ferry_lines_, indirect, step_bytes, rule)
#else
#define FERRY_MEMBER_BYTES_(x)                                                                     \
    __extension__ sizeof(struct __attribute__((packed)) {                                          \
        char none[0];                                                                              \
        __typeof__(x) member;                                                                      \
    })
#define FERRY_OFFSET_(T, member) offsetof(T, member)
#define FERRY_HAS_TYPE_(x, T) __builtin_types_compatible_p(__typeof__(x), T)
#define FERRY_TYPED_AS_(pointer, address) ((FERRY_DECAYED_(pointer))(address))
#define FERRY_ADD_AXIS_(indirect, step_bytes, rule)                                                \
    _Generic((rule), ferry_axis                                                                    \
             : ferry_add_bounded_rule_, default                                                    \
             : ferry_add_rule_)(ferry_lines_, indirect, step_bytes, rule)
#endif

#define FERRY_START_LINES_(name, text)                                                             \
    ferry_lines_->type_name = #name;                                                               \
    ferry_lines_->struct_name = text;                                                              \
    ferry_lines_->element = FERRY_ELEMENT(name##_is_);                                             \
    ferry_lines_->file = __FILE__;                                                                 \
    ferry_lines_->file_line = __LINE__;                                                            \
    if (ferry_lines_->needs_no_lines) return;                                                      \
    ferry_lines_->find_padding = FERRY_PADDING_(name##_padding_, name##_is_)
#define FERRY_BLOCK_PARAMETERS_(name)                                                              \
    __attribute__((unused)) ferry_lines *ferry_lines_,                                             \
        __attribute__((unused)) name##_is_ *ferry_self_

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declarations */
#if defined(__cplusplus) && __cplusplus >= 201703L

/* The block is a member of a template, which a class can befriend before it is defined. Its
 * argument is local to the file, as the description is in C, and stands for it in owners.h. */
#define FERRY_DEFINE_STRUCT_(name, text)                                                           \
    extern "C++" {                                                                                 \
    using name##_tag_ = ::ferry::detail::described_by<name>;                                       \
    template <class> struct name##_lines_;                                                         \
    template <> struct name##_lines_<name##_tag_> {                                                \
        using ferry_tag_ = name##_tag_;                                                            \
        static void add(FERRY_BLOCK_PARAMETERS_(name));                                            \
    };                                                                                             \
    }                                                                                              \
    FERRY_DEFINE_PADDING_(name##_padding_, name##_is_)                                             \
    static void name(ferry_lines *ferry_lines_) {                                                  \
        ::ferry::detail::owners::require_lines<name##_tag_, name##_is_>();                         \
        FERRY_START_LINES_(name, text);                                                            \
        name##_lines_<name##_tag_>::add(ferry_lines_, ::ferry::detail::nowhere<name##_is_>());     \
        ::ferry::detail::complete_lines<::ferry::detail::bare<name##_is_>>(ferry_lines_);          \
    }                                                                                              \
    void name##_lines_<name##_tag_>::add(FERRY_BLOCK_PARAMETERS_(name))

/* A type may have several descriptions. The lookup is then ambiguous, and so finds none. */
#define FERRY_DECLARE_STRUCT_(name)                                                                \
    __attribute__((unused)) static ferry_struct name;                                              \
    extern "C++" template <class Lines>                                                            \
    ::ferry::detail::described_by<name> ferry_described_(::ferry::detail::type_tag<name##_is_>,    \
                                                         Lines)

#define FERRY_COUNT_LINE_(role, member)                                                            \
    (void)sizeof(::ferry::detail::owners::counted_line<                                            \
                 ferry_tag_, FERRY_SELF_TYPE_, FERRY_BARE_(FERRY_SELF_(member)),                   \
                 ::ferry::detail::owners::hash_of(#member), ((role) < FERRY_LINE_CASE),            \
                 ::ferry::detail::owners::is_path(#member)>)

#define FERRY_POINTER_MARKS_(x) ::ferry::detail::pointer_marks<FERRY_BARE_(x)>()

/* Calls a function of objects.h with the member's type and place, and then any more arguments. */
#define FERRY_OBJECT_(function, member, ...)                                                       \
    (FERRY_COUNT_LINE_(FERRY_LINE_DATA, member),                                                   \
     ::ferry::detail::function<FERRY_BARE_(FERRY_SELF_(member))>(                                  \
         {ferry_lines_, #member, FERRY_OFFSET_(FERRY_SELF_TYPE_, member)} __VA_ARGS__))

#else

#define FERRY_DEFINE_STRUCT_(name, text)                                                           \
    FERRY_DEFINE_PADDING_(name##_padding_, name##_is_)                                             \
    static void name##_lines_(FERRY_BLOCK_PARAMETERS_(name));                                      \
    static void name(ferry_lines *ferry_lines_) {                                                  \
        FERRY_START_LINES_(name, text);                                                            \
        name##_lines_(ferry_lines_, (name##_is_ *)(void *)ferry_lines_);                           \
    }                                                                                              \
    static void name##_lines_(FERRY_BLOCK_PARAMETERS_(name))
#define FERRY_DECLARE_STRUCT_(name) __attribute__((unused)) static ferry_struct name
#define FERRY_COUNT_LINE_(role, member) ((void)0)
#define FERRY_POINTER_MARKS_(x) NULL

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

/* Another macro passes its argument, which is then expanded, as a line's member is. */
#define FERRY_TEXT_(member) #member

#define FERRY_SELF_TYPE_ FERRY_ENTRY_TYPE_(ferry_self_)
#define FERRY_SELF_(member) (ferry_self_->member)

#define FERRY_LINE_(role, member)                                                                  \
    (FERRY_COUNT_LINE_(role, member),                                                              \
     ferry_add_line(ferry_lines_, role, #member, FERRY_OFFSET_(FERRY_SELF_TYPE_, member),          \
                    FERRY_MEMBER_BYTES_(FERRY_SELF_(member))))

#define FERRY_POINTER_LINE_(role, member)                                                          \
    (FERRY_REQUIRE_UNLESS_(FERRY_IS_CLASS_(FERRY_SELF_(member)),                                   \
                           FERRY_IS_POINTER_(FERRY_SELF_(member)),                                 \
                           "ferry: this member must be a pointer"),                                \
     FERRY_LINE_(role, member))

#define FERRY_MEMBER_RULE_(kind, type, member)                                                     \
    ferry_named_rule_(ferry_make_rule_(kind, type, FERRY_OFFSET_(FERRY_SELF_TYPE_, member), 0),    \
                      #member)

#define FERRY_FAR_RULE_(type, pointer_at, T, member)                                               \
    ferry_far_rule_(type, pointer_at, FERRY_CHECKED_INTEGER_(FERRY_MEMBER_(T, member)),            \
                    FERRY_OFFSET_(T, member))
#define FERRY_COUNT_WITHIN_(type, member) FERRY_FAR_RULE_(type, -1, type##_is_, member)
#define FERRY_COUNT_BEHIND_(type, pointer, member)                                                 \
    (FERRY_REQUIRE_POINTER_(FERRY_MEMBER_(type##_is_, pointer)),                                   \
     FERRY_FAR_RULE_(type, (int64_t)FERRY_OFFSET_(type##_is_, pointer),                            \
                     FERRY_ENTRY_TYPE_(FERRY_MEMBER_(type##_is_, pointer)), member))

/* An array rule with a `member` reads that: a pointer, or with a `count` of bytes, an array. */
#define FERRY_LENGTHS_RULE_(member)                                                                \
    ferry_make_rule_(FERRY_LENGTH_ARRAY,                                                           \
                     FERRY_CHECKED_INTEGER_(FERRY_BELOW_(FERRY_SELF_(member))),                    \
                     FERRY_OFFSET_(FERRY_SELF_TYPE_, member),                                      \
                     FERRY_IS_ARRAY_(FERRY_SELF_(member)) * (int64_t)sizeof(FERRY_SELF_(member)))

#define FERRY_REQUIRE_STRUCT_(x, type)                                                             \
    FERRY_REQUIRE_UNLESS_(FERRY_IS_REFUSED_(x), FERRY_HAS_TYPE_(x, type##_is_),                    \
                          "ferry: this does not lead to the struct that the type describes")

#define FERRY_TO_VALUES_(x, type)                                                                  \
    (ferry_last_line(ferry_lines_)->pointer_marks = FERRY_POINTER_MARKS_(x),                       \
     ferry_set_target_(ferry_lines_, NULL, FERRY_CHECKED_ELEMENT_(x)))
#define FERRY_TO_ROOM_(x, type) ferry_set_target_(ferry_lines_, NULL, FERRY_ELEMENT_OF_(x))
#define FERRY_TO_STRUCTS_(x, type)                                                                 \
    (FERRY_REQUIRE_STRUCT_(x, type), ferry_set_target_(ferry_lines_, type, FERRY_ELEMENT_OF_(x)))

#define FERRY_LEVEL_(x, rule) FERRY_ADD_AXIS_(FERRY_IS_POINTER_(x), sizeof(FERRY_BELOW_(x)), rule)
#define FERRY_LEVELS_1(x, end, type, rule) FERRY_LEVEL_(x, rule), end(FERRY_BELOW_(x), type)
#define FERRY_LEVELS_2(x, end, type, rule, ...)                                                    \
    FERRY_LEVEL_(x, rule), FERRY_LEVELS_1(FERRY_BELOW_(x), end, type, __VA_ARGS__)
#define FERRY_LEVELS_3(x, end, type, rule, ...)                                                    \
    FERRY_LEVEL_(x, rule), FERRY_LEVELS_2(FERRY_BELOW_(x), end, type, __VA_ARGS__)
#define FERRY_LEVELS_4(x, end, type, rule, ...)                                                    \
    FERRY_LEVEL_(x, rule), FERRY_LEVELS_3(FERRY_BELOW_(x), end, type, __VA_ARGS__)
#define FERRY_FIFTH_(a, b, c, d, fifth, ...) fifth

#define FERRY_PATH_(role, member, end, type, ...)                                                  \
    (FERRY_LINE_(role, member),                                                                    \
     FERRY_FIFTH_(__VA_ARGS__, FERRY_LEVELS_4, FERRY_LEVELS_3, FERRY_LEVELS_2, FERRY_LEVELS_1,     \
                  0)(FERRY_SELF_(member), end, type, __VA_ARGS__))

#endif
