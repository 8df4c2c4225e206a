/* What a finding on a disk can add: the system call, the device, and who else used that. */
#pragma once

#include "explain/describe.h"

/* Check the finding's strings for a lack of memory. */
void describe_disk(struct finding *finding, const struct summary *summary,
		   const struct interval *interval, const struct namer *names);
