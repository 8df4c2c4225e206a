/* A group's clients. One thread admits and dismisses them while another drains their reports. */
#pragma once

#include <sys/types.h>

#include "fastpath/period.h"

#define CLIENTS_MAX 512
#define CLIENTS_PER_UID 256
#define CLIENTS_PER_PROCESS 4 /* it may link the library and have the shim too, and exec again */

/* `present` and `joined` count processes. One whose lease has lapsed connects a second time. */
struct client_totals {
	unsigned int present;
	uint64_t joined;
	uint64_t refused;
	uint64_t rejected_reports;
	uint64_t progress; /* all that was given to wakelat_progress(), as of the last drain */
};

/* A thread that calls itself the dispatcher, by its own view of its id. Nothing checks it here. */
struct dispatcher_hint {
	pid_t pid;
	uint32_t own_tid;
};

struct clients;

struct clients *clients_new(void);	    /* NULL without memory */
void clients_free(struct clients *clients); /* accepts NULL */

/*
 * Returns the descriptor of the new client's report page; -EUSERS past a limit; or another negative
 * errno. Takes `pidfd` if it succeeds.
 */
int clients_admit(struct clients *clients, pid_t pid, uid_t uid, int pidfd);
void clients_count_refusal(struct clients *clients);

/* For a client whose process has ended. Closes `pidfd`; its last report is still drained. */
void clients_dismiss(struct clients *clients, int pidfd);

void clients_drain(struct clients *clients, uint64_t now_ns, uint32_t bucket_ns,
		   struct period *period);

struct client_totals clients_totals(struct clients *clients);

/* That of the longest-standing client to give one; else all zeros. */
struct dispatcher_hint clients_dispatcher_hint(struct clients *clients);
