/* Runs the pass over all threads of bpf/sched/scan.bpf.h, as often as its cost allows. */
#pragma once

#include "base/error.h"
#include "causes_abi.h"
#include "probe/iterator.h"

struct bpf_link;

/* Scans get this part of the time, and more at the end of an interval. */
enum {
	SCAN_SHARE = 200,
	SCAN_SHARE_AT_REPORT = 100,
};

/* All zeros may be released. */
struct scan {
	const struct bpf_link *link; /* NULL until it is opened */
	int fd; /* of the next pass, so that no report fails for want of a descriptor */
	iterator_output bytes;
	uint64_t start_ns; /* of the last pass */
	uint64_t cost_ns;  /* of CPU time */
};

/* Whether a pass now would keep passes within 1/`share` of the time. */
bool scan_is_affordable(const struct scan *scan, uint64_t now_ns, unsigned int share);

int scan_open(struct scan *scan, const struct bpf_link *link, struct error *err);
int scan_run(struct scan *scan, struct error *err);
void scan_release(struct scan *scan);

/*
 * The last pass's sample after `previous`, or its first for NULL. NULL at the end. The samples hold
 * until the next pass.
 */
const struct thread_sample *scan_next(const struct scan *scan,
				      const struct thread_sample *previous);

/* NULL unless the thread was waiting for a CPU. */
const struct wait_event *sample_wait(const struct thread_sample *sample);
