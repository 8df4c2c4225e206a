/* The kernel's own file systems. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define BPFFS_PATH "/sys/fs/bpf"
#define TRACEFS_PATH "/sys/kernel/tracing"

/* Each mounts the file system at its usual place, unless it is there already. */
int mount_bpffs(struct error *err);
int mount_tracefs(struct error *err);

/* Reads up to size - 1 bytes as a string, without the last newline. Returns 0 or -errno. */
int read_small_file(const char *path, char *text, size_t size);
