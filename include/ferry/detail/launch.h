/* What FERRY_KERNEL and the launches of <ferry/kernel.h> expand to. Not part of the API. */
#ifndef FERRY_DETAIL_LAUNCH_H
#define FERRY_DETAIL_LAUNCH_H

#include "lists.h"
#include "sweep.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A kernel as the library sees it. `call` holds its arguments. */
typedef struct ferry_code_ {
    int version; /* the FERRY_SWEEP_VERSION_ that it was compiled with */
    int depth;   /* its number of subscripts */
    /* Runs `count` entries of one row, from the subscripts `index` on. */
    void (*on_host)(const void *call, const int64_t *index, int64_t count);
    /* NULL without nvcc. It launches from the caller's file, as only the copy of the CUDA runtime
     * that is linked there knows the kernel. It returns a cudaError_t. */
    int (*on_cuda)(const void *call, const ferry_sweep_ *plan, struct CUstream_st *stream);
    size_t call_bytes;
} ferry_code_;

/* `failures` is what ferry_pointer_failures_ gave before the call was made. */
FERRY_API ferry_status ferry_for_each_(const ferry_array *array, ferry_code_ code, const void *call,
                                       int64_t failures, const ferry_options *options);
FERRY_API ferry_status ferry_for_count_(int64_t count, ferry_code_ code, const void *call,
                                        int64_t failures, const ferry_options *options);

#ifdef __cplusplus
}
#endif

#ifdef __CUDACC__
#define FERRY_BOTH_ __host__ __device__
#else
#define FERRY_BOTH_
#endif

/* An argument is written `(type)name`, which a macro can take apart as it cannot `type name`. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FERRY_DECLARE_(argument) __typeof__ argument
#define FERRY_AS_MEMBER_(argument, left) FERRY_DECLARE_(argument);
#define FERRY_AS_PARAMETER_(argument, left) , FERRY_DECLARE_(argument) __attribute__((unused))
#define FERRY_AS_VALUE_(argument, left) , FERRY_DROP_ argument
#define FERRY_AS_SUBSCRIPT_(subscript, left) , const int64_t subscript __attribute__((unused))
#define FERRY_AS_NAME_(subscript, left) , subscript
#define FERRY_EACH_SUBSCRIPT_(F, subscripts) FERRY_TRIM_(FERRY_EACH_(F, ~, FERRY_OPEN_ subscripts))
/* NOLINTEND(bugprone-macro-parentheses) */

/* The parameters of name(...): `void` if the kernel has no arguments. */
#define FERRY_PARAMETERS_(...)                                                                     \
    FERRY_PICK_(__VA_ARGS__, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_,      \
                FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_,      \
                FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_SOME_, FERRY_NONE_, ~)   \
    (__VA_ARGS__)
#define FERRY_SOME_(...) FERRY_TRIM_(FERRY_EACH_(FERRY_AS_PARAMETER_, __VA_ARGS__))
#define FERRY_NONE_(...) void

#define FERRY_BODY_(name, subscripts, ...)                                                         \
    FERRY_INLINE void ferry_body_##name(FERRY_EACH_SUBSCRIPT_(FERRY_AS_SUBSCRIPT_, subscripts)     \
                                            FERRY_EACH_(FERRY_AS_PARAMETER_, __VA_ARGS__))

/* The result must be used, so that a kernel which is called but not launched gets a warning. */
#define FERRY_MAKER_(name, first_member, ...)                                                      \
    __attribute__((warn_unused_result, unused)) static inline struct ferry_call_##name name(       \
        FERRY_PARAMETERS_(__VA_ARGS__)) {                                                          \
        const struct ferry_call_##name ferry_made_ = {                                             \
            FERRY_OPEN_ first_member FERRY_EACH_(FERRY_AS_VALUE_, __VA_ARGS__)};                   \
        return ferry_made_;                                                                        \
    }

#ifdef __cplusplus

/* The unnamed namespace keeps two files' kernels of one name apart. */
#define FERRY_KERNEL_(name, subscripts, ...)                                                       \
    FERRY_BODY_(name, subscripts, __VA_ARGS__);                                                    \
    namespace {                                                                                    \
    struct ferry_call_##name {                                                                     \
        char ferry_unused_;                                                                        \
        FERRY_EACH_(FERRY_AS_MEMBER_, __VA_ARGS__)                                                 \
        FERRY_BOTH_ void operator()(FERRY_EACH_SUBSCRIPT_(FERRY_AS_SUBSCRIPT_,                     \
                                                          subscripts)) const {                     \
            ferry_body_##name(FERRY_EACH_SUBSCRIPT_(FERRY_AS_NAME_, subscripts)                    \
                                  FERRY_EACH_(FERRY_AS_VALUE_, __VA_ARGS__));                      \
        }                                                                                          \
    };                                                                                             \
    }                                                                                              \
    FERRY_MAKER_(name, (0), __VA_ARGS__)                                                           \
    FERRY_BODY_(name, subscripts, __VA_ARGS__)

#include "launch.hpp"

/* An object is evaluated before the arguments of its member function are. */
#define FERRY_LAUNCH_(launch, ...)                                                                 \
    (::ferry::detail::launcher{ferry_pointer_failures_()}.run(launch, __VA_ARGS__))

#else

#define FERRY_AS_INDEX_(subscript, left)                                                           \
    , ferry_index_[ferry_depth_ - (left)] + ((left) == 1 ? ferry_step_ : 0)
#define FERRY_AS_FIELD_(argument, left) , ferry_call_.FERRY_DROP_ argument
#define FERRY_DEPTH_(subscripts) FERRY_COUNT_(~, FERRY_OPEN_ subscripts)

#define FERRY_KERNEL_(name, subscripts, ...)                                                       \
    FERRY_BODY_(name, subscripts, __VA_ARGS__);                                                    \
    struct ferry_call_##name {                                                                     \
        ferry_code_ ferry_kernel_;                                                                 \
        FERRY_EACH_(FERRY_AS_MEMBER_, __VA_ARGS__)                                                 \
    };                                                                                             \
    static inline void ferry_host_##name(                                                          \
        const void *ferry_saved_, const int64_t *restrict ferry_index_, int64_t ferry_count_) {    \
        enum { ferry_depth_ = FERRY_DEPTH_(subscripts) };                                          \
        const struct ferry_call_##name ferry_call_ __attribute__((unused)) =                       \
            *(const struct ferry_call_##name *)ferry_saved_;                                       \
        for (int64_t ferry_step_ = 0; ferry_step_ < ferry_count_; ferry_step_++)                   \
            ferry_body_##name(FERRY_EACH_SUBSCRIPT_(FERRY_AS_INDEX_, subscripts)                   \
                                  FERRY_EACH_(FERRY_AS_FIELD_, __VA_ARGS__));                      \
    }                                                                                              \
    FERRY_MAKER_(name,                                                                             \
                 ({FERRY_SWEEP_VERSION_, FERRY_DEPTH_(subscripts), ferry_host_##name, NULL,        \
                   sizeof(struct ferry_call_##name)}),                                             \
                 __VA_ARGS__)                                                                      \
    FERRY_BODY_(name, subscripts, __VA_ARGS__)

#define FERRY_LAUNCH_(launch, over, call, ...)                                                     \
    __extension__({                                                                                \
        const int64_t ferry_failures_ = ferry_pointer_failures_();                                 \
        const __auto_type ferry_launched_ = call;                                                  \
        launch(over, ferry_launched_.ferry_kernel_, &ferry_launched_, ferry_failures_,             \
               __VA_ARGS__);                                                                       \
    })

#endif

#endif
