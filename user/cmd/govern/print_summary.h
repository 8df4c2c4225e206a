/* The end of a governor's last report: whether each fast path pays. */
#pragma once

#include "cmd/govern/print_group.h"

void summary_print_text(FILE *out, const struct group_report *report);

/* Adds the field "summary" to an open object. */
void summary_print_json(struct json *json, const struct group_report *report);
