/* Causes and holders, as fields of the lines `why` and `wait`. */
#pragma once

#include "base/json.h"
#include "explain/blame.h"
#include "explain/names.h"

void causes_json(struct json *json, const struct blame *blame); /* the field cause_ns */

/* The field behind, with the longest `most`; 0 lists all. */
void holders_json(struct json *json, const struct blame *blame, size_t most,
		  const struct namer *names);
