/*
 * Attaches the hooks on sockets. Even one that returns at once costs a fast exchange several
 * percent, so at high rates they are detached for most of the time. One stays, and finds the
 * replies that come late.
 */
#pragma once

#include "base/error.h"
#include "base/span.h"
#include "sys/kernel_btf.h"

struct bpf_link;
struct bpf_program;
struct sched_bpf;

enum {
	SOCKET_HOOKS = 6
};

/* All zeros may be closed. */
struct socket_hooks {
	struct bpf_program *programs[SOCKET_HOOKS];
	struct bpf_link *links[SOCKET_HOOKS];
	bool *is_paused; /* these two are the programs' own */
	uint32_t *late_us;
	bool is_attached;
	bool lacks_unix_and_udp;
	uint64_t since_ns;	 /* the start of the window, or of the pause */
	uint64_t earlier_events; /* than the window */
	uint64_t paused_ns;
	uint64_t resume_ns;
	uint64_t window_ns; /* the length of this one, or of the next */
	uint64_t shortest_window_ns;
	uint64_t most_events_per_s;
	uint64_t most_late_per_s;
	uint32_t next_late_us;
};

/* Before the object is loaded. */
void socket_hooks_configure(struct sched_bpf *skeleton, bool are_wanted,
			    const struct kernel_hooks *kernel);

/* Hooks that are `always_on` are sampled from a lower rate. */
int socket_hooks_open(struct socket_hooks *hooks, struct sched_bpf *skeleton, bool always_on,
		      struct error *err);

/* Ends a pause. `all_events` is how many have been logged so far. */
int socket_hooks_resume(struct socket_hooks *hooks, uint64_t all_events, struct error *err);
void socket_hooks_detach(struct socket_hooks *hooks);
void socket_hooks_close(struct socket_hooks *hooks);

/* The start or end of a window that is shorter than the time between drains; or NO_DEADLINE. */
uint64_t socket_hooks_deadline(const struct socket_hooks *hooks);

/* Ends a window, if it is time. Returns whether its events came so fast that a pause is due. */
bool socket_hooks_need_pause(struct socket_hooks *hooks, uint64_t all_events, uint64_t now_ns);
