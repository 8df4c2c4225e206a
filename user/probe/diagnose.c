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

/* Oldest first. The last came with Linux 6.1, and the two before it with 5.17. */
static const char *const helpers[] = { "ringbuf_reserve", "task_storage_get", "get_attach_cookie",
				       "task_pt_regs",	  "find_vma",	      "loop",
				       "ktime_get_tai_ns" };

static int diagnose_first_helpers(size_t count, struct error *err)
{
	bool known[ARRAY_SIZE(helpers)];

	if (kernel_has_helpers(helpers, count, known))
		return 0;
	for (size_t i = 0; i < count; i++) {
		if (!known[i])
			return error_fail(err, -EOPNOTSUPP,
					  "this kernel lacks the BPF helper bpf_%s; boot Linux 6.1 "
					  "or later, or a kernel with its BPF backported",
					  helpers[i]);
	}
	return 0;
}

int diagnose_helpers(struct error *err)
{
	return diagnose_first_helpers(ARRAY_SIZE(helpers) - 1, err);
}

int diagnose_hist_helpers(struct error *err)
{
	return diagnose_first_helpers(ARRAY_SIZE(helpers), err);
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
	if (code == -EINVAL && diagnose_hist_helpers(err))
		return error_code(code);
	return error_fail(err, code, "cannot %s: %s; WAKELAT_DEBUG=1 shows the kernel's reasons",
			  action, strerror(-code));
}
