/* The same under nvcc, which has a C++ front end of its own. */
#include "deep.cpp" /* NOLINT(bugprone-suspicious-include) */
