#include "sys/thread_exit.h"

#include <poll.h>
#include <sys/mman.h>

#include "sys/perf_events.h"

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
