/*
 * Resolves a path that root is about to write to, one component at a time, so that another user's
 * symlink cannot redirect the write, whenever it is planted. fs.protected_symlinks does not do
 * that: it may be off, and it covers only sticky directories.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/error.h"

enum path_flags {
	PATH_KEEP_LAST_LINK = 1,  /* a symlink at the end is not followed */
	PATH_TRUSTED_PARENTS = 2, /* no other user may be able to rename a component */
};

struct resolved_path {
	int dir_fd; /* O_PATH; the caller closes it */
	char name[NAME_MAX + 1];
	bool is_proc_link; /* such as /proc/self/fd/1, which only the kernel can follow */
};

/*
 * Finds the directory that holds the path's last component, which need not exist. Open that with
 * O_NOFOLLOW, unless `is_proc_link`. `option` is the flag that gave the path. Returns -EINVAL
 * for a refusal; any other code comes without an error text.
 */
int path_resolve(const char *path, unsigned int flags, const char *option,
		 struct resolved_path *out, struct error *err);

/* Root, we ourselves, or whoever ran sudo. */
bool user_is_trusted(uid_t uid);

/* Whether another user can rename or replace what is in the directory. */
bool others_control(const struct stat *directory);

/* The one who ran sudo, or else ourselves. */
uid_t calling_user(void);
