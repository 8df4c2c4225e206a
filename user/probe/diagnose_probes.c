#include "probe/diagnose_probes.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/files.h"
#include "probe/diagnose.h"
#include "sys/mounts.h"
#include "sys/perf_events.h"
#include "sys/privileges.h"
#include "probe/uprobe.h"

#define EVENT_SOURCES "/sys/bus/event_source/devices/"

static bool is_refusal(int code)
{
	return code == -EACCES || code == -EPERM;
}

int diagnose_tracefs(struct error *err)
{
	int fd = open(TRACEFS_PATH "/events/sched/sched_switch/format", O_RDONLY | O_CLOEXEC);
	int code = -errno;

	if (fd >= 0) {
		close(fd);
		return 0;
	}
	if (diagnose_lockdown(err))
		return error_code(code);
	if (!is_refusal(code))
		return error_system(err, code, "read the events in " TRACEFS_PATH);
	return error_fail(err, code,
			  TRACEFS_PATH " is closed to us; run as root, or add CAP_DAC_READ_SEARCH");
}

int diagnose_kprobes(struct error *err)
{
	if (!access(EVENT_SOURCES "kprobe", F_OK))
		return 0;
	return error_fail(err, -EOPNOTSUPP,
			  "this kernel has no kprobes; boot one built with CONFIG_KPROBE_EVENTS=y");
}

int diagnose_uprobes(struct error *err)
{
	if (!access(EVENT_SOURCES "uprobe", F_OK))
		return 0;
	return error_fail(err, -EOPNOTSUPP,
			  "this kernel has no uprobes; boot one built with CONFIG_UPROBE_EVENTS=y");
}

int diagnose_return_probes(struct error *err)
{
	struct utsname system;

	if (uname(&system) || strcmp(system.machine, "x86_64") ||
	    !uprobe_return_is_risky(system.release))
		return 0;
	return error_fail(err, -EOPNOTSUPP,
			  "on this kernel, a probe on a function's return can kill programs under "
			  "seccomp; boot Linux 6.12.14, 6.13.3 or later");
}

int diagnose_kernel_function(const struct kernel_symbols *symbols, const char *function,
			     struct error *err)
{
	char phrase[NEAREST_PHRASE_SIZE];
	struct nearest nearest;
	unsigned int count = kernel_symbols_count_functions(symbols, function, &nearest);

	if (!count)
		return error_input(err, "the kernel has no function '%s'%s", function,
				   nearest.count ? nearest_phrase(&nearest, phrase)
						 : "; it may be inlined, or its module not loaded");
	if (count > 1)
		return error_input(err,
				   "%u kernel functions are named '%s'; trace one that it calls",
				   count, function);
	return 0;
}

int diagnose_breakpoints(struct error *err)
{
	struct perf_event_attr attr = perf_breakpoint((uintptr_t)diagnose_breakpoints);
	int fd = perf_open(&attr, 0, -1);

	if (fd < 0)
		return diagnose_breakpoint_failure(fd, err);
	close(fd);
	return 0;
}

int diagnose_kernel_addresses(const struct kernel_symbols *symbols, struct error *err)
{
	if (!kernel_symbols_hidden(symbols))
		return 0;
	return error_fail(
		err, -EPERM,
		"the kernel hides its addresses; run as root or add CAP_SYSLOG, with the sysctl "
		"kernel.kptr_restrict at most 1");
}

/* Debian and Ubuntu add levels above 2, at which CAP_PERFMON is not enough. */
static bool perf_is_for_admins(void)
{
	char level[16];

	return !read_small_file("/proc/sys/kernel/perf_event_paranoid", level, sizeof(level)) &&
	       strtol(level, NULL, 10) > 2;
}

static int explain_refusal(int code, const char *what, struct error *err)
{
	if (diagnose_privilege(err) || diagnose_lockdown(err))
		return code;
	if (has_capability(CAP_SYS_ADMIN))
		return error_fail(err, code,
				  "a seccomp or LSM policy refuses %s; allow perf_event_open, or "
				  "run on the host",
				  what);
	return error_fail(
		err, code, "the kernel refuses %s; run as root, add CAP_SYS_ADMIN%s", what,
		perf_is_for_admins() ? ", or set the sysctl kernel.perf_event_paranoid to 2"
				     : ", or lift a container's ban on perf_event_open");
}

int diagnose_kprobe_failure(int code, const char *function, struct error *err)
{
	if (diagnose_kprobes(err))
		return error_code(code);
	if (is_refusal(code))
		return explain_refusal(code, "kprobes", err);
	if (code == -EINVAL || code == -EILSEQ || code == -ENOENT || code == -EADDRNOTAVAIL)
		return error_fail(
			err, code,
			"the kernel lets no probe into %s; trace a function that it calls, "
			"or one that calls it",
			function);
	return error_system(err, code, "put a kprobe on %s", function);
}

int diagnose_instruction(const char *file, struct error *err)
{
	return error_fail(err, -EOPNOTSUPP,
			  "the kernel cannot probe the first instruction of this function in %s; "
			  "trace a function that it calls",
			  file);
}

int diagnose_uprobe_failure(int code, const char *file, struct error *err)
{
	if (diagnose_uprobes(err))
		return error_code(code);
	if (is_refusal(code))
		return explain_refusal(code, "uprobes", err);
	if (code == -KERNEL_ENOTSUPP || code == -EOPNOTSUPP || code == -ENOEXEC)
		return diagnose_instruction(file, err);
	return error_system(err, code, "put a uprobe in %s", file);
}

int diagnose_breakpoint_failure(int code, struct error *err)
{
	if (is_refusal(code))
		return explain_refusal(code, "hardware breakpoints", err);
	if (code == -ENOENT || code == -EOPNOTSUPP || code == -ENODEV)
		return error_fail(
			err, code,
			"this machine has no hardware breakpoints, which functions of the vDSO "
			"need; trace libc:clock_gettime, or a function that calls them");
	if (code == -ENOSPC)
		return error_fail(err, code,
				  "every hardware breakpoint is in use; end a debugger, a perf or "
				  "another 'wakelat callers' that holds one");
	return error_system(err, code, "set a hardware breakpoint");
}

int diagnose_perf_failure(int code, struct error *err)
{
	if (is_refusal(code))
		return explain_refusal(code, "perf events", err);
	return error_system(err, code, "follow what processes map");
}

int diagnose_maps_failure(int code, struct error *err)
{
	return error_fail(
		err, code,
		"other users' processes are closed to us; run as root, or add CAP_SYS_PTRACE");
}

int diagnose_unread_file(const char *name, struct error *err)
{
	return error_fail(err, -EACCES,
			  "%s cannot be searched for functions, as it is private or was deleted; "
			  "run as root, or add CAP_DAC_READ_SEARCH and CAP_CHECKPOINT_RESTORE",
			  name);
}
