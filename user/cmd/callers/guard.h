/*
 * A second process that cleans up after this one, however that ends: no handler runs at SIGKILL.
 * It has a session and a name of its own, so a signal for our process group or our name spares it.
 */
#pragma once

#include <sys/types.h>

/* All zeros is no guard. */
struct guard {
	pid_t pid;
	int socket; /* our end: the guard acts when it closes */
};

/*
 * Forks. The guard has a copy of our memory as it is now, our shared mappings, and of our
 * descriptors only `kept_fd`. It calls `clean_up` and exits. Returns 0 or a negative errno.
 */
int guard_start(struct guard *guard, int kept_fd, void (*clean_up)(void *context), void *context);

/* Lets the guard clean up now, and waits for it. */
void guard_stop(struct guard *guard);
