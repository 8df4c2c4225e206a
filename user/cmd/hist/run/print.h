/* The tables of hist triggers: as the kernel's hist file has them, or as JSON lines. */
#pragma once

#include <stdio.h>

#include "symbols/kernel.h"
#include "cmd/hist/run/readout.h"

struct hist_report {
	FILE *out;
	const struct kernel_symbols *symbols; /* may be NULL */
	uint64_t start_ns, end_ns;	      /* on the monotonic clock */
	uint64_t realtime_ns;		      /* at the end */
};

/* Each prints one table. Returns 0 or -ENOMEM. */
int hist_print_text(const struct hist_report *report, const struct readout *readout);
int hist_print_json(const struct hist_report *report, const struct readout *readout);

bool hist_needs_symbols(const struct trigger *trigger);

/* An event's name and, if asked, its fields. */
void hist_print_event(FILE *out, const char *name, const struct event *fields_of, bool as_json);

/* What both formats call things. */

struct address_name {
	char text[640];
};

struct address_name hist_address_name(const struct hist_report *report, uint64_t address,
				      bool with_offset);

/* Where a stack starts, past the frames of the tracepoint's own machinery. */
int hist_first_frame(const struct hist_report *report, const uint64_t *frames);

/* The name that a row's thread had at its first hit; at most COMM_SIZE bytes. */
const char *hist_row_comm(const struct trigger *trigger, const uint64_t *row, uint64_t tid);
