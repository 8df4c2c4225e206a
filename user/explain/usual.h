/* A service's requests beside those of its usual minute. */
#pragma once

#include <stdio.h>

#include "explain/finding.h"
#include "explain/latencies.h"
#include "explain/names.h"

enum {
	OUTLINED_PARTS = 4
};

/* As much of some requests as a history keeps each minute. */
struct outline {
	uint64_t count;
	uint64_t p50_ns;
	uint64_t p99_ns;
	struct outlined_part {
		unsigned int part;
		uint64_t ns;	 /* the mean of the slowest; 0 for none */
	} parts[OUTLINED_PARTS]; /* largest first */
};

/* Sets `backend` to the peer whose calls took longest, or to "". Returns 0 or -ENOMEM. */
int outline_of(const struct latencies *latencies, const struct namer *names,
	       struct outline *outline, struct peer_text *backend);

/* All zeros if nothing is known. */
struct usual {
	uint64_t over_ns;	/* how much was recorded */
	struct outline outline; /* of the minute with the median p99 */
};

struct change {
	struct usual usual;
	uint64_t p99_ns;
	bool is_as_usual;
	struct outlined_part grown; /* 0 ns unless the p99 is well above the usual */
	uint64_t grown_from_ns;
	struct peer_text backend;
};

struct change change_of(const struct usual *usual, const struct outline *now,
			const struct peer_text *backend);

/* "p99 96ms, usually 1.1ms. What grew: ...", as raw bytes. */
struct change_text {
	char text[UNIX_PATH_SIZE + 192];
};

struct change_text change_text(const struct change *change);

/* Whether a finding of that kind is only how the service is built. */
bool change_excuses(const struct change *change, enum finding_kind kind);
