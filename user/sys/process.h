/* What /proc and the cgroup file systems say about a process or a thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct process_status {
	pid_t process;
	pid_t parent;
	pid_t own_id; /* the id as the thread sees it, in its own pid namespace */
	uid_t uid;    /* effective */
	bool dead;    /* a zombie */
};

/* `id` is a process or a thread. Returns 0 or a negative errno. */
int process_read_status(pid_t id, struct process_status *status);
bool process_lives(pid_t pid);

/* The name that the process was started under, as its own C library sees it. Empty if unknown. */
void process_program(pid_t pid, char *name, size_t size);
