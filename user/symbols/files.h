/* Opens files whose names a traced process chose, as that process sees them. */
#pragma once

#include <fcntl.h>

#define OWN_ROOT AT_FDCWD

/*
 * Opens `path` for reading, or returns a negative errno. `root` is OWN_ROOT, or a directory that
 * neither ".." nor a symbolic link can leave. Anything but a regular file gives -ENOEXEC and is
 * never really opened: a FIFO would block, and a device might act.
 */
int files_open_regular(int root, const char *path);

/* What follows the last slash. */
const char *files_base_name(const char *path);
