/* The user of --user, by name or number. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct account {
	uid_t uid;
	gid_t gid;
};

/* NULL gives ids that are ours alone, and need no entry in /etc/passwd. */
int account_find(const char *name, struct account *account, struct error *err);

/* Takes the user's ids, groups and environment, as a login does. Sets errno if it fails. */
bool account_log_in(const char *name);

/* Takes the account's ids, without other groups. */
int account_become(const struct account *account, struct error *err);
