#include "sys/cgroup_mounts.h"

#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

static bool is_octal(char c)
{
	return c >= '0' && c <= '7';
}

/* The kernel writes a space, a tab, a newline and a backslash as \ooo. */
static char *unescaped_copy(const char *text)
{
	char *copy = strdup(text), *to = copy;

	for (; copy && *text; to++) {
		if (text[0] == '\\' && is_octal(text[1]) && is_octal(text[2]) &&
		    is_octal(text[3])) {
			*to = (char)((text[1] - '0') << 6 | (text[2] - '0') << 3 | (text[3] - '0'));
			text += 4;
		} else {
			*to = *text++;
		}
	}
	if (copy)
		*to = '\0';
	return copy;
}

static void release_mount(struct cgroup_mount *mount)
{
	free(mount->directory);
	free(mount->root);
	free(mount->options);
}

static bool is_visible(struct cgroup_mount *mount, const char *device)
{
	struct stat status;
	char seen[32];

	if (stat(mount->directory, &status))
		return false;
	mount->device = status.st_dev;
	mount->is_whole = status.st_ino == CGROUP_ROOT_ID;
	snprintf(seen, sizeof(seen), "%u:%u", major(status.st_dev), minor(status.st_dev));
	return !strcmp(seen, device);
}

/* "ID PARENT MAJOR:MINOR ROOT DIRECTORY FLAGS [TAGS] - TYPE SOURCE OPTIONS" */
static void add_mount(struct cgroup_mounts *mounts, char *line)
{
	char *tail = strstr(line, " - "), *fields[5], *type;
	struct cgroup_mount mount = { 0 };
	bool is_v1;

	if (!tail)
		return;
	tail += 3;
	type = strsep(&tail, " ");
	is_v1 = !strcmp(type, "cgroup");
	strsep(&tail, " ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!tail || !fields[4] || (!is_v1 && strcmp(type, "cgroup2")))
		return;
	mount.root = unescaped_copy(strcmp(fields[3], "/") ? fields[3] : "");
	mount.directory = unescaped_copy(fields[4]);
	mount.options = is_v1 ? strndup(tail, strcspn(tail, "\n")) : NULL;
	if (!mount.root || !mount.directory || (is_v1 && !mount.options) ||
	    !is_visible(&mount, fields[2]) || !vector_push(&mounts->all, mount))
		release_mount(&mount);
}

void cgroup_mounts_read(struct cgroup_mounts *mounts)
{
	FILE *table = fopen("/proc/self/mountinfo", "re");
	char *line = NULL;
	size_t size = 0;

	*mounts = (struct cgroup_mounts){ 0 };
	if (!table)
		return;
	while (getline(&line, &size, table) > 0)
		add_mount(mounts, line);
	free(line);
	fclose(table);
}

void cgroup_mounts_release(struct cgroup_mounts *mounts)
{
	foreach (mount, &mounts->all)
		release_mount(mount);
	free(mounts->all.items);
	*mounts = (struct cgroup_mounts){ 0 };
}

bool cgroup_mount_has(const struct cgroup_mount *mount, const char *controller)
{
	if (!mount->options || !*controller)
		return !mount->options && !*controller;
	return hasmntopt(&(struct mntent){ .mnt_opts = mount->options }, controller);
}

const struct cgroup_mount *cgroup_mount_of(const struct cgroup_mounts *mounts,
					   enum hierarchy hierarchy)
{
	const struct cgroup_mount *best = NULL;

	foreach (mount, &mounts->all)
		if (cgroup_mount_has(mount, hierarchy == HIERARCHY_V2 ? "" : "cpu") &&
		    (!best || (mount->is_whole && !best->is_whole)))
			best = mount;
	return best;
}
