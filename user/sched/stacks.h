/* The stacks of `why --stacks` and `slow --stacks`: keeps each thread's latest, and names them. */
#pragma once

#include "base/error.h"
#include "explain/finding.h"
#include "symbols/stacks.h"

struct stack_store;

/* Says so on standard error if the kernel hides its addresses. */
int stack_store_new(struct stack_store **out, struct error *err);
void stack_store_free(struct stack_store *store); /* accepts NULL */

/* Call stack_store_update() when the descriptor is readable, and before naming new stacks. */
int stack_store_fd(const struct stack_store *store);
void stack_store_update(struct stack_store *store);

/* Says on standard error why frames of JIT code got no names, if a map was refused. */
void stack_store_note_refusals(const struct stack_store *store);

int stack_store_add(struct stack_store *store, const struct stack_record *record); /* or -ENOMEM */

void stack_name(struct stack_store *store, const struct stack_copy *stack, uint32_t pid,
		uint64_t time_ns, struct named_stack *out);

/* Where the finding's blocked thread, or its culprit, was. False if that was not seen. */
bool finding_stack(struct stack_store *store, const struct finding *finding, bool of_culprit,
		   struct named_stack *out);
