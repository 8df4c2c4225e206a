/* Opens files whose names a traced process chose, as that process sees them. */
#pragma once

#include <fcntl.h>
#include <stdint.h>

#define OWN_ROOT AT_FDCWD

/*
 * Opens `path` for reading, or returns a negative errno. `root` is OWN_ROOT, or a directory that
 * neither ".." nor a symbolic link can leave. Anything but a regular file gives -ENOEXEC and is
 * never really opened: a FIFO would block, and a device might act.
 */
int files_open_regular(int root, const char *path);

/* The same, but a path that ends in a symbolic link gives -ENOEXEC. */
int files_open_no_link(int root, const char *path);

/* The root directory of a process, for the above; or a negative errno. */
int files_open_root(uint32_t pid);

/*
 * If `*path` starts with /proc/PID/root/, opens that as `*root` and moves `*path` past it.
 * An absolute link further on then leads where it does for the process, not to a file of ours.
 * Returns 0 or a negative errno.
 */
int files_split_root(const char **path, int *root);
