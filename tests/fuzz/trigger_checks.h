/* What must hold of any set of triggers that was accepted, and of any refusal. */
#pragma once

#include <assert.h>
#include <stdlib.h>

#include "hist/language/bytecode.h"
#include "unit/trigger_fixture.h"

/* Steps only go forward, so every run ends; and they stay inside the workspace. */
static inline void check_plan(const struct trigger_set *set)
{
	static union hist_cell cells[1 + PLAN_MAX_CELLS];
	struct error err;
	int count = plan_write(set, 1, cells + 1, &err);

	assert(count >= SET_MAX_EVENTS);
	for (int i = 1; i <= count; i++) {
		const struct hist_step *step = &cells[i].step;

		assert(!step->next || (step->next > i && step->next <= count));
		assert(!step->fail || (step->fail > i && step->fail <= count));
		assert(step->to < HIST_SLOTS && step->a < HIST_SLOTS);
		if (step->op == HIST_OP_MATCH)
			i += step->size;
	}
}

static inline void check_result(int ret, const struct error *err)
{
	assert(ret >= 0 || (err->status == EXIT_BAD_INPUT && err->text[0]));
	assert(ret >= 0 || !strchr(err->detail, '\033'));
}

/* The set, without triggers. Its events are opened once, which is most of the cost of a run. */
static inline struct trigger_set *fresh_set(void)
{
	static struct trigger_set *set;
	struct error err;

	if (!set && set_new((struct event_source){ fixture_open, NULL }, &set, &err))
		abort();
	set_reset(set);
	return set;
}
