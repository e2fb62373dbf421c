/* The rearranging kernel on the host. */
#ifndef BACKEND_CPU_TRANSPOSE_H
#define BACKEND_CPU_TRANSPOSE_H

#include <stdint.h>

void rearrange_on_host(const void *argument, int64_t first, int64_t last);

#endif
