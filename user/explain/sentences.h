/* A finding in words: what happened, who did it, and what to change. */
#pragma once

#include "explain/reports.h"

/* Raw bytes, still to be escaped. The caller frees them. NULL without memory. */
char *finding_text(const struct report *report, const struct finding *finding);

/* A key of blocked_ns or cause_ns, or "running". */
const char *link_state_name(const struct named_link *link);
extern const char *const activity_names[ACTIVITIES];

/* When the finding's longest stall ended, since the epoch. */
uint64_t stall_realtime_ns(const struct report *report);

/* Of its waits and of its running time. */
struct sources report_sources(const struct report *report);
