#include "sys/process.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"

static long last_number(const char *line)
{
	const char *tab = strrchr(line, '\t');

	return tab ? strtol(tab, NULL, 10) : 0;
}

int process_read_status(pid_t id, struct process_status *status)
{
	char path[48];
	char *line = NULL;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/status", id);
	file = fopen(path, "re");
	if (!file)
		return -errno;
	*status = (struct process_status){ .own_id = id, .uid = (uid_t)-1 };
	while (getline(&line, &size, file) > 0) {
		char *rest;

		if (!strncmp(line, "State:\t", 7))
			status->dead = line[7] == 'Z' || line[7] == 'X';
		else if (!strncmp(line, "Tgid:", 5))
			status->process = (pid_t)last_number(line);
		else if (!strncmp(line, "PPid:", 5))
			status->parent = (pid_t)last_number(line);
		else if (!strncmp(line, "NSpid:", 6))
			status->own_id = (pid_t)last_number(line);
		else if (!strncmp(line, "Uid:\t", 5) && (rest = strchr(line + 5, '\t')))
			status->uid = (uid_t)strtoul(rest, NULL, 10);
	}
	free(line);
	fclose(file);
	return status->process ? 0 : -ESRCH;
}

bool process_lives(pid_t pid)
{
	struct process_status status = { 0 };

	return !process_read_status(pid, &status) && !status.dead;
}

void process_program(pid_t pid, char *name, size_t size)
{
	char path[48];

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	if (!read_small_file(path, name, size) && *name)
		return;
	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	if (read_small_file(path, name, size))
		*name = '\0';
}

/* The process's path in a mounted hierarchy, from its "ID:CONTROLLERS:PATH" lines; or NULL. */
static const char *path_in(const struct mntent *mount, char *lines)
{
	bool unified = !strcmp(mount->mnt_type, "cgroup2");

	while (lines) {
		char *line = strsep(&lines, "\n");
		char *controllers;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (!line)
			continue;
		if (unified ? !*controllers
			    : *controllers && hasmntopt(mount, strsep(&controllers, ",")))
			return line;
	}
	return NULL;
}

/* Calls `visit` with each cgroup that holds the process, from the innermost out, in every
 * hierarchy. */
static void visit_cgroups(pid_t pid, void (*visit)(const char *directory, void *arg), void *arg)
{
	char lines[16384];
	char strings[PATH_MAX];
	char path[48];
	struct mntent mount;
	FILE *mounts = setmntent("/proc/self/mounts", "re");

	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	while (mounts && getmntent_r(mounts, &mount, strings, sizeof(strings))) {
		char directory[PATH_MAX];
		const char *inner;

		if (strncmp(mount.mnt_type, "cgroup", 6) ||
		    read_small_file(path, lines, sizeof(lines)))
			continue;
		inner = path_in(&mount, lines);
		if (!inner || strstr(inner, "/../") ||
		    (size_t)snprintf(directory, sizeof(directory), "%s%s/", mount.mnt_dir, inner) >=
			    sizeof(directory))
			continue;
		for (char *end; (end = strrchr(directory + strlen(mount.mnt_dir), '/'));) {
			*end = '\0';
			visit(directory, arg);
		}
	}
	if (mounts)
		endmntent(mounts);
}

static void cross_off(const char *directory, void *arg)
{
	const char **wanted = arg;

	if (*wanted && !strcmp(directory, *wanted))
		*wanted = NULL;
}

bool process_in_cgroup(pid_t pid, const char *directory)
{
	visit_cgroups(pid, cross_off, &directory);
	return !directory;
}

static bool read_setting(const char *directory, const char *name, char text[64])
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/%s", directory, name);
	return !read_small_file(path, text, 64);
}

static void tighten_quota(const char *directory, void *arg)
{
	unsigned int *cpus = arg;
	char text[64];
	char *rest;
	long quota = 0;
	long period = 0;

	if (read_setting(directory, "cpu.max", text)) {
		quota = strtol(text, &rest, 10);
		period = strtol(rest, NULL, 10);
	} else if (read_setting(directory, "cpu.cfs_quota_us", text)) {
		quota = strtol(text, NULL, 10);
		if (quota > 0 && read_setting(directory, "cpu.cfs_period_us", text))
			period = strtol(text, NULL, 10);
	}
	if (quota <= 0 || period <= 0)
		return;
	/* Rounded down: two spinners on a quota of one and a half CPUs would be throttled. */
	quota = quota < period ? 1 : quota / period;
	if (quota < INT_MAX && (!*cpus || quota < *cpus))
		*cpus = (unsigned int)quota;
}

unsigned int process_quota_cpus(pid_t pid)
{
	unsigned int cpus = 0;

	visit_cgroups(pid, tighten_quota, &cpus);
	return cpus;
}
