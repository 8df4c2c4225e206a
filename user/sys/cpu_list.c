#include "sys/cpu_list.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "base/units.h"

int cpu_list_read(const char *name, struct cpu_list *list)
{
	char path[64], text[sizeof(list->text)], *rest = text, *range;
	struct error unused;
	uint64_t cpu, last;
	int result;

	memset(list, 0, sizeof(*list));
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", name);
	result = read_small_file(path, list->text, sizeof(list->text));
	memcpy(text, list->text, sizeof(text));
	while (!result && (range = strsep(&rest, ",")) &&
	       !parse_range(range, MOST_CPUS - 1, &cpu, &last, &unused)) {
		for (; cpu <= last; cpu++, list->count++)
			list->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
		list->end = last + 1;
	}
	return result;
}
