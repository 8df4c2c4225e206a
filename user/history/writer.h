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

/* Forks, so call it before a thread is started. Refuses a directory that has a writer. */
int history_writer_new(const char *path, uint64_t max_size, struct history_writer **out,
		       struct error *err);

/* Accepts NULL. Waits at most two seconds for what is not written yet. */
void history_writer_free(struct history_writer *writer);

/*
 * Both copy their bytes. They return false if too much is waiting for the disk already. Whatever
 * is not kept, now or later, is reported on standard error.
 */
bool history_write_lines(struct history_writer *writer, const char *text, size_t size);

/* The file's name is history_name_at(realtime_ns, TRACE_SUFFIX). */
bool history_write_trace(struct history_writer *writer, const char *bytes, size_t size,
			 uint64_t realtime_ns);
