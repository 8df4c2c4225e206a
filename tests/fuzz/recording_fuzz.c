/* Any text either fails with a message, or gives periods that both policies take and that survive
 * being written and read again. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "fastpath/machine.h"
#include "fastpath/recording.h"

static void check_round_trip(const struct fastpath_settings *settings, const struct period *period)
{
	char first[RECORDING_LINE_SIZE];
	char second[RECORDING_LINE_SIZE];
	struct period again;
	struct error err;

	recording_format_period(first, settings, period);
	memcpy(second, first, sizeof(second));
	if (recording_parse_period(second, settings, &again, &err))
		abort();
	recording_format_period(second, settings, &again);
	assert(!strcmp(first, second));
}

static void play(char *text, struct fastpath_settings settings)
{
	struct machine *machines[POLICIES];
	struct period period;
	struct error err;

	for (settings.policy = 0; settings.policy < POLICIES; settings.policy++)
		machines[settings.policy] = machine_new(&settings);
	while (text) {
		char *line = recording_content(strsep(&text, "\n"));

		if (!line || recording_parse_period(line, &settings, &period, &err))
			continue;
		check_round_trip(&settings, &period);
		for (enum policy policy = 0; policy < POLICIES; policy++) {
			const struct machine_status *status = machine_status(machines[policy]);

			machine_step(machines[policy], &period);
			assert(status->roles[WORKER].spin_ns <= settings.max_spin_ns);
			assert(status->next_period_ns >= settings.period_ns);
		}
	}
	for (enum policy policy = 0; policy < POLICIES; policy++)
		machine_free(machines[policy]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *copy = strndup((const char *)data, size);
	char *text = copy;
	char *header = recording_content(strsep(&text, "\n"));
	struct fastpath_settings settings;
	struct error err = { 0 };

	if (header && !recording_parse_header(header, &settings, &err))
		play(text, settings);
	else
		assert(!header || err.text[0]);
	free(copy);
	return 0;
}
