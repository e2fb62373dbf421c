/* Small Arrow schemas and arrays, written in place. They last to the end of the enclosing block. */
#ifndef TESTS_INTEROP_LITERALS_H
#define TESTS_INTEROP_LITERALS_H

#include <ferry/interop.h>
#include <string.h>

static inline void forget_schema(struct ArrowSchema *schema) {
    schema->release = NULL;
}

static inline void forget_array(struct ArrowArray *array) {
    array->release = NULL;
}

#define OF(T, ...) ((T[]){__VA_ARGS__})
#define COUNT_OF(T, ...) ((int64_t)(sizeof OF(T, __VA_ARGS__) / sizeof(T)))

/* FIELD(format, name, members...) and ARRAY(length, members...), where the members may be these. */
#define FIELD(...) (&(struct ArrowSchema){__VA_ARGS__, .release = forget_schema})
#define ARRAY(...) (&(struct ArrowArray){__VA_ARGS__, .release = forget_array})
#define FIELDS(...)                                                                                \
    .n_children = COUNT_OF(struct ArrowSchema *, __VA_ARGS__),                                     \
    .children = OF(struct ArrowSchema *, __VA_ARGS__)
#define CHILDREN(...)                                                                              \
    .n_children = COUNT_OF(struct ArrowArray *, __VA_ARGS__),                                      \
    .children = OF(struct ArrowArray *, __VA_ARGS__)
#define BUFFERS(...)                                                                               \
    .n_buffers = COUNT_OF(const void *, __VA_ARGS__), .buffers = OF(const void *, __VA_ARGS__)

#define NUMBERS(T, ...) ARRAY(COUNT_OF(T, __VA_ARGS__), BUFFERS(NULL, OF(T, __VA_ARGS__)))
/* A list of `child`, with these offsets. */
#define LISTS(child, ...)                                                                          \
    ARRAY(COUNT_OF(int32_t, __VA_ARGS__) - 1, BUFFERS(NULL, OF(int32_t, __VA_ARGS__)),             \
          CHILDREN(child))
#define STRINGS(bytes, ...)                                                                        \
    ARRAY(COUNT_OF(int32_t, __VA_ARGS__) - 1, BUFFERS(NULL, OF(int32_t, __VA_ARGS__), bytes))

/* The metadata of an extension type, in a buffer that the next call overwrites. */
static inline const char *extension(const char *name, const char *details) {
    static char metadata[256];
    const char *const strings[] = {"ARROW:extension:metadata", details, "ARROW:extension:name",
                                   name};
    memcpy(metadata, &(int32_t){2}, sizeof(int32_t));
    char *next = metadata + sizeof(int32_t);
    for (int i = 0; i < 4; i++) {
        const int32_t length = (int32_t)strlen(strings[i]);
        memcpy(next, &length, sizeof length);
        memcpy(next + sizeof length, strings[i], (size_t)length);
        next += sizeof length + (size_t)length;
    }
    return metadata;
}

#endif
