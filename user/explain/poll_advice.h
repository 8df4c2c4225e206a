/* Whether idle polling is worth a test: waking idle CPUs is a large part of the typical request. */
#pragma once

#include "explain/reports.h"

struct poll_advice_text {
	double share;	   /* of the typical request; 0 if there is no advice */
	char command[256]; /* may be pasted into a shell */
};

/* Returns 0 or -ENOMEM. */
int poll_advice_of(const struct report *report, struct poll_advice_text *advice);
