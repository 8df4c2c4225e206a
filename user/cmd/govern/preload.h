/* Getting the shim into a command. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "cmd/govern/preload_obstacles.h"

/*
 * Puts the shim in this process's LD_PRELOAD, for the command to inherit. If the command's user
 * cannot reach the file, it loads a copy in memory. *copy_fd is that copy, or -1; keep it open
 * until the command has been forked.
 */
int preload_arrange(const char *program, uid_t uid, int *copy_fd, struct error *err);
