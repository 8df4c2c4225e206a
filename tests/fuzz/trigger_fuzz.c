/* Each line is a digit that picks the event or a definition, then the text. */
#include "fuzz/trigger_checks.h"

static void apply(struct trigger_set *set, const char *line)
{
	static const char *const events[] = { NULL,	    "io/enter",	   "io/exit",
					      "sched/wake", "synthetic/e", "synthetic/f" };
	unsigned int choice = (unsigned char)*line % 12;
	unsigned int before = set->trigger_count;
	const char *event = events[choice % 6];
	struct error err = { 0 };
	int result = event ? fixture_write(set, event, line + 1, choice >= 6, &err)
			   : set_define(set, line + 1, &err);

	check_result(result, &err);
	assert(result >= 0 || set->trigger_count == before);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text, *line;
	struct trigger_set *set = fresh_set();

	while ((line = strsep(&rest, "\n")))
		if (*line)
			apply(set, line);
	check_bytecode(set);
	free(text);
	return 0;
}
