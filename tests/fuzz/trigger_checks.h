/* What must hold of any set of triggers that was accepted, and of any refusal. */
#pragma once

#include <assert.h>
#include <stdlib.h>

#include "cmd/hist/language/bytecode.h"
#include "unit/trigger_fixture.h"

/* Instructions only go forward, so every run ends; and they stay inside the register file. */
static inline void check_bytecode(const struct trigger_set *set)
{
	static union hist_code_word code[1 + BYTECODE_MAX_WORDS];
	struct error err;
	int count = bytecode_compile(set, 1, code + 1, &err);

	assert(count >= SET_MAX_EVENTS);
	for (int i = 1; i <= count; i++) {
		const struct hist_insn *insn = &code[i].insn;

		assert(!insn->next || (insn->next > i && insn->next <= count));
		assert(!insn->fail || (insn->fail > i && insn->fail <= count));
		assert(insn->to < HIST_REGS && insn->a < HIST_REGS);
		if (insn->op == HIST_OP_MATCH)
			i += insn->size;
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
