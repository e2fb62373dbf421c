/* The same text, through another compiler. */
#include "launch.c" /* NOLINT(bugprone-suspicious-include) */
