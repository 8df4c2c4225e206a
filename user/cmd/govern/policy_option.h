/* --policy, which `govern` and `replay` share. */
#pragma once

#include "cli/options.h"
#include "fastpath/machine.h"

/* The field is an `enum policy`. */
static inline int option_policy(void *field, const char *text, struct error *err)
{
	for (enum policy policy = 0; policy < POLICIES; policy++) {
		if (option_is(text, policy_name(policy))) {
			*(enum policy *)field = policy;
			return 0;
		}
	}
	return error_input(err, "'%s' is not a policy; use adaptive or systrap", text);
}
