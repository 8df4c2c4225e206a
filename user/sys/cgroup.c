#include "sys/cgroup.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "select_abi.h"
#include "sys/kernel_btf.h"

/* What follows `prefix` in `path`, if that is nothing or starts a component; or NULL. */
static const char *path_below(const char *path, const char *prefix)
{
	size_t length = strlen(prefix);

	return strncmp(path, prefix, length) || (path[length] && path[length] != '/')
		       ? NULL
		       : path + length;
}

/* A controller of the mount's hierarchy, or a negative errno. */
static int v1_controller(const struct cgroup_mount *mount)
{
	char options[256], *rest = options;
	int number = -ENOENT;

	snprintf(options, sizeof(options), "%s", mount->options);
	while (number < 0 && rest)
		number = kernel_controller_number(strsep(&rest, ","));
	return number;
}

/* Fills in all but the controller. Returns the mount, or NULL if `directory` is no cgroup. */
static const struct cgroup_mount *identify(const struct cgroup_mounts *mounts,
					   const char *directory, struct cgroup_place *place)
{
	const struct cgroup_mount *innermost = NULL;
	struct stat status;

	if (!realpath(directory, place->directory) || stat(place->directory, &status) ||
	    !S_ISDIR(status.st_mode))
		return NULL;
	foreach (mount, &mounts->all)
		if (mount->device == status.st_dev &&
		    path_below(place->directory, mount->directory) &&
		    (!innermost || strlen(mount->directory) > strlen(innermost->directory)))
			innermost = mount;
	if (!innermost)
		return NULL;
	place->device = status.st_dev;
	place->id = status.st_ino;
	place->path_start = innermost->is_whole ? strlen(innermost->directory) : 0;
	place->depth = 0;
	for (const char *at = place->directory + strlen(innermost->directory); *at; at++)
		place->depth += *at == '/';
	return innermost;
}

static const struct cgroup_mount *search(const struct cgroup_mounts *mounts, const char *path,
					 struct cgroup_place *place)
{
	const struct cgroup_mount *found = identify(mounts, path, place);

	for (enum hierarchy i = 0; !found && i < HIERARCHIES; i++) {
		const struct cgroup_mount *mount = cgroup_mount_of(mounts, i);
		char directory[PATH_MAX];

		if (mount && snprintf(directory, sizeof(directory), "%s/%s", mount->directory,
				      path_below(path, mount->root) ?: path) < PATH_MAX)
			found = identify(mounts, directory, place);
	}
	return found;
}

static const struct cgroup_mount *search_ahead(const struct cgroup_mounts *mounts, const char *path,
					       struct cgroup_place *place)
{
	const struct cgroup_mount *found = NULL;
	char start[PATH_MAX], *slash = NULL;
	size_t used;

	if (*path != '/' || strstr(path, "/..") ||
	    snprintf(start, sizeof(start), "%s", path) >= PATH_MAX / 2)
		return NULL;
	while (!found && (slash = strrchr(start, '/'))) {
		*slash = '\0';
		found = search(mounts, start, place);
	}
	if (!found || (used = strlen(place->directory)) >= PATH_MAX / 2)
		return NULL;
	for (const char *at = path + (slash - start); *at; at++) {
		if (*at == '/' && (at[1] == '/' || !at[1]))
			continue;
		place->depth += *at == '/';
		place->directory[used++] = *at;
	}
	place->directory[used] = '\0';
	place->id = 0;
	return found;
}

int cgroup_find(const char *path, bool may_be_absent, struct cgroup_place *place, struct error *err)
{
	const struct cgroup_mount *mount;
	struct cgroup_mounts mounts;
	int result = 0;

	cgroup_mounts_read(&mounts);
	mount = search(&mounts, path, place);
	if (!mount && may_be_absent)
		mount = search_ahead(&mounts, path, place);
	if (!mount)
		result = error_input(err,
				     "there is no cgroup '%s'; give its directory under "
				     "/sys/fs/cgroup, or its path from /proc/PID/cgroup",
				     path);
	else if (!mount->options)
		place->controller = CGROUP_V2;
	else if ((place->controller = v1_controller(mount)) < 0)
		result =
			error_input(err,
				    "'%s' is in a cgroup v1 hierarchy that has no controller; give "
				    "the cgroup's directory under v2 or under the cpu controller",
				    path);
	cgroup_mounts_release(&mounts);
	return result;
}

/* The cgroup at `path` and those above it, as far as the mount shows them. */
static void visit_upwards(const struct cgroup_mount *mount, const char *path, cgroup_visitor *visit,
			  void *arg)
{
	const char *inner = path_below(path, mount->root);
	char directory[PATH_MAX], *end;

	if (!inner || path_below(inner, "/..") ||
	    snprintf(directory, sizeof(directory), "%s%s/", mount->directory,
		     strcmp(inner, "/") ? inner : "") >= PATH_MAX)
		return;
	while ((end = strrchr(directory + strlen(mount->directory), '/'))) {
		*end = '\0';
		visit(directory, arg);
	}
}

void cgroups_of_process(pid_t pid, cgroup_visitor *visit, void *arg)
{
	char path[48], text[16384], *lines = text;
	struct cgroup_mounts mounts;

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	if (read_small_file(path, text, sizeof(text)))
		return;
	cgroup_mounts_read(&mounts);
	while (lines) {
		/* "ID:CONTROLLERS:PATH"; the kernel allows no newline in a cgroup's name. */
		char *line = strsep(&lines, "\n"), *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (!line)
			continue;
		controllers[strcspn(controllers, ",")] = '\0';
		foreach (mount, &mounts.all)
			if (cgroup_mount_has(mount, controllers))
				visit_upwards(mount, line, visit, arg);
	}
	cgroup_mounts_release(&mounts);
}
