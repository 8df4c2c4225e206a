/* Puts reports in order: the worst first, but a cause before those that only wait for it. */
#pragma once

#include "explain/reports.h"

/* They have been judged. It sets their `harm`, and their findings' `holds_up_culprit`. */
void rank_reports(struct report **reports, size_t count);
