/* Whether the scheduler is a program's problem, and in what way. */
#pragma once

#include "stats/cause.h"
#include "stats/table.h"

enum verdict {
	VERDICT_NO_WAITS,
	VERDICT_FINE,
	VERDICT_NEIGHBOURS,
	VERDICT_OWN_THREADS,
	VERDICT_THROTTLED,
	VERDICT_IDLE,
	VERDICT_UNKNOWN,
	VERDICTS,
};

extern const char *const verdict_names[VERDICTS];

/* `waits` holds all the waits and the run time, and `blame` a sample of the waits. */
enum verdict verdict_of(const struct row *waits, const struct blame *blame);
