#include "sys/thread_exit.h"

#include <dirent.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "sys/perf_events.h"
#include "sys/task_stat.h"

/* In the kernel's flags of a task. */
#define PF_EXITING 0x4
#define PF_SIGNALED 0x400

/* A perf event hangs up when its thread ends, but without a mapped page it seems to at once. */
int thread_exit_open(struct thread_exit *watch, pid_t tid)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_DUMMY,
					.disabled = 1 };
	int fd = perf_open(&attr, tid, -1), result;
	void *page;

	if (fd < 0)
		return fd;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		result = -errno;
		close(fd);
		return result;
	}
	*watch = (struct thread_exit){ page, fd };
	return 0;
}

void thread_exit_close(struct thread_exit *watch)
{
	if (!watch->page)
		return;
	munmap(watch->page, getpagesize());
	close(watch->fd);
	watch->page = NULL;
}

bool thread_exit_has_come(const struct thread_exit *watch)
{
	return watch->page && poll(&(struct pollfd){ .fd = watch->fd }, 1, 0) > 0;
}

/* When a process exits, the kernel sends SIGKILL to each of its other threads first. */
static bool runs_on(pid_t pid, pid_t tid)
{
	struct task_stat stat;

	return !task_stat_read(pid, tid, &stat) && !(stat.flags & (PF_EXITING | PF_SIGNALED)) &&
	       !(stat.pending_signals & 1U << (SIGKILL - 1));
}

bool process_outlives_main_thread(pid_t pid)
{
	bool found = false;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);

	if (!threads)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(threads));)
		found = runs_on(pid, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(threads);
	/* A thread that calls exec takes over the main thread's id, maybe during our walk. */
	return found || runs_on(pid, pid);
}
