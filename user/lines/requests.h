/* Requests and calls in JSON: fields of the line `why`, and the line `request`. */
#pragma once

#include "base/json.h"
#include "explain/summary.h"
#include "explain/traffic.h"

/* The fields `requests`, `calls`, `cpus_used` and `unseen`. All return 0 or -ENOMEM. */
int requests_json(struct json *json, const struct summary *summary, const struct interval *interval,
		  const struct namer *names);

/* `trace` is a file's name, or NULL. */
int request_line_write(FILE *out, const struct ended_request *request, uint64_t realtime_ns,
		       const char *trace, const struct namer *names);
