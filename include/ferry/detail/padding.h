/* Finds a described struct's padding, for ferry_deep_check. Not part of the API.
 *
 * From version 12, gcc can fill a function's variables with a pattern that leaves their padding
 * zero. Its __builtin_clear_padding would be plainer, but does not compile for a struct with a
 * flexible array. The variable lies on the stack, so a large struct is left out. */
#ifndef FERRY_DETAIL_PADDING_H
#define FERRY_DETAIL_PADDING_H

#if __GNUC__ >= 12 && !defined(__clang__) && !defined(__INTEL_COMPILER) && !defined(__NVCOMPILER)

#ifdef __cplusplus
#define FERRY_CAN_SAMPLE_(T)                                                                       \
    (sizeof(T) <= 4096 && std::is_trivially_default_constructible<T>::value)
#define FERRY_SAMPLE_OF_(T) std::conditional<FERRY_CAN_SAMPLE_(T), T, char>::type
#else
#define FERRY_CAN_SAMPLE_(T) (sizeof(T) <= 4096)
#define FERRY_SAMPLE_OF_(T)                                                                        \
    __typeof__(*__builtin_choose_expr(FERRY_CAN_SAMPLE_(T), (T *)0, (char *)0))
#endif

/* The asm hides from the compiler that nothing was written to the sample. */
#define FERRY_DEFINE_PADDING_(function, T)                                                         \
    __attribute__((optimize("trivial-auto-var-init=pattern"), unused)) static void function(       \
        unsigned char *ferry_bytes_) {                                                             \
        FERRY_SAMPLE_OF_(T) ferry_sample_;                                                         \
        const void *ferry_address_;                                                                \
        __asm__("" : "=r"(ferry_address_) : "0"(&ferry_sample_) : "memory");                       \
        memcpy(ferry_bytes_, ferry_address_, sizeof ferry_sample_);                                \
    }
#define FERRY_PADDING_(function, T) (FERRY_CAN_SAMPLE_(T) ? function : NULL)

#else

#define FERRY_DEFINE_PADDING_(function, T)
#define FERRY_PADDING_(function, T) NULL

#endif

#endif
