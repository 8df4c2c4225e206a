/* What a history's lines add up to, for each workload. Names are raw bytes. Pure. */
#pragma once

#include "base/hash_map.h"
#include "base/nearest.h"
#include "history/usuals.h"
#include "lines/sums.h"
#include "probe/matcher.h"

enum {
	DIGEST_NAME_SIZE = WORKLOAD_NAME_BYTES,
	DIGEST_STALLS = 5,
};

struct past_workload {
	char name[DIGEST_NAME_SIZE];
	enum past_fit {
		FITS_NOT,
		FITS,
		FITS_EXACTLY,
	} fit;
	uint64_t cost_ns; /* after digest_finish() */
	finding_sums findings;
	struct stall_sums stalls; /* their details are the text of their lines */
	struct worst_requests {	  /* of the periods with findings, by the p99 */
		struct time_span span;
		struct outline outline;
		struct peer_text backend;
	} worst;
	struct traced_request { /* the slowest */
		struct time_span span;
		char part[32];
		char trace[NAME_MAX + 1];
	} traced;
	struct change change; /* of the worst; after digest_finish(), as is the next */
	bool has_news;	      /* a stall, or a finding that requests felt and that is not usual */
};

struct digest {
	struct time_span span;
	struct matcher *matcher; /* NULL if all workloads are wanted */
	const char *wanted;	 /* TARGET, or the narrowest flag's value */
	bool has_exact_name;	 /* some workload is called TARGET */
	struct nearest nearest;
	struct hash_map workloads; /* of struct past_workload */
	struct usuals usuals;
	history_spans recorded;
	uint64_t recorded_ns;	 /* after digest_finish() */
	uint64_t stall_limit_ns; /* the highest --stall */
	uint64_t left_out;	 /* stalls that have no line */
	uint64_t names_left_out;
	uint64_t findings_left_out;
	uint64_t periods_ns;		  /* whole, also where they reach out of the span */
	uint64_t unsampled_ns;		  /* of that, in which quick requests were not watched */
	char selection[DIGEST_NAME_SIZE]; /* if some period was not of the whole machine */
};

void digest_init(struct digest *digest, struct time_span span, struct matcher *matcher);
void digest_release(struct digest *digest);

/* Takes lines from USUAL_WINDOW_NS before the span, too. Returns 0 or -ENOMEM. */
int digest_add(struct digest *digest, const struct past_line *line);

/* Merges `recorded`, and puts the costliest workloads, findings and stalls first. */
void digest_finish(struct digest *digest);

/* Of the recorded time, the share in which all requests were timed. */
double digest_seen_share(const struct digest *digest);

/* Whether TARGET names different things, none of which is called exactly that. */
bool digest_is_ambiguous(const struct digest *digest);

/* Whether the workload, or that of the line, is one that was asked about. */
bool digest_wants(const struct digest *digest, const struct past_workload *workload);
bool digest_wants_line(const struct digest *digest, const struct json_line *line);

/* Whether all findings of that kind are how the service is built. */
bool past_finding_is_usual(const struct past_workload *workload, const struct finding_sum *finding);

/* That of a line `why`, after digest_finish(). */
struct change digest_change(const struct digest *digest, const struct json_line *line);
