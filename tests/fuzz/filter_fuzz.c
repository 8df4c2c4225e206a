#include "fuzz/trigger_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct trigger_set *set = fresh_set();
	struct error err = { 0 };
	char *text;

	if (asprintf(&text, "hist:keys=pid if %.*s", (int)size, (const char *)data) < 0)
		abort();
	check_result(fixture_write(set, "sched/wake", text, false, &err), &err);
	check_bytecode(set);
	free(text);
	return 0;
}
