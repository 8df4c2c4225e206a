/* The parts of one request, or of a group of them, each with the names of its main culprit. */
#pragma once

#include "explain/finding.h"
#include "explain/latencies.h"
#include "explain/names.h"

/* A string that does not apply is NULL. */
struct share {
	unsigned int part;
	uint64_t ns;
	struct party who;
	const char *peer;
	const char *detail_name; /* "reason", "lock" or "syscall" */
	const char *detail;
};

struct shares {
	struct share items[PARTS]; /* largest first */
	size_t count;
	uint64_t total_ns;
	struct string_pool strings; /* the caller checks and releases it */
};

void shares_of_request(struct shares *shares, const struct slices *slices,
		       const struct namer *names);

/* Each has the mean for a request of the group. */
void shares_of_group(struct shares *shares, const struct latencies *latencies,
		     enum request_group group, const struct namer *names);
