/* Small helpers for arrays and numbers. */
#pragma once

#include <sys/param.h> /* MIN and MAX */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* -1, 0 or 1, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
