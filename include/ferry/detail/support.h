/* Library calls that Ferry's inline code and templates make. Not part of the API. */
#ifndef FERRY_DETAIL_SUPPORT_H
#define FERRY_DETAIL_SUPPORT_H

#include "../ferry.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How often ferry_pointer and its like have failed on this thread. A launch compares it before and
 * after evaluating its arguments, and so never runs a kernel on such a pointer. */
FERRY_API int64_t ferry_pointer_failures_(void);

/* Calls `body` on the context's threads, over ranges that cover 0 to `count` and start at multiples
 * of `grain`. It returns when all are done. */
FERRY_API void ferry_parallel_for_(ferry_context *context, int64_t count, int64_t grain,
                                   void (*body)(void *user, int64_t first, int64_t last),
                                   void *user);

#ifdef __cplusplus
}
#endif

#endif
