/* Giving up privileges for good. Capabilities belong to a thread: do this before starting one. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct account {
	uid_t uid;
	gid_t gid;
};

/* NULL gives the kernel's overflow ids, which most systems call nobody. */
int account_find(const char *name, struct account *account, struct error *err);

/* Takes the account's ids, without other groups. */
int account_become(const struct account *account, struct error *err);

/* Keeps the ids. No later exec can bring a capability back. */
int capabilities_drop(struct error *err);
