/* The files of a history's directory, which are named for the moment at which they were begun. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"
#include "base/vector.h"

#define LINES_SUFFIX ".jsonl.gz"
#define TRACE_SUFFIX ".pftrace"
#define FILE_MAX_AGE_NS (3600 * NS_PER_S) /* then a new file of lines is begun */

/* "20261226T083455.123Z.pftrace" */
struct history_name {
	char text[40];
};

struct history_name history_name_at(uint64_t realtime_ns, const char *suffix);

struct history_file {
	char name[256];
	bool is_trace;
	uint64_t begun_ns; /* by its name; 0 if somebody else has named it */
	uint64_t changed_ns;
	uint64_t size;
};

typedef VECTOR(struct history_file) history_files;

enum history_listing {
	LIST_KEPT,	/* the regular files with the suffixes that serve gives */
	LIST_ALL_LINES, /* all with ".jsonl" in their names, such as unpacked ones and copies */
};

/* Adds the files, in the order of their names. Returns 0 or -errno. */
int history_list(int dir_fd, enum history_listing listing, history_files *files);

/* Writes a trace under a name that it gets only once it is whole. Returns 0 or -errno. */
int history_save_trace(int dir_fd, const char *bytes, size_t size, uint64_t realtime_ns);

/* All of the bytes, or a negative errno. */
int write_at(int fd, const void *bytes, size_t size, uint64_t offset);
