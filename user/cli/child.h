/* The command of `-- CMD`. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct child;

/* Finds the program and the user (which may be NULL), so that a mistake shows before tracing. */
int child_new(char *const *argv, const char *user, struct child **out, struct error *err);

/* Accepts NULL. A command that still runs gets SIGTERM, and SIGKILL five seconds later. */
void child_free(struct child *child);

/* Gives a command that was sent a signal by someone else five seconds to end by itself. */
void child_linger(const struct child *child);

/* Makes this process the command. Returns only if that fails. */
int child_become(struct child *child, struct error *err);

/*
 * In place of a fork: another process is to become the command by itself. It is never signalled or
 * reaped, and its status counts as 0. Takes `pidfd`.
 */
void child_adopt(struct child *child, pid_t pid, int pidfd);

/* Forks. The process waits, with `signal_mask`, for child_exec(). */
int child_fork(struct child *child, const sigset_t *signal_mask, struct error *err);

/* Lets it go on, and returns once its exec has succeeded or failed. */
int child_exec(struct child *child, struct error *err);

const char *child_path(const struct child *child);
uid_t child_uid(const struct child *child);
pid_t child_pid(const struct child *child);

/* Readable once the process has ended. */
int child_pidfd(const struct child *child);

/* Reaps an ended process. Returns its status as a shell gives it: 128 + N for signal N. */
int child_reap(struct child *child);
