#ifndef EXAMPLES_MATRICES_H
#define EXAMPLES_MATRICES_H

#include <ferry/ferry.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Makes two device matrices of the result's shape, and downloads their sum into it. */
void fill_and_add(const ferry_host *result);

#ifdef __cplusplus
}
#endif

#endif
