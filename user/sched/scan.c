#include "sched/scan.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

bool scan_is_affordable(const struct scan *scan, uint64_t now_ns, unsigned int share)
{
	return now_ns >= scan->start_ns + share * scan->cost_ns;
}

int scan_open(struct scan *scan, const struct bpf_link *link, struct error *err)
{
	scan->link = link;
	scan->fd = bpf_iter_create(bpf_link__fd(link));
	return scan->fd < 0 ? error_system(err, scan->fd, "list the threads") : 0;
}

int scan_run(struct scan *scan, struct error *err)
{
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int result;

	scan->start_ns = monotonic_ns();
	result = iterator_read(scan->fd, &scan->bytes);
	if (result)
		return error_system(err, result, "list the threads");
	close(scan->fd);
	result = scan_open(scan, scan->link, err);
	scan->cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	return result;
}

void scan_release(struct scan *scan)
{
	if (scan->link)
		close_if_open(scan->fd);
	free(scan->bytes.items);
}

const struct wait_event *sample_wait(const struct thread_sample *sample)
{
	return sample->activity == ACTIVITY_WAITING ? (const struct wait_event *)(sample + 1)
						    : NULL;
}

const struct thread_sample *scan_next(const struct scan *scan, const struct thread_sample *previous)
{
	size_t at = 0;

	if (previous)
		at = (const char *)(previous + 1) - scan->bytes.items +
		     (sample_wait(previous) ? sizeof(struct wait_event) : 0);
	return at < scan->bytes.count ? (const struct thread_sample *)(scan->bytes.items + at)
				      : NULL;
}
