/* The members of a finding that come from requests. */
#pragma once

#include "explain/describe.h"

/* After the members that come from threads. Check the finding's strings for a lack of memory. */
void describe_requests(struct finding *finding, const struct cost *cost,
		       const struct summary *summary, const struct namer *names);
