/*
 * Writes a history from a process of its own, so that no call here waits for the disk. That
 * process keeps the user who started it, without capabilities. So the files are not those of the
 * account that the caller may go on to share with other daemons.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct history_writer;

/* Since the start. */
struct history_losses {
	uint64_t lines;	 /* that had no ration */
	uint64_t writes; /* of lines */
	uint64_t traces;
};

/* Forks, so call it before a thread is started. Refuses a directory that has a writer. */
int history_writer_new(const char *path, uint64_t max_size, struct history_writer **out,
		       struct error *err);

/* Accepts NULL. Waits at most two seconds for what is not written yet. */
void history_writer_free(struct history_writer *writer);

/* Both copy their bytes. Whatever is not kept, now or later, is reported on standard error. */
void history_write_lines(struct history_writer *writer, const char *text, size_t size);

/* The file's name is history_name_at(realtime_ns, TRACE_SUFFIX). */
void history_write_trace(struct history_writer *writer, const char *bytes, size_t size,
			 uint64_t realtime_ns);

/* Brings `writes` and `traces` up to date. Fails once no process is left to write. */
int history_writer_check(struct history_writer *writer, struct history_losses *losses,
			 struct error *err);
