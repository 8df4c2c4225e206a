#include "cmd/callers/breakpoints.h"

#include <dirent.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/files.h"
#include "probe/diagnose_probes.h"
#include "sys/perf_events.h"

#define FIRST_SWEEP_AT 256
#define TRIAL_HITS 3

static int open_breakpoint(struct perf_event_attr *attr, uint32_t tid, int program)
{
	int fd = perf_open(attr, (pid_t)tid, -1);

	if (fd < 0 ||
	    (!ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) && !ioctl(fd, PERF_EVENT_IOC_ENABLE, 0)))
		return fd;

	int code = -errno;

	close(fd);
	return code;
}

int breakpoint_on_self(uint64_t address, int program)
{
	struct perf_event_attr attr = perf_breakpoint(address);

	return open_breakpoint(&attr, 0, program);
}

__attribute__((noinline)) static void trial_function(void)
{
	__asm__ volatile("");
}

/*
 * Until Linux 6.6 (d11a69873d9a) and its backports, arm64 did not step past a breakpoint that had a
 * BPF program, so the thread hit it without end. This one turns itself off after a few hits.
 */
int breakpoints_try(int program, struct error *err)
{
	struct perf_event_attr attr = perf_breakpoint((uintptr_t)trial_function);
	void (*volatile call)(void) = trial_function;
	int fd = perf_open(&attr, 0, -1), result = MIN(fd, 0);
	uint64_t hits = 0;

	if (!result && (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) ||
			ioctl(fd, PERF_EVENT_IOC_REFRESH, TRIAL_HITS)))
		result = -errno;
	if (!result) {
		call();
		result = read(fd, &hits, sizeof(hits)) < 0 ? -errno : 0;
	}
	close_if_open(fd);
	if (result)
		return diagnose_breakpoint_failure(result, err);
	if (hits <= 1)
		return 0;
	return error_fail(err, -EOPNOTSUPP,
			  "this kernel would keep a thread at its breakpoint for ever; update it, "
			  "or trace libc:clock_gettime");
}

static int arm_thread(struct breakpoints *breakpoints, uint32_t tid, uint64_t vdso, int program)
{
	struct perf_event_attr attr = perf_breakpoint(vdso + breakpoints->offset);

	attr.inherit = 1;
	attr.inherit_thread = !breakpoints->follow_forks;
	attr.remove_on_exec = 1;
	if (!vector_reserve(&breakpoints->list, 1))
		return -ENOMEM;

	int fd = open_breakpoint(&attr, tid, program);

	if (fd < 0)
		return fd == -ESRCH ? 0 : fd;
	breakpoints->list.items[breakpoints->list.count++] = (struct breakpoint){ fd, vdso };
	return 0;
}

static void note_vdso(uint32_t pid __attribute__((unused)), const struct mapping *mapping,
		      void *context)
{
	struct mapping *vdso = context;

	/* A 32-bit process has another vDSO, and no 64-bit function to count. */
	if (module_is_vdso(mapping->module) && mapping->start > UINT32_MAX &&
	    mapping->since_ns >= vdso->since_ns)
		*vdso = *mapping;
}

static struct mapping find_vdso(const struct breakpoints *breakpoints, uint32_t pid)
{
	struct mapping vdso = { 0 };

	user_symbols_visit(breakpoints->symbols, pid, note_vdso, &vdso);
	return vdso;
}

struct thread {
	uint32_t tid;
	uint64_t vdso;
};

typedef VECTOR(struct thread) thread_list;

static int list_threads(uint32_t pid, uint64_t vdso, thread_list *threads)
{
	char path[32];
	int result = 0;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task", pid);

	DIR *listing = vdso ? opendir(path) : NULL;

	if (!listing)
		return !vdso || errno == ENOENT ? 0 : -errno;
	for (const struct dirent *entry; !result && (entry = readdir(listing));) {
		struct thread thread = { .tid = strtoul(entry->d_name, NULL, 10), .vdso = vdso };

		if (thread.tid && !vector_push(threads, thread))
			result = -ENOMEM;
	}
	closedir(listing);
	return result;
}

int breakpoints_round(struct breakpoints *breakpoints, const struct pids *pids, int program,
		      struct error *err)
{
	const size_t seen = breakpoints->threads.count;
	thread_list threads = { 0 };
	int result = 0;

	foreach (pid, pids) {
		if (!result)
			result = list_threads(*pid, find_vdso(breakpoints, *pid).start, &threads);
	}
	foreach (thread, &threads) {
		if (result || (seen && bsearch(&thread->tid, breakpoints->threads.items, seen,
					       sizeof(thread->tid), pids_compare)))
			continue;
		result = vector_push(&breakpoints->threads, thread->tid)
				 ? arm_thread(breakpoints, thread->tid, thread->vdso, program)
				 : -ENOMEM;
		/* Its debug registers are full of those that it inherited from earlier rounds. */
		if (result == -ENOSPC && seen)
			result = 0;
	}
	free(threads.items);
	vector_sort(&breakpoints->threads, pids_compare);
	return result ? diagnose_breakpoint_failure(result, err) : 0;
}

struct use {
	uint64_t vdso;
	bool is_found;
};

static void note_use(uint32_t pid __attribute__((unused)), const struct mapping *mapping,
		     void *context)
{
	struct use *use = context;

	use->is_found |= mapping->start == use->vdso;
}

/* Closing one takes it from every heir too, so it stays while any process has that vDSO. */
static void close_unused(struct breakpoints *breakpoints)
{
	struct use use = { 0 };
	size_t kept = 0;

	foreach (breakpoint, &breakpoints->list) {
		if (breakpoint->vdso != use.vdso) {
			use = (struct use){ .vdso = breakpoint->vdso };
			user_symbols_visit(breakpoints->symbols, 0, note_use, &use);
		}
		if (use.is_found)
			breakpoints->list.items[kept++] = *breakpoint;
		else
			close(breakpoint->fd);
	}
	breakpoints->list.count = kept;
	breakpoints->sweep_at = 2 * kept;
}

int breakpoints_after_exec(struct breakpoints *breakpoints, uint32_t pid, uint64_t time_ns,
			   int program, struct error *err)
{
	thread_list threads = { 0 };

	if (breakpoints->list.count >= MAX(breakpoints->sweep_at, FIRST_SWEEP_AT))
		close_unused(breakpoints);

	struct mapping vdso = find_vdso(breakpoints, pid);
	int result = vdso.since_ns > time_ns ? 0 : list_threads(pid, vdso.start, &threads);

	foreach (thread, &threads) {
		if (!result)
			result = arm_thread(breakpoints, thread->tid, thread->vdso, program);
	}
	free(threads.items);
	return result ? diagnose_breakpoint_failure(result, err) : 0;
}

void breakpoints_release(struct breakpoints *breakpoints)
{
	foreach (breakpoint, &breakpoints->list)
		close(breakpoint->fd);
	free(breakpoints->list.items);
	free(breakpoints->threads.items);
	*breakpoints = (struct breakpoints){ 0 };
}
