/* Deep copy: structs, trees and graphs in one device allocation, with their pointers translated.
 *
 *     FERRY_STRUCT(node_type, struct node) {
 *         FERRY_LINK(left, node_type);
 *         FERRY_LINK(right, node_type);
 *         FERRY_VALUES(samples, FERRY_COUNT(n_samples));
 *     }
 *
 *     ferry_graph tree = ferry_graph_of(root, 1, node_type);
 *     ferry_deep *copy;
 *     if (ferry_deep_upload(&copy, &tree, NULL)) die(ferry_last_error());
 *     search<<<blocks, 128>>>(ferry_deep_root(copy, struct node));
 *     if (ferry_deep_download(&tree, copy, NULL)) die(ferry_last_error());
 *     ferry_deep_free(copy);
 *
 * Sharing, cycles, overlaps and pointers into the middle of things are all kept. The calls read
 * `stream`, `context` and `device` of their options, and order their work as <ferry/ferry.h> says.
 */
#ifndef FERRY_DEEP_H
#define FERRY_DEEP_H

#include "ferry.h"
#include "line.h"
#include "pack.h"

/* ---- Describing a struct ---- */

/* At file scope, and followed by a block with a line for each member that holds pointers. Members
 * with no line travel as they are, but see "C++ members" below. The arguments after the name are
 * the type. A line's `member` may be a path, such as as.polygon.corner.
 * Each line is an expression for its ferry_line *, which the block may change until the next. */
#define FERRY_STRUCT(name, ...)                                                                    \
    FERRY_DECLARE_STRUCT(name, __VA_ARGS__);                                                       \
    FERRY_DEFINE_STRUCT_(name, #__VA_ARGS__)

/* Lets lines name a struct that is described further down. */
#define FERRY_DECLARE_STRUCT(name, ...)                                                            \
    typedef __VA_ARGS__ name##_is_;                                                                \
    FERRY_DECLARE_STRUCT_(name)

/* A member that leads to plain elements, or to described structs. Give a length rule for each `*`
 * or `[]` on the way, outermost first and up to four: any rule of <ferry/length.h>, or one of those
 * below. A flexible array member counts as a `[]`.
 *
 * A length callback gets the subscripts within the member as `index`, and the struct as `entry`.
 * A sentinel always travels. NULL is accepted under a fixed length, a sentinel or a head count. */
#define FERRY_VALUES(member, ...)                                                                  \
    FERRY_PATH_(FERRY_LINE_DATA, member, FERRY_TO_VALUES_, NULL, __VA_ARGS__)
#define FERRY_STRUCTS(member, type, ...)                                                           \
    FERRY_PATH_(FERRY_LINE_DATA, member, FERRY_TO_STRUCTS_, type, __VA_ARGS__)

/* A pointer to one struct, or a fixed array of such pointers. Each may be NULL. */
#define FERRY_LINK(member, type) FERRY_STRUCTS(member, type, ferry_fixed(1))
#define FERRY_LINKS(member, type) FERRY_STRUCTS(member, type, FERRY_EXTENT(member), ferry_fixed(1))

/* A char * to a string, or NULL. */
#define FERRY_STRING(member) FERRY_VALUES(member, ferry_until(char, 0))

/* A void * to as many bytes as the rule says. */
#define FERRY_BYTES(member, rule)                                                                  \
    (FERRY_POINTER_LINE_(FERRY_LINE_DATA, member), FERRY_ADD_AXIS_(1, 1, rule),                    \
     ferry_set_target_(ferry_lines_, NULL, FERRY_ELEMENT(unsigned char)))

/* A struct that lies within this one. For a fixed array of them, use FERRY_STRUCTS. */
#define FERRY_EMBEDDED(member, type)                                                               \
    (FERRY_LINE_(FERRY_LINE_DATA, member), FERRY_ADD_AXIS_(0, sizeof(type##_is_), ferry_fixed(1)), \
     FERRY_TO_STRUCTS_(FERRY_SELF_(member), type))

/* A pointer into, or one past the end of, memory that other members bring; or NULL. */
#define FERRY_INTERIOR(member) FERRY_POINTER_LINE_(FERRY_LINE_INTERIOR, member)

/* A member of any type that is zero on the device, and that a download leaves alone. */
#define FERRY_HOST_ONLY(member) FERRY_LINE_(FERRY_LINE_HOST_ONLY, member)

/* A pointer that travels as a number, such as one to memory that is on the device already. */
#define FERRY_AS_IS(member) FERRY_LINE_(FERRY_LINE_AS_IS, member)

/* A void *, or a pointer in a union: a ferry_chooser says what it leads to in each object. */
#define FERRY_CHOSEN(member, chooser)                                                              \
    ferry_set_chooser_(FERRY_POINTER_LINE_(FERRY_LINE_CHOSEN, member), chooser)

/* The lines from here to the next FERRY_CASE hold only where the integer `tag` equals `value`. */
#define FERRY_CASE(tag, value)                                                                     \
    ferry_set_case_(FERRY_LINE_(FERRY_LINE_CASE, tag), FERRY_CHECKED_INTEGER_(FERRY_SELF_(tag)),   \
                    (int64_t)(value))

/* A member that a callback reads, and that kernels therefore must not change. For a member with a
 * FERRY_VALUES line this means its elements. Ferry knows the counts and tags that lines name. */
#define FERRY_CONSTANT(member) FERRY_LINE_(FERRY_LINE_CONSTANT, member)

/* A member with a line of its own that may be NULL whatever its length. */
#define FERRY_OPTIONAL(member) FERRY_LINE_(FERRY_LINE_OPTIONAL, member)

/* Beside a member's own line, with a rule for each of its levels: how many elements the host has
 * allocated there. The device gets as much room, so that with `relink` the lengths can grow. */
#define FERRY_ROOM(member, ...)                                                                    \
    FERRY_PATH_(FERRY_LINE_ROOM, member, FERRY_TO_ROOM_, NULL, __VA_ARGS__)

/* Length rules that name a member of the same struct: an integer; a pointer one past the end; the
 * length of each row of a T **; and the declared size of an array. */
#define FERRY_COUNT(member)                                                                        \
    FERRY_MEMBER_RULE_(FERRY_LENGTH_FIELD, FERRY_CHECKED_INTEGER_(FERRY_SELF_(member)), member)
#define FERRY_END(member)                                                                          \
    (FERRY_REQUIRE_POINTER_(FERRY_SELF_(member)),                                                  \
     FERRY_MEMBER_RULE_(FERRY_LENGTH_END_POINTER, FERRY_OPAQUE, member))
#define FERRY_LENGTHS(member) ferry_named_rule_(FERRY_LENGTHS_RULE_(member), #member)
#define FERRY_EXTENT(member)                                                                       \
    (FERRY_REQUIRE_UNLESS_(FERRY_IS_CLASS_(FERRY_SELF_(member)),                                   \
                           FERRY_IS_ARRAY_(FERRY_SELF_(member)),                                   \
                           "ferry: this member must be an array"),                                 \
     ferry_fixed(sizeof(FERRY_SELF_(member)) / sizeof(FERRY_BELOW_(FERRY_SELF_(member)))))

/* A length that lies in another struct. It starts from the nearest struct of `type` on the way from
 * the root, which may be the line's own: FERRY_COUNT_IN(type, n) is that struct's n, and
 * FERRY_COUNT_IN(type, boxes, count) is its boxes->count. */
#define FERRY_COUNT_IN(type, ...)                                                                  \
    FERRY_FIFTH_(__VA_ARGS__, ~, ~, FERRY_COUNT_BEHIND_, FERRY_COUNT_WITHIN_, ~)(type, __VA_ARGS__)

/* In place of a rule: the subscripts of that level start at `lower`, on the host and on the device.
 * For values[-1] to values[n + 1], write ferry_from(-1, ferry_scaled(FERRY_COUNT(n), 1, 3)). */
static inline ferry_axis ferry_from(int64_t lower, ferry_length_rule rule) {
    ferry_axis axis = FERRY_DEFAULTS;
    axis.length = rule;
    axis.lower = lower;
    return axis;
}

#if defined(__cplusplus) && __cplusplus >= 201703L

/* ---- C++ members ----
 * Where the compiler can list a struct's members, standard members get their lines unasked, and an
 * upload refuses a pointer that has no line and holds a host address. */

/* A member that Ferry can describe by itself: a vector, string, array, unique_ptr, shared_ptr,
 * optional, pair, span, string_view, aggregate or described class, nested to any depth. */
#define FERRY_MEMBER(member) FERRY_OBJECT_(add_named_member, member, )

/* A unique_ptr or shared_ptr to as many elements as the rule says. */
#define FERRY_MEMBER_ARRAY(member, rule) FERRY_OBJECT_(add_named_array, member, , rule)

/* Within a class: lets the FERRY_STRUCT of that name, in the same namespace, see private members.
 */
#define FERRY_FRIEND(name) template <class> friend struct name##_lines_

#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Choosing a target for each object ---- */

struct ferry_site {
    const void *object; /* the struct that holds the member */
    void *user;         /* the graph's */
    const void *path;   /* for ferry_ancestor */
};

/* All zero (FERRY_DEFAULTS) says that the member holds no pointer in this object. */
struct ferry_target {
    ferry_struct *type;    /* a described struct, */
    ferry_element element; /* or else a plain element */
    int64_t count;
    uint64_t reserved[2];
};

#define ferry_target_values(T, count)                                                              \
    (FERRY_REQUIRE_(!FERRY_IS_POINTER_(*(__typeof__(T) *)0),                                       \
                    "ferry: pointers are not plain values; describe a struct that holds one"),     \
     FERRY_REQUIRE_COPYABLE_(*(__typeof__(T) *)0),                                                 \
     ferry_make_target_(NULL, FERRY_ELEMENT(T), FERRY_AS_COUNT_(count)))
#define ferry_target_structs(type, count)                                                          \
    ferry_make_target_(type, FERRY_ELEMENT(type##_is_), FERRY_AS_COUNT_(count))

/* The nearest struct of that type on the way from the root to the site's object, or NULL. A shared
 * object is reached by any one of its ways. */
FERRY_API const void *ferry_ancestor(const ferry_site *site, ferry_struct *type);

/* ---- Describing a whole structure ---- */

#define FERRY_MAX_PARTS 16

typedef enum ferry_part_kind {
    FERRY_PART_MEMBER,  /* `bytes` at `offset_bytes` in the structs of `type` */
    FERRY_PART_RANGE,   /* `bytes` at `first` */
    FERRY_PART_SUBTREE, /* `count` structs of `type` at `first`, and all that they lead to */
    FERRY_PART_OBJECTS  /* the structs of `type` that `count` pointers at `first` point to */
} ferry_part_kind;

typedef struct ferry_part {
    ferry_part_kind kind;
    ferry_struct *type;
    const void *first;
    int64_t count;
    size_t offset_bytes, bytes;
    const char *member; /* as lines name it, to tell a union's members apart; may be NULL */
} ferry_part;

/* A plain value that borrows all that can be reached from `count` structs at `root`. */
typedef struct ferry_graph {
    const void *root;
    int64_t count;
    ferry_struct *type;
    const char *name; /* of the root, in messages */
    void *user;       /* for choosers, and for length callbacks whose own `user` is NULL */
    int unshared;     /* no struct is reached twice. It saves time if true, and costs some if not */
    /* A whole download or refresh carries pointers and lengths too, as long as they stay within the
     * objects that were uploaded. Set it before the upload. */
    int relink;
    size_t spare_bytes; /* that the upload reserves for ferry_new */

    /* What the ferry_only_ macros have selected; with no parts, everything. */
    int part_count;
    ferry_part parts[FERRY_MAX_PARTS];
    uint64_t reserved[4];
} ferry_graph;

#define ferry_graph_of(root, count, type)                                                          \
    (FERRY_REQUIRE_STRUCT_(FERRY_BELOW_(root), type),                                              \
     ferry_make_graph_(FERRY_ADDRESS_IN_(root), FERRY_AS_COUNT_(count), type, #root))

/* ---- Selecting parts, for a refresh, a download or a pin ----
 * Each of these gives the graph with one part more. Members alone are those of every struct. Beside
 * subtrees or objects, they are the members of those. Ranges move whatever else is selected. */

/* A member, and what it leads to, unless that can lead back to a struct of this type. */
#define ferry_only_member(graph, type, member)                                                     \
    ferry_select_member_(graph, type, FERRY_OFFSET_(type##_is_, member),                           \
                         FERRY_MEMBER_BYTES_(FERRY_MEMBER_(type##_is_, member)),                   \
                         FERRY_TEXT_(member))

/* The values in `count` elements from `first`: part of an array, a struct, or a member of one. */
#define ferry_only_range(graph, first, count)                                                      \
    ferry_select_(graph, FERRY_PART_RANGE, NULL, FERRY_ADDRESS_IN_(first), 0,                      \
                  ferry_range_bytes_(FERRY_AS_COUNT_(count), sizeof(FERRY_BELOW_(first))))

/* `count` structs at `first`, and all that they lead to. */
#define ferry_only_subtree(graph, first, count, type)                                              \
    (FERRY_REQUIRE_STRUCT_(FERRY_BELOW_(first), type),                                             \
     ferry_select_(graph, FERRY_PART_SUBTREE, type, FERRY_ADDRESS_IN_(first),                      \
                   FERRY_AS_COUNT_(count), 0))

/* The structs that an array of `count` pointers lists, but not what they lead to. It is borrowed.
 */
#define ferry_only_objects(graph, pointers, count, type)                                           \
    (FERRY_REQUIRE_STRUCT_(FERRY_BELOW_2(pointers), type),                                         \
     FERRY_REQUIRE_POINTER_(FERRY_BELOW_(pointers)),                                               \
     ferry_select_(graph, FERRY_PART_OBJECTS, type, FERRY_ADDRESS_IN_(pointers),                   \
                   FERRY_AS_COUNT_(count), 0))

/* ---- There and back ---- */

/* Owns a device copy. It remembers the host's addresses, but reads them only within a call. */
typedef struct ferry_deep ferry_deep;

FERRY_API ferry_status ferry_deep_upload(ferry_deep **copy, const ferry_graph *graph,
                                         const ferry_options *options);

/* Writes the copy's values into the objects that were uploaded; never their pointers or host-only
 * members, nor an old address over a pointer that has no line. If a pointer, length or tag has
 * changed on either side, it fails with FERRY_ERROR_SHAPE before it writes anything, and names the
 * member. With `relink` it writes pointers and lengths too, and fails so only for a tag, or for a
 * row that is not within the uploaded objects. */
FERRY_API ferry_status ferry_deep_download(const ferry_graph *graph, const ferry_deep *copy,
                                           const ferry_options *options);

/* Sends the host's values again, into the same device memory. The host's pointers and lengths must
 * be as they were in the last call, unless the graph has `relink`. A whole refresh also undoes what
 * kernels have relinked, and empties the spare room. */
FERRY_API ferry_status ferry_deep_refresh(ferry_deep *copy, const ferry_graph *graph,
                                          const ferry_options *options);

/* Makes a new copy on the CPU backend of all that the device holds now, with what kernels have
 * relinked or made. Its root is ordinary host structs, which last until it is freed. The original
 * is not read, and the copy need not have one. The options are those of a download. */
FERRY_API ferry_status ferry_deep_download_new(ferry_deep **on_host, const ferry_deep *copy,
                                               const ferry_options *options);

/* ferry_pin for the values that a refresh and a download of this graph would move: ferry_push and
 * ferry_pull then move them, and ferry_unpin ends it. The graph is copied, with its lists of
 * objects, and the copy's memory lasts until then. THE OBJECTS MUST NOT BE FREED BEFORE THAT. */
FERRY_API ferry_status ferry_deep_pin(ferry_pinned **pinned, ferry_deep *copy,
                                      const ferry_graph *graph, const ferry_options *options);

/* As ferry_free and ferry_free_on. */
FERRY_API ferry_status ferry_deep_free(ferry_deep *copy);
FERRY_API ferry_status ferry_deep_free_on(ferry_deep *copy, struct CUstream_st *stream);

/* Looks for members that hold host addresses but have no line, and fails with the type and offset
 * of the first. It judges by values alone, so it is a tool for tests. It copies nothing. */
FERRY_API ferry_status ferry_deep_check(const ferry_graph *graph, const ferry_options *options);

/* ---- Using a copy ---- */

/* The device T * of the root. NULL, with a message, if the root has another size. */
#define ferry_deep_root(copy, ...) ((__VA_ARGS__ *)ferry_deep_sized_root(copy, sizeof(__VA_ARGS__)))
FERRY_API void *ferry_deep_sized_root(const ferry_deep *copy, size_t size);

/* The device's twin of any host pointer into, or one past, an uploaded object. NULL, with a
 * message, for any other. */
#define ferry_deep_address(copy, pointer)                                                          \
    FERRY_TYPED_AS_(pointer, ferry_deep_find(copy, FERRY_ADDRESS_IN_(pointer)))
FERRY_API void *ferry_deep_find(const ferry_deep *copy, const void *pointer);

/* The room of `spare_bytes`, for kernels to make objects in. Pass it to them by value. */
typedef struct ferry_spare {
    char *first;
    unsigned long long *used; /* the bytes that kernels have asked for */
    unsigned long long bytes;
} ferry_spare;

/* All zero, with a message, for a copy that has none. */
FERRY_API ferry_spare ferry_deep_spare(const ferry_deep *copy);

/* In a kernel: a T * to `count` zeroed elements. It is NULL if the room has run out, and a download
 * then fails with FERRY_ERROR_CAPACITY and the bytes that were asked for. */
#define ferry_new(spare, T, count)                                                                 \
    ((__typeof__(T) *)ferry_take_spare_(spare, (int64_t)(count), sizeof(T), __alignof__(T)))

typedef struct ferry_deep_info {
    ferry_context *context; /* borrowed; it lives as long as the copy */
    ferry_backend backend;
    int device;
    int valid;
    size_t device_bytes;    /* the one allocation */
    size_t host_bytes;      /* of bookkeeping that the copy holds */
    size_t peak_host_bytes; /* and the most that its upload held */
    uint64_t reserved[8];
} ferry_deep_info;

/* All zero for NULL. */
FERRY_API ferry_deep_info ferry_deep_info_of(const ferry_deep *copy);

#ifdef __cplusplus
}
#endif

#include "detail/lines.h"

#endif
