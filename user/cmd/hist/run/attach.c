#include "cmd/hist/run/attach.h"

#include <bpf/bpf.h>
#include <sched.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/files.h"
#include "probe/diagnose.h"
#include "probe/diagnose_probes.h"
#include "sys/perf_events.h"

static int describe(const struct event *event, struct perf_event_attr *attr)
{
	char type[16];
	int result;

	if (event->kind != EVENT_KPROBE) {
		attr->type = PERF_TYPE_TRACEPOINT;
		attr->config = event->id;
		return 0;
	}
	result = read_small_file("/sys/bus/event_source/devices/kprobe/type", type, sizeof(type));
	if (result)
		return result;
	attr->type = strtoul(type, NULL, 10);
	attr->config = event->on_return;
	attr->kprobe_func = (uintptr_t)event->name;
	return 0;
}

/*
 * The program runs on every CPU, whichever the perf event is on, and even while that is disabled.
 * We never enable it, as libbpf would: perf then has no sample to process after each run.
 */
static int open_event(const struct event *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1 };
	int result = describe(event, &attr);

	return result ? result : perf_open(&attr, -1, MAX(sched_getcpu(), 0));
}

int attach_event(const struct event *event, int program_fd, uint64_t cookie, struct error *err)
{
	LIBBPF_OPTS(bpf_link_create_opts, opts, .perf_event.bpf_cookie = cookie);
	char action[2 * EVENT_NAME_SIZE + 16];
	int fd, link;

	if (event->in_user_space && event->on_return && diagnose_return_probes(err))
		return -EOPNOTSUPP;
	link = fd = open_event(event);
	if (fd >= 0) {
		link = bpf_link_create(program_fd, fd, BPF_PERF_EVENT, &opts);
		close(fd);
	}
	if (link >= 0)
		return link;
	if (event->kind == EVENT_KPROBE)
		return diagnose_kprobe_failure(link, event->name, err);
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

int attach_function(const struct event *event, struct uprobes *uprobes,
		    const struct bpf_program *program, uint64_t cookie, struct error *err)
{
	int result = 0;

	foreach (definition, &event->definitions->list) {
		const struct uprobe_request request = { *definition, program, event->on_return,
							cookie };

		if (!result && definition_is_current(event->definitions, definition))
			result = uprobes_attach(uprobes, &request, err);
	}
	if (result)
		uprobes_detach(uprobes, cookie);
	return result;
}
