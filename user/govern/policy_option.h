/* --policy, which `govern` and `replay` share. */
#pragma once

#include "cli/options.h"
#include "fastpath/machine.h"

/* The field is an `enum policy`. */
static inline int option_policy(void *field, const char *text, struct error *err)
{
	if (policy_from_name(text, field))
		return 0;
	return error_input(err, "'%s' is not a policy; use adaptive or systrap", text);
}
