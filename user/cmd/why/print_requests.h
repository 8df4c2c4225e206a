/* Requests on a screen: the lines of an answer, and those of `slow --requests`. */
#pragma once

#include <stdio.h>

#include "explain/summary.h"
#include "explain/traffic.h"

/* The lines `latency`, `typical` and `slowest`. Returns 0 or -ENOMEM. */
int latencies_print(FILE *out, const struct service *service, const struct namer *names);
void calls_print(FILE *out, const struct service *service, const struct namer *names);

void request_print_heading(FILE *out);
int request_print(FILE *out, const struct ended_request *request, uint64_t realtime_ns,
		  const struct namer *names);
