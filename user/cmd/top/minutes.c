#include "cmd/top/minutes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

struct track {
	struct key_entry entry;
	struct minute minute;
};

/* The scale is fixed, so that a character means the same on every line. */
static const struct level {
	uint32_t least_us;
	const char *glyphs[2];
} levels[] = {
	{ 0, { " ", " " } },	  { 1, { "_", "▁" } },	    { 1000, { ".", "▂" } },
	{ 3000, { ":", "▃" } },	  { 10000, { "-", "▄" } },  { 30000, { "+", "▅" } },
	{ 100000, { "*", "▆" } }, { 300000, { "#", "▇" } }, { 1000000, { "@", "█" } },
};

const char *plot_legend(bool has_glyphs)
{
	return has_glyphs ? "▁ some  ▂ 1ms  ▃ 3ms  ▄ 10ms  ▅ 30ms  ▆ 100ms  ▇ 300ms  █ 1s"
			  : "_ some  . 1ms  : 3ms  - 10ms  + 30ms  * 100ms  # 300ms  @ 1s";
}

struct minutes minutes_empty(void)
{
	return (struct minutes){ .workloads = HASH_MAP_OF(struct track, entry.slot) };
}

static bool shift_track(void *item, void *seconds)
{
	static const struct minute quiet;
	struct track *track = item;
	uint32_t *wait_us = track->minute.wait_us;
	size_t shift = MIN(*(uint64_t *)seconds, MINUTE_SECONDS), kept = MINUTE_SECONDS - shift;

	memmove(wait_us, wait_us + shift, kept * sizeof(*wait_us));
	memset(wait_us + kept, 0, shift * sizeof(*wait_us));
	if (memcmp(&track->minute, &quiet, sizeof(quiet)))
		return false;
	free(track->entry.strings);
	return true;
}

void minutes_advance(struct minutes *minutes, uint64_t second)
{
	hash_map_remove_if(&minutes->workloads, shift_track,
			   &(uint64_t){ second - minutes->second });
	minutes->second = second;
}

void minutes_release(struct minutes *minutes)
{
	minutes_advance(minutes, minutes->second + MINUTE_SECONDS);
	hash_map_release(&minutes->workloads);
}

int minutes_add(struct minutes *minutes, const char *workload, uint64_t wait_ns)
{
	struct track *track =
		key_map_find_or_add(&minutes->workloads, &(struct key){ .workload = workload });
	uint32_t *wait_us;

	if (!track)
		return -ENOMEM;
	wait_us = &track->minute.wait_us[MINUTE_SECONDS - 1];
	*wait_us = MIN(*wait_us + howmany(wait_ns, NS_PER_US), UINT32_MAX);
	return 0;
}

struct minute minutes_of(const struct minutes *minutes, const char *workload)
{
	const struct track *track =
		key_map_find(&minutes->workloads, &(struct key){ .workload = workload });

	return track ? track->minute : (struct minute){ 0 };
}

void minute_plot(const struct minute *minute, int cells, bool has_glyphs, char text[PLOT_SIZE])
{
	int seconds = MINUTE_SECONDS / cells;

	for (int cell = 0; cell < cells; cell++) {
		const struct level *level = levels;

		for (int i = cell * seconds; i < (cell + 1) * seconds; i++)
			while (level + 1 < levels + ARRAY_SIZE(levels) &&
			       minute->wait_us[i] >= level[1].least_us)
				level++;
		text = stpcpy(text, level->glyphs[has_glyphs]);
	}
}
