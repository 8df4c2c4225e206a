#include "sys/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/files.h"
#include "sys/kernel_btf.h"
#include "select_abi.h"

void cgroup_find_mounts(struct cgroup_mounts *points)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	memset(points, 0, sizeof(*points));
	if (!table)
		return;
	while ((entry = getmntent(table))) {
		bool is_v2 = !strcmp(entry->mnt_type, "cgroup2");
		bool is_cpu = !strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, "cpu");
		char *path = points->paths[is_v2 ? HIERARCHY_V2 : HIERARCHY_V1_CPU];

		if ((is_v2 || is_cpu) && !*path)
			snprintf(path, sizeof(points->paths[0]), "%s", entry->mnt_dir);
	}
	endmntent(table);
}

/* A controller of the v1 hierarchy on `device`, or a negative errno. */
static int controller_on(dev_t device)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;
	int number = -ENOENT;
	struct stat status;

	if (!table)
		return -ENOENT;
	while (number < 0 && (entry = getmntent(table))) {
		char *options = entry->mnt_opts;

		if (strcmp(entry->mnt_type, "cgroup") || stat(entry->mnt_dir, &status) ||
		    status.st_dev != device)
			continue;
		while (number < 0 && options)
			number = kernel_controller_number(strsep(&options, ","));
	}
	endmntent(table);
	return number;
}

/* The magic number of the cgroup file system that `directory` is in, or 0. */
static long cgroup_magic(const char *directory, struct stat *status)
{
	struct statfs system;

	if (stat(directory, status) || !S_ISDIR(status->st_mode) || statfs(directory, &system))
		return 0;
	return system.f_type == CGROUP2_SUPER_MAGIC || system.f_type == CGROUP_SUPER_MAGIC
		       ? system.f_type
		       : 0;
}

static bool identify(int directory, struct statx *status)
{
	return !statx(directory, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, status) &&
	       status->stx_mask & STATX_MNT_ID;
}

/* Too few after an error, never too many. */
static int depth_in_mount(const char *path)
{
	int directory = open(path, O_PATH | O_CLOEXEC), depth = 0;
	struct statx child, parent;

	for (; identify(directory, &child); depth++) {
		int above = openat(directory, "..", O_PATH | O_CLOEXEC);

		close(directory);
		directory = above;
		if (!identify(directory, &parent) || parent.stx_mnt_id != child.stx_mnt_id ||
		    parent.stx_ino == child.stx_ino)
			break;
	}
	close_if_open(directory);
	return depth;
}

int cgroup_find(const char *path, struct cgroup_place *place, struct error *err)
{
	struct cgroup_mounts points;
	struct stat status;
	long magic = cgroup_magic(path, &status);

	snprintf(place->directory, sizeof(place->directory), "%s", path);
	cgroup_find_mounts(&points);
	for (int i = 0; !magic && i < HIERARCHIES; i++) {
		snprintf(place->directory, sizeof(place->directory), "%s/%s", points.paths[i],
			 path + (*path == '/'));
		magic = points.paths[i][0] ? cgroup_magic(place->directory, &status) : 0;
	}
	if (!magic)
		return error_input(err,
				   "there is no cgroup '%s'; give its directory under "
				   "/sys/fs/cgroup, or its path from /proc/PID/cgroup",
				   path);
	place->id = status.st_ino;
	place->depth = depth_in_mount(place->directory);
	place->controller = magic == CGROUP2_SUPER_MAGIC ? CGROUP_V2 : controller_on(status.st_dev);
	if (magic != CGROUP2_SUPER_MAGIC && place->controller < 0)
		return error_input(err,
				   "'%s' is in a cgroup v1 hierarchy that has no controller; give "
				   "the cgroup's directory under v2 or under the cpu controller",
				   path);
	return 0;
}
