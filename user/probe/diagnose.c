#include "probe/diagnose.h"

#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"
#include "sys/kernel_btf.h"
#include "sys/privileges.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

int diagnose_btf(struct error *err)
{
	if (!access(BTF_PATH, F_OK))
		return 0;
	return error_fail(err, -ENOENT,
			  "this kernel has no BTF (" BTF_PATH " is missing); boot one built with "
			  "CONFIG_DEBUG_INFO_BTF=y, or mount /sys if this is a container");
}

/* Oldest first. The last came with Linux 6.1, and the three before it with 5.17. */
static const struct {
	const char *name;
	unsigned int callers;
} helpers[] = {
	{ "ringbuf_reserve", ALL_OBJECTS },
	{ "task_storage_get", ALL_OBJECTS },
	{ "get_attach_cookie", OBJECT_OF_HIST },
	{ "task_pt_regs", ALL_OBJECTS },
	{ "find_vma", OBJECT_OF_CALLERS },
	{ "strncmp", ALL_OBJECTS },
	{ "loop", OBJECT_OF_SCHED | OBJECT_OF_HIST },
	{ "ktime_get_tai_ns", OBJECT_OF_HIST },
};

unsigned int diagnose_helpers(unsigned int objects, struct error *err)
{
	const char *names[ARRAY_SIZE(helpers)];
	bool known[ARRAY_SIZE(helpers)];
	unsigned int failing = 0;

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		names[i] = helpers[i].name;
	if (kernel_has_helpers(names, ARRAY_SIZE(helpers), known))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++) {
		if (known[i] || !(helpers[i].callers & objects))
			continue;
		if (!failing)
			error_fail(err, -EOPNOTSUPP,
				   "this kernel lacks the BPF helper bpf_%s; boot Linux 6.1 or "
				   "later, or a kernel with its BPF backported",
				   names[i]);
		failing |= helpers[i].callers & objects;
	}
	return failing;
}

int diagnose_user_namespace(struct error *err)
{
	if (in_initial_namespace(NAMESPACE_USER))
		return 0;
	return error_fail(err, -EPERM,
			  "capabilities inside a user namespace give no right to trace; run on the "
			  "host, or in a container that shares its users (--userns=host)");
}

int diagnose_time_namespace(struct error *err)
{
	char offsets[256], *rest;

	/* Its first line is "monotonic SECONDS NANOSECONDS". */
	if (read_small_file("/proc/self/timens_offsets", offsets, sizeof(offsets)) ||
	    (!strtoll(offsets + strcspn(offsets, " "), &rest, 10) && !strtoll(rest, NULL, 10)))
		return 0;
	return error_fail(err, -EOPNOTSUPP,
			  "this time namespace's clock is not the one that the probes read; run on "
			  "the host, or through: nsenter --time=/proc/1/ns/time");
}

int diagnose_privilege(struct error *err)
{
	if (diagnose_user_namespace(err))
		return -EPERM;
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return 0;
	return error_fail(
		err, -EPERM,
		"tracing needs privilege; run as root (sudo), or with CAP_BPF and CAP_PERFMON");
}

int diagnose_lockdown(struct error *err)
{
	if (kernel_lockdown() != LOCKDOWN_CONFIDENTIALITY)
		return 0;
	return error_fail(err, -EPERM,
			  "kernel lockdown in confidentiality mode forbids reading kernel memory; "
			  "boot with lockdown=integrity");
}

int diagnose_failure(int code, const char *action, struct error *err)
{
	if (code == -ENOMEM || code == -EMFILE || code == -ENFILE)
		return error_system(err, code, "%s", action);
	if (diagnose_btf(err) || diagnose_privilege(err) || diagnose_lockdown(err))
		return error_code(code);
	if (code == -EPERM)
		return error_fail(err, code,
				  "cannot %s: the kernel forbids it, as it does under a seccomp or "
				  "LSM policy; run on the host or in a privileged container",
				  action);
	return error_fail(err, code, "cannot %s: %s; WAKELAT_DEBUG=1 shows the kernel's reasons",
			  action, strerror(-code));
}
