/*
 * Each thread's recent past: when it was off its CPU, and when it touched a request or a call. It
 * was running at all other times.
 */
#pragma once

#include "explain/exchange.h"
#include "explain/logs.h"
#include "explain/thresholds.h"

enum mark_type {
	MARK_READ,
	MARK_REPLY,
	MARK_CALL,
	MARK_ANSWER,
	MARK_UNWATCHED, /* a gap began, so what it had in hand says nothing more */
	MARK_HANDOFF,	/* a pool's thread woke its event loop, and so had finished a job */
};

struct mark {
	uint64_t time_ns;
	struct exchange *exchange; /* a reference; NULL for a gap or a handoff */
	enum mark_type type;
};

/* In the order of time. */
struct marks VECTOR_MEMBERS(struct mark);

/* The threads of one process. */
struct process {
	struct process_key {
		uint64_t cgroup;
		uint64_t pid;
	} key;
	size_t threads;
	/* Any thread answers what another has read, as in Go, so a sleeping one holds none. */
	bool shares_requests;
	uint64_t poll_wait; /* the input_wait of a thread that had one in epoll; or 0 */
	uint64_t replied_ns;
	struct time_span explained; /* its last slow request that was watched and split */
	bool pushes;		    /* on some connection that it accepted, it writes unasked */
	uint64_t polled_futex; /* on which a wait outlasted a timeout, until a thread ended it */
	uint32_t polled_waker; /* the kernel's tid of the last such thread */
	struct marks answers;  /* of its calls, for a request to claim */
	VECTOR(struct pause {
		struct time_span span;
		uint32_t stopper; /* the kernel's tid of the thread that ended it */
		bool is_barrier;  /* and not a suspension by signals */
	})
	pauses;
};

struct track {
	uint32_t kernel_tid;
	bool reads_requests;
	bool serves;	     /* it has read or answered one */
	bool stops_others;   /* it is a runtime's thread, which pauses the rest */
	bool waits_in_epoll; /* for input */
	struct identity who;
	struct process *process;
	uint64_t known_ns;   /* nothing is known of the time before */
	uint64_t input_wait; /* the wait_signature() of where it last waited for a request; or 0 */
	uint64_t
		counted_in; /* the start of the last interval in which it was counted as a worker */
	uint64_t wrote_unseen_ns; /* when in a gap it last woke a reader in another process */
	uint64_t late_ns;	  /* of its last late reply */
	size_t sorted;		  /* so many of its absences are in order */
	VECTOR(struct absence) absences;
	struct marks marks;
};

struct tracks {
	const struct logs *logs; /* for identities */
	struct hash_map threads;
	struct hash_map processes;
	VECTOR(struct track *) unsorted;
	uint64_t known_ns;   /* entries before this were lost or skipped */
	uint64_t thinned_ns; /* and skipped or forgotten before this, for threads without a track */
	/* The last gap in the sockets' events. It ends at UINT64_MAX while it lasts. */
	struct time_span unwatched;
	size_t entries;
};

struct tracks tracks_empty(const struct logs *logs);
void tracks_release(struct tracks *tracks);

struct track *tracks_find(const struct tracks *tracks, uint32_t kernel_tid); /* NULL for 0 */

/* `thread` is the index of its identity. NULL without memory. */
struct track *tracks_find_or_add(struct tracks *tracks, uint32_t kernel_tid, uint32_t thread);

/* Absences may come in any order, until tracks_sort(). Returns 0 or -ENOMEM, like the next two. */
int tracks_add_absence(struct tracks *tracks, const struct absence *absence);
int tracks_add_mark(struct tracks *tracks, struct marks *marks, struct mark mark);
int tracks_stop_watching(struct tracks *tracks, uint64_t now_ns);
void tracks_sort(struct tracks *tracks);

/* Forgets the oldest, by age and by number. Do it now and then, and when they are full. */
bool tracks_are_full(const struct tracks *tracks);
void tracks_trim(struct tracks *tracks, uint64_t now_ns);

/* How many absences had ended, or marks had been made before, `time_ns`. */
size_t absences_before(const struct track *track, uint64_t time_ns);
size_t marks_before(const struct marks *marks, uint64_t time_ns);

/* The last before `time_ns`; NULL if there is none, or a gap has come since. */
const struct mark *mark_before(const struct track *track, uint64_t time_ns);

/* A database's threads have bare futexes too, and one may be seen at that before it serves. */
static inline bool can_pause(const struct track *stopper, const struct track *thread)
{
	return stopper && stopper->stops_others && !stopper->serves &&
	       stopper->process == thread->process;
}

/* Equal for two waits in one system call on one descriptor, such as one epoll set. */
static inline uint64_t wait_signature(const struct absence *absence)
{
	return absence->argument ^ (uint64_t)(absence->syscall + 1) << 48;
}

static inline bool are_of_one_syscall(uint64_t signature, uint64_t other)
{
	return !((signature ^ other) >> 48);
}

static inline struct time_span block_span(const struct absence *absence)
{
	return (struct time_span){ absence->left_ns, absence->woken_ns };
}

/* PostgreSQL's locks are polls that a signal ends. */
static inline bool is_for_a_lock(const struct absence *block)
{
	return block->activity == ACTIVITY_LOCK ||
	       (block->activity == ACTIVITY_POLL && block->source == WAKE_BY_SIGNAL);
}

static inline bool is_on_futex(const struct absence *absence, uint64_t futex)
{
	return absence->activity == ACTIVITY_LOCK &&
	       MAX(absence->argument, futex) - MIN(absence->argument, futex) < SAME_FUTEX_BYTES;
}

/* `b` may be NULL. */
static inline bool are_on_one_futex(const struct absence *a, const struct absence *b)
{
	return b && b->activity == ACTIVITY_LOCK && is_on_futex(a, b->argument);
}
