/* From the logs of absences and socket events to each service's requests and calls. */
#pragma once

#include "explain/connections.h"
#include "explain/interval.h"
#include "explain/split.h"

/* A request of a selected thread, as it ends. None of it outlasts the call that it is given to. */
struct ended_request {
	const struct exchange *exchange;
	const struct identity *who; /* wrote the reply */
	const struct slices *slices;
};

struct traffic_opts {
	unsigned int thread_keys; /* by which services are told apart */
	uint64_t tick_ns;	  /* the length of a jiffy */
	bool is_always_on;
	uint64_t min_ns;
	/* For each request of min_ns or more; may be NULL. Returns 0 or -ENOMEM. */
	int (*on_request)(const struct ended_request *request, void *context);
	void *context;
};

/* It points into itself, so it must stay where it is. */
struct traffic {
	struct traffic_opts opts;
	struct blame_source source;
	struct tracks tracks;
	struct connections connections;
	/* Requests that wait for their connection to show whether it has requests at all. */
	VECTOR(struct deferred {
		uint64_t socket;
		struct exchange *request;
	})
	deferred;
	struct slices slices;
	long steps; /* that splitting may still take; traffic_tend() renews them */
	uint64_t trimmed_ns;
	/* The caller sets these two. */
	struct interval *interval;
	uint64_t start_ns;
};

void traffic_init(struct traffic *traffic, const struct traffic_opts *opts,
		  const struct blame_source *source);
void traffic_release(struct traffic *traffic); /* accepts all zeros */

/* NULL without memory. */
struct service *traffic_service(struct traffic *traffic, const struct identity *who);

/* After each batch of events. Both return 0 or -ENOMEM. */
int traffic_tend(struct traffic *traffic, uint64_t now_ns);

/* Counts all that has been answered so far in the interval, which is about to end. */
int traffic_flush(struct traffic *traffic);
