/* A group's name. Header only: a governor and its clients must derive the same one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define GROUP_NAME_SIZE 32

static inline bool group_name_allows(char c, size_t position)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
	       c == '_' || (position && (c == '.' || c == '-'));
}

static inline bool group_name_valid(const char *name)
{
	size_t length = 0;

	while (group_name_allows(name[length], length))
		length++;
	return !name[length] && length && length < GROUP_NAME_SIZE;
}

/* Makes a program's name fit. A pid other than 0 is added, for when the plain name is taken. */
static inline void group_name_from(char name[GROUP_NAME_SIZE], const char *program, int pid)
{
	const char *slash = strrchr(program, '/');
	char suffix[16] = "";
	size_t length = 0;

	if (slash)
		program = slash + 1;
	if (!*program)
		program = "_";
	if (pid)
		snprintf(suffix, sizeof(suffix), "-%d", pid);
	for (; program[length] && length < GROUP_NAME_SIZE - 1 - strlen(suffix); length++)
		name[length] =
			(char)(group_name_allows(program[length], length) ? program[length] : '_');
	memcpy(name + length, suffix, strlen(suffix) + 1);
}
