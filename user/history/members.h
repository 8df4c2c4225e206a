/*
 * The lines of a run of gzip members. Unlike base/lines.h, it hands out a member's lines only once
 * their checksum has held, and goes on behind a damaged member. Pure.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct member_reader {
	char *buffer; /* a member that outgrows it is handed out unchecked; no line may */
	size_t buffer_size;
	/* `text` has no newline. A result other than 0 ends the reading, and is returned. */
	int (*on_line)(const char *text, size_t length, void *context);
	void *context;
	unsigned int faults; /* members that could not be read */
};

/* Returns 0, -ENOMEM, or what on_line did. */
int members_read(struct member_reader *reader, const uint8_t *bytes, size_t size);
