/* Why the shim cannot reach a program. Each reason is a phrase to follow the program's name. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

/* For a file that `uid` is about to run. NULL if nothing is known against it, as for a script. */
const char *preload_obstacle(const char *program, uid_t uid);

/*
 * For what a process runs now, and the seccomp filters that it has by now. NULL if it has ended.
 * A large program takes milliseconds to read, so it is skipped if it is still the one in `program`,
 * which is zeros at first.
 */
const char *preload_process_obstacle(pid_t pid, struct stat *program);

/* Whether it needs AddressSanitizer's shared library. */
bool preload_needs_asan(const char *program);

/* Its seccomp filters; 0 if that is unknown. */
unsigned int preload_count_filters(pid_t pid);
