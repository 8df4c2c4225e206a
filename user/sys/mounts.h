/* The kernel's own file systems. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

#define BPFFS_PATH "/sys/fs/bpf"
#define TRACEFS_PATH "/sys/kernel/tracing"

/* Each mounts the file system at its usual place, unless it is there already. */
int mount_bpffs(struct error *err);
int mount_tracefs(struct error *err);

/* Whether /proc keeps other users' processes from ordinary users. */
bool proc_hides_processes(void);
