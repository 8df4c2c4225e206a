/* Compiles a glob for thread names. */
#pragma once

#include "base/error.h"
#include "name_glob.h"

/* `*`, `?`, `[a-z]` and `[!a]` match bytes. `\xNN` is that byte, and `\c` is c. */
int name_glob_compile(const char *pattern, struct name_glob *glob, struct error *err);
