/*
 * To join and to spin in a poll, the shim makes system calls that the program itself may never
 * make, and a seccomp filter may answer one by killing the process. A process cannot read its own
 * filters, so the shim stays out under any that $WAKELAT_SECCOMP does not vouch for.
 */
#pragma once

#include "client/link.h"

/* Reads the variable. False if the process has already installed a filter that keeps us out. */
INTERNAL bool shim_seccomp_start(void);

/* Whether the calling thread's filters are vouched for. If not, the shim stays out from now on. */
INTERNAL bool shim_seccomp_allows(void);

/* Call before seccomp(2) or prctl(2), with the first three arguments. */
INTERNAL void shim_seccomp_observe(long number, long a, long b, long c);
