/* From a cost of the ledger to a finding: puts names to its threads, cgroups and interrupts. */
#pragma once

#include "explain/finding.h"
#include "explain/ledger.h"
#include "explain/names.h"

/* Those that return an int return 0 or -ENOMEM. Release the strings either way. */

/* Fills a zeroed finding with the fields of the cost's kind. */
int describe_cost(struct finding *finding, const struct cost *cost, const struct ledger *ledger,
		  const struct interval *interval, const struct namer *names);

struct party describe_holder(const struct holder *holder, const struct namer *names,
			     struct string_pool *strings);

/* The holders merged by name, cgroup and policy. Fills in up to `*count`, and sets that. */
int describe_culprits(struct party *culprits, size_t *count, const struct blame *blame,
		      const struct namer *names, struct string_pool *strings);
