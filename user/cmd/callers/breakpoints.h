/*
 * Hardware breakpoints on a function of the vDSO, where no uprobe can go. They belong to threads:
 * new threads inherit them, and an exec removes them.
 */
#pragma once

#include "probe/function.h"

struct breakpoint {
	int fd;
	uint64_t vdso; /* its address, which a process shares only with those that it forked */
};

struct breakpoints {
	struct user_symbols *symbols;
	uint64_t offset; /* of the function in the vDSO */
	bool follow_forks;
	VECTOR(struct breakpoint) list;
	struct pids threads; /* that a round has seen, in order */
	size_t sweep_at;
};

/* Gives one that runs `program` to each thread of `pids` that no earlier round has seen. */
int breakpoints_round(struct breakpoints *breakpoints, const struct pids *pids, int program,
		      struct error *err);

/* The same for a process that called exec at `time_ns`, unless it has done so again since. */
int breakpoints_after_exec(struct breakpoints *breakpoints, uint32_t pid, uint64_t time_ns,
			   int program, struct error *err);

/* One for the calling thread alone. Returns its descriptor or a negative errno. */
int breakpoint_on_self(uint64_t address, int program);

void breakpoints_release(struct breakpoints *breakpoints);

/* On ourselves, before any other thread gets one. */
int breakpoints_try(int program, struct error *err);
