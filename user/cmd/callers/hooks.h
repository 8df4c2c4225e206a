/* Chooses the probes that see every call of a function, and keeps them up as processes change. */
#pragma once

#include "probe/function_name.h"
#include "callers_abi.h"
#include "probe/select.h"
#include "symbols/kernel.h"
#include "symbols/user.h"

struct callers_bpf;
struct hooks;

struct hooks_opts {
	const struct function_name *target;
	const struct selection *selection;
	const char *program; /* the path of the command, or NULL */
	char *const *arguments;
	struct user_symbols *symbols;
	const struct kernel_symbols *kernel; /* for a kernel function */
};

struct hooks_state {
	const char *mechanism; /* "uprobe", "breakpoint" or "kprobe" */
	char where[256];       /* "libc.so.6 and libjemalloc.so.2" */
	bool is_indirect;      /* the code that runs has another name than the function */
	bool is_loaded;
	const char *unread; /* the name of a file that could not be searched, or "" */
	uint64_t late;	    /* times that a process ran for a moment before its probes were in */
	uint64_t skipped;   /* hits of a kprobe while the CPU was in another probe */
};

/* Between the skeleton's open and load. */
void hooks_choose_programs(struct callers_bpf *skel, const struct function_name *target);

/* `skel` is loaded, and outlives the hooks. */
int hooks_new(struct callers_bpf *skel, const struct hooks_opts *opts, struct hooks **out,
	      struct error *err);
void hooks_free(struct hooks *hooks); /* accepts NULL */

/* Acts on an event that asks for probes. */
int hooks_serve(struct hooks *hooks, const struct callers_event *event, struct error *err);

/* Poll when the descriptor is readable. It is -1 for a kernel function. */
int hooks_fd(const struct hooks *hooks);
int hooks_poll(struct hooks *hooks, struct error *err);

/* Removes the probes. Events that are still on their way then ask for nothing. */
void hooks_detach(struct hooks *hooks);

struct hooks_state hooks_state(const struct hooks *hooks);

/* Measured when first asked for. */
uint64_t hooks_cost_ns(struct hooks *hooks);
