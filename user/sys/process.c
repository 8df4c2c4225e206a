#include "sys/process.h"

#include <errno.h>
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
