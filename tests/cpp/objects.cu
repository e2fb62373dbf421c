/* The same under nvcc, with kernels on the GPU. */
#include "objects.cpp" /* NOLINT(bugprone-suspicious-include) */
