/* An event's format file and, after a NUL, the definitions of probes. */
#include <stdlib.h>
#include <string.h>

#include "cmd/hist/language/event_probe.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = calloc(1, size + 2);
	struct event *event;
	struct error err;

	if (!text)
		abort();
	memcpy(text, data, size);
	if (!event_from_format("probe", text, &event, &err)) {
		event_apply_probe(event, text + strlen(text) + 1, false);
		for (unsigned int i = 0; i < event->field_count; i++)
			if (!event->fields[i].name[0])
				abort();
		event_free(event);
	}
	free(text);
	return 0;
}
