/*
 * Where time passes in a pasted recipe. Its author typed the lines by hand, or ran a workload
 * between them, so no sleep says where. A dry run finds the place. Pure.
 */
#pragma once

#include "cmd/hist/language/set.h"
#include "cmd/hist/recipe/commands.h"

#define TIMING_NOWHERE SIZE_MAX

/* Commands go by their index. */
struct timing {
	/* The run's time passes before this one; nowhere if sleeps say when, or it comes last. */
	size_t wait_at;
	/* The tables are printed before this one, which would remove them unseen. */
	size_t report_at;
	bool counts_in_sleep;

	unsigned int counting; /* triggers that count, or that an enable_hist may make count */
	size_t first_stop;     /* of the pauses and removals since the last trigger came on */
	bool has_workload;     /* a skipped line came between that trigger and `first_stop` */
	bool has_print;
};

struct timing timing_start(void);

/* After each command of the dry run. `event` is the command's own, if it has one. */
void timing_add(struct timing *timing, size_t index, const struct recipe_command *command,
		const struct event *event, const struct trigger_set *set);
void timing_finish(struct timing *timing, const struct trigger_set *set);
