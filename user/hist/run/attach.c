#include "hist/run/attach.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/files.h"
#include "probe/diagnose.h"
#include "probe/diagnose_probes.h"
#include "sys/perf_events.h"
#include "probe/uprobe.h"

static int describe(const struct event *event, struct perf_event_attr *attr)
{
	bool in_kernel = event->kind == EVENT_KPROBE;
	char type[16];
	int result;

	if (!in_kernel && event->kind != EVENT_UPROBE) {
		attr->type = PERF_TYPE_TRACEPOINT;
		attr->config = event->id;
		return 0;
	}
	result = read_small_file(in_kernel ? "/sys/bus/event_source/devices/kprobe/type"
					   : "/sys/bus/event_source/devices/uprobe/type",
				 type, sizeof(type));
	if (result)
		return result;
	attr->type = strtoul(type, NULL, 10);
	attr->config = event->on_return;
	attr->config1 = (uintptr_t)(in_kernel ? event->name : event->path);
	attr->config2 = event->file_offset;
	return 0;
}

/*
 * The program runs on every CPU, whichever the perf event is on, and even while that is disabled.
 * We never enable it, as libbpf would: perf then has no sample to process after each run.
 */
static int open_event(const struct event *event, pid_t only)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	int fd = describe(event, &attr);

	if (fd)
		return fd;
	fd = only && event->kind == EVENT_UPROBE ? perf_open(&attr, only, -1) : -ESRCH;
	return fd == -ESRCH ? perf_open(&attr, -1, MAX(sched_getcpu(), 0)) : fd;
}

static int open_with_page_mapped(const struct event *event, pid_t only)
{
	int file = event->path ? open(event->path, O_RDONLY | O_CLOEXEC) : -1, fd;
	void *page;

	if (file < 0)
		return open_event(event, only);
	page = uprobe_map_page(file, event->file_offset);
	fd = open_event(event, only);
	uprobe_unmap_page(page);
	close(file);
	return fd;
}

int attach_event(const struct event *event, int program_fd, uint64_t cookie, pid_t only,
		 struct error *err)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .perf_event.bpf_cookie = cookie);
	char action[2 * EVENT_NAME_SIZE + 16];
	int fd, link;

	if (event->in_user_space && event->on_return && diagnose_return_probes(err))
		return -EOPNOTSUPP;
	link = fd = open_with_page_mapped(event, only);
	if (fd >= 0) {
		link = bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &opts);
		close(fd);
	}
	if (link >= 0)
		return link;
	if (event->kind == EVENT_KPROBE)
		return diagnose_kprobe_failure(link, event->name, err);
	if (event->kind == EVENT_UPROBE)
		return diagnose_uprobe_failure(link, event->path, err);
	if (link == -EINVAL)
		return error_fail(err, link,
				  "the kernel runs no BPF program on %s; use the event that it is "
				  "made from",
				  event->label);
	if (fd == -EINTR && event->in_user_space)
		return error_fail(err, fd,
				  "ftrace is using %s, and a uprobe serves one of us at a time; "
				  "write 0 to its file 'enable'",
				  event->label);
	if (fd == -EACCES || fd == -EPERM)
		return diagnose_perf_failure(fd, err);
	snprintf(action, sizeof(action), "attach to %s", event->label);
	return diagnose_failure(link, action, err);
}
