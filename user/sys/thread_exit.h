/* Tells when one thread has ended. A pidfd can do that only from Linux 6.9 (64bef697d33b). */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* All zeros watches nothing, and may be closed. */
struct thread_exit {
	void *page;
	int fd; /* can be polled while there is a page */
};

/* Returns 0 or a negative errno; -ESRCH if the thread has gone. */
int thread_exit_open(struct thread_exit *watch, pid_t tid);
void thread_exit_close(struct thread_exit *watch);

bool thread_exit_has_come(const struct thread_exit *watch);

/* For a process whose main thread has ended: whether any other thread is going to run on. */
bool process_outlives_main_thread(pid_t pid);
