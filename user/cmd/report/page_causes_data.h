/* The page's data on causes. A name is its place in `names`. */
#pragma once

#include "base/json.h"
#include "cmd/report/causes.h"

/* Returns 0 or -ENOMEM. */
int page_write_causes(struct json *json, struct cause_sums *causes, uint64_t origin_ns);
