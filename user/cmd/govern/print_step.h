/* What `replay` prints: the state machine after one step. */
#pragma once

#include <stdio.h>

#include "base/json.h"
#include "fastpath/machine.h"

void steps_print_text(FILE *out, const struct fastpath_settings *settings,
		      const struct machine_status *status);
void steps_print_json(FILE *out, const struct fastpath_settings *settings,
		      const struct machine_status *status);
