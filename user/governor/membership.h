/* Which processes belong to a group. A thread's name never counts, as anybody can take it. */
#pragma once

#include <sys/socket.h>

#include "probe/select.h"

struct membership {
	const struct selection *selection;
	const struct selector *selector;
};

bool membership_allows(const struct membership *group, const struct ucred *peer, int pidfd);
