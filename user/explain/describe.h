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

/* These leave a lack of memory in the strings. */
struct party describe_thread(const struct identity *who, bool own, const struct namer *names,
			     struct string_pool *strings);
const char *describe_peer(const struct peer *peer, const struct namer *names,
			  struct string_pool *strings);
const char *describe_label(enum label_kind kind, uint64_t id, const struct namer *names,
			   struct string_pool *strings);

void describe_chain(struct finding *finding, const struct chain *chain,
		    const struct identity *waiter, const struct namer *names);

/* Its lock and its holder, as far as those are known. */
void describe_open_block(struct finding *finding, const struct thread_times *times,
			 const struct namer *names);
