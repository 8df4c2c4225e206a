/* The two roles of a governed group. BPF, the policies and the client pages share the numbers. */
#pragma once

enum role {
	DISPATCHER,
	WORKER,
	ROLES,
	NO_ROLE = ROLES,
};
