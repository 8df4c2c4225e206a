/* One client's report page. Whatever is in it is untrusted: it is copied once, then checked. */
#pragma once

#include "client/pages.h"
#include "fastpath/period.h"

struct report_reader;

/* Returns the page's descriptor, for the caller to hand over and close; or a negative errno. */
int report_reader_new(uint64_t now_ns, struct report_reader **out);
void report_reader_free(struct report_reader *reader);

struct report_reading {
	unsigned int slots;    /* that had to be looked at */
	unsigned int rejected; /* slots that held more than any program can do in the time */
	uint32_t dispatcher_tid;
	uint64_t progress; /* given to wakelat_progress() since the last reading */
};

/* Adds what is new to the period: the spins, and each handoff to a spinner as a latency. */
struct report_reading report_reader_drain(struct report_reader *reader, uint64_t now_ns,
					  uint32_t bucket_ns, struct period *period);
