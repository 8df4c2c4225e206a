/* A table's rows, copied out of the arena and sorted. Pure. */
#pragma once

#include "cmd/hist/language/trigger.h"

struct readout {
	const struct trigger *trigger;
	uint64_t *words;
	size_t count;
	uint64_t hits;
	uint64_t dropped;
	bool is_paused;
};

/*
 * Reads the words of the trigger's table, which may be changing. With `earlier`, a copy of the
 * same table, the readout holds what was counted since. Returns 0 or -ENOMEM.
 */
int readout_read(const struct trigger *trigger, const uint64_t *table, const uint64_t *earlier,
		 struct readout *out);
void readout_release(struct readout *readout);

/* Ends an interval at `now_ns`: the table's `copies` then hold its end and its start. */
int table_end_interval(struct hist_table *table, const uint64_t *live, uint64_t now_ns);

/* A size that is worth trying after drops; 0 if the table is as large as they come. */
unsigned int readout_better_size(const struct readout *readout);

static inline const uint64_t *readout_row(const struct readout *readout, size_t index)
{
	return readout->words + index * readout->trigger->shape.row_words;
}
