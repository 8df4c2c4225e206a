/* use_breakpoints COMMAND...: runs it with all of its own hardware breakpoints taken. */
#include <fcntl.h>

#include "sys/perf_events.h"

int main(int argc, char **argv)
{
	struct perf_event_attr attr = perf_breakpoint((uintptr_t)main);
	int fd;

	while ((fd = perf_open(&attr, 0, -1)) >= 0)
		fcntl(fd, F_SETFD, 0);
	if (fd == -ENOSPC && argc > 1)
		execvp(argv[1], argv + 1);
	return 125;
}
