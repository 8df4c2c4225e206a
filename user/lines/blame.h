/* Causes and holders, as members of the lines `why` and `wait`. */
#pragma once

#include "base/json.h"
#include "explain/blame.h"
#include "explain/names.h"

void causes_json(struct json *json, const struct blame *blame); /* the member cause_ns */
void holders_json(struct json *json, const struct blame *blame,
		  const struct namer *names); /* the member behind */
