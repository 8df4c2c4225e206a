/* Single long waits with their causes, as `slow` prints them. */
#pragma once

#include "base/json.h"
#include "explain/names.h"
#include "sched/causes.h"
#include "symbols/stacks.h"

struct named_wait {
	const struct long_wait *wait;
	const struct named_stack *stack; /* the waker's; may be NULL */
	uint64_t realtime_ns;		 /* of its end */
	size_t most_holders;		 /* in JSON; 0 for all */
};

/* `previous` adds runqslower's two columns for the thread that ran last. */
void long_wait_print_heading(FILE *out, bool previous);
void long_wait_print(FILE *out, const struct named_wait *named, bool previous);

/* Leaves the line open for more fields: end it with json_end_line(). */
struct json long_wait_begin_json(FILE *out, const struct named_wait *named,
				 const struct namer *names);
