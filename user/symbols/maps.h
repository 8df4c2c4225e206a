/* One line of /proc/PID/maps. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define MAPS_VDSO "[vdso]"

/* Executable memory of a process. */
struct code_region {
	uint64_t start;
	uint64_t end;
	uint64_t offset; /* of `start` in the file */
	uint64_t device;
	uint64_t inode;	     /* 0 where there is no file */
	uint32_t generation; /* tells files apart that got the same inode in turn; 0 if unknown */
	const char *path;
};

/* False for a line that makes no sense or is not executable. `line` is changed and pointed into. */
bool maps_parse_line(char *line, struct code_region *out);

/* Removes the " (deleted)" that the kernel adds to the path of a file that has no name left. */
void maps_trim_deleted(char *path);
