/* Each adds a line of why, slow or a history to a run. */
#pragma once

#include "cmd/report/reading.h"

int why_read(struct run_reading *reading, const struct json_line *line, struct error *err);
int wait_read(struct run_reading *reading, const struct json_line *line, struct error *err);
int history_period_read(struct run_reading *reading, const struct json_line *line,
			struct error *err);
int usual_read(struct run_reading *reading, const struct json_line *line, struct error *err);

/* Sets each waiter's `rank`, once all lines are read. */
void rank_waiters(struct run_reading *reading);
