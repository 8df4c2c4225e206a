/* The text of kprobe_events, and a trigger on the fields that it gives. */
#include "fuzz/trigger_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *definitions = strndup((const char *)data, size);
	struct trigger_set *set;
	const struct event *event;
	struct error err = { 0 };

	if (set_new((struct event_source){ fixture_open, NULL }, &set, &err) ||
	    set_event(set, "sched/wake", &event, &err))
		abort();
	event_apply_probe(set->events[0], definitions, size % 2);
	check_result(set_write(set, event, "hist:keys=pid,path", false, &err), &err);
	check_result(set_write(set, event, "hist:keys=far if path == 'a'", false, &err), &err);
	check_bytecode(set);
	set_free(set);
	free(definitions);
	return 0;
}
