/*
 * `govern --exec`: the process that was started becomes the command, and a process of its own,
 * which is not the command's child, governs. The command waits until the governor has said how its
 * start went, and then answers only if its exec fails.
 */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"
#include "client/name.h"

struct exec_link {
	bool is_governor;
	int socket;
	pid_t pid; /* the command's */
	int pidfd;
	int *inherited; /* the descriptors that were open at the split, ending with -1 */
};

/* What the governor tells the command's process. */
struct exec_message {
	int result;
	struct error err;
	char group[GROUP_NAME_SIZE];
	char run_dir[PATH_MAX];
};

/* Returns in both processes. Call it before any thread starts. */
int exec_split(struct exec_link *link, struct error *err);

/* In the command's process. If the governor died, the message says that. */
void exec_receive(const struct exec_link *link, struct exec_message *message);

/* In the command's process: tells the governor that there will be no command. */
void exec_report_failure(const struct exec_link *link);

/* In the governor. Returns whether the command has started. */
bool exec_send(struct exec_link *link, const struct exec_message *message);

/*
 * In the governor: closes what it inherited, so that a pipe or a socket ends when the command
 * closes it. Standard error stays. Its outputs have descriptors of their own by then.
 */
void exec_release_descriptors(struct exec_link *link);
