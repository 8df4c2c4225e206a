/* The names behind the numbers in the facts, and which threads make one program. */
#pragma once

#include "base/units.h"
#include "base/workload.h"
#include "requests_abi.h"

/* What else the facts have only a number for. */
enum label_kind {
	LABEL_PATH, /* of a Unix socket */
	LABEL_LOCK,
	LABEL_SYSCALL,
};

/* Answers come from the machine, or from a test. Strings hold until the run loop next waits. */
struct namer {
	struct workload (*workload)(void *context, uint64_t cgroup, const char *process);
	/* Its path, or "(cgroup ID)" if that is not known. */
	const char *(*cgroup)(void *context, uint64_t id);
	uint64_t (*parent)(void *context, uint64_t cgroup); /* 0 for none */
	struct short_text (*interrupt)(unsigned int source);
	void *context;
	bool is_narrow; /* the selection is less than the whole machine */
	/* "" if it is not known. May be NULL. */
	const char *(*label)(void *labels, enum label_kind kind, uint64_t id);
	void *labels;
};

static inline struct workload workload_of(const struct namer *names, const struct identity *who)
{
	return names->workload(names->context, who->cgroup, who->process);
}

static inline const char *cgroup_of(const struct namer *names, uint64_t id)
{
	return names->cgroup(names->context, id);
}

static inline const char *label_of(const struct namer *names, enum label_kind kind, uint64_t id)
{
	return names->label ? names->label(names->labels, kind, id) : "";
}

#define HELPER_PEER "a helper process"

struct peer_text {
	char text[UNIX_PATH_SIZE + 1];
};

/* ADDRESS:PORT or a path, as raw bytes. */
struct peer_text peer_name(const struct peer *peer, const struct namer *names);

/*
 * Whether `other` is part of the program of `who`. A selection is one program, unless it spans
 * several units or containers. On the whole machine, a workload is.
 */
bool is_own(const struct namer *names, const struct identity *who, const struct identity *other);

/* Where a thread runs: its workload, cgroup or process, if one says more than its name. Else "". */
const char *place_of(const struct namer *names, const struct identity *who);
