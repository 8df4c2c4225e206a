/*
 * Reads a saved file line by line, in bounded memory. It may be plain text, gzip, or several of
 * either joined by cat. A line ends in LF, CRLF or CR, and loses a byte order mark.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct line_reader;

struct line {
	char *text; /* ends in a NUL and may hold more; the caller may change it until the next */
	size_t length;
	uint64_t number; /* from 1; also set after an error */
	bool whole;	 /* false for a last line without an end */
};

/* `path` is "-" for standard input. */
int line_reader_open(const char *path, size_t max_length, struct line_reader **out,
		     struct error *err);

/* Takes `fd` over, also if it fails. */
int line_reader_new(int fd, size_t max_length, struct line_reader **out, struct error *err);
void line_reader_free(struct line_reader *reader); /* accepts NULL */

/*
 * Call it first, and only for a regular file. The file must then be all gzip. The lines of each
 * stream in it are handed out only once their checksum has held, and reading goes on behind one
 * that is damaged or cut. A stream of more than `max_length` bytes is handed out unchecked.
 */
void line_reader_skip_damage(struct line_reader *reader);
bool line_reader_met_damage(const struct line_reader *reader);

/*
 * Returns 1 for a line, 0 at the end, or an error that names neither file nor line, after which
 * nothing more can be read. Every whole line before the fault has been returned by then.
 *   -ENODATA  compressed data stops short, as when its writer still runs or was killed
 *   -EBADMSG  compressed data is damaged, or the file is in a form that we do not read
 *   -E2BIG    the line is longer than `max_length`
 */
int line_reader_next(struct line_reader *reader, struct line *line, struct error *err);

/* What messages call the file at `path`. */
const char *input_name(const char *path);
