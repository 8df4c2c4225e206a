/* Reads the CPUs' logs of absences and socket events through, in the order of time. */
#pragma once

#include "explain/traffic.h"

/* All zeros may be released. */
struct request_logs {
	const struct logs *logs;
	struct log_reader {
		uint32_t cpu;
		uint64_t absence; /* the numbers of the next entries */
		uint64_t event;
		uint64_t event_end;
	} * readers;
	struct log_reader **heap; /* those with events to read, the earliest at the top */
	uint64_t read_ns;
	uint64_t event_ns; /* when there last was an event */
};

/* Returns 0 or -ENOMEM. */
int request_logs_open(struct request_logs *reader, const struct logs *logs, uint64_t now_ns);
void request_logs_release(struct request_logs *reader);

/* The socket events that all CPUs have written so far. */
uint64_t request_logs_events(const struct request_logs *reader);

/* Whether no log is half full yet. */
bool request_logs_can_wait(const struct request_logs *reader);

/* Feeds `traffic` up to `now_ns`. Time whose events were overwritten is unseen. 0 or -ENOMEM. */
int request_logs_read(struct request_logs *reader, struct traffic *traffic, uint64_t now_ns);
