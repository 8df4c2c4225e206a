#include "collect/diagnose.h"

#include <linux/capability.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/files.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

int diagnose_btf(struct error *err)
{
	if (!access(BTF_PATH, F_OK))
		return 0;
	return error_fail(err, -ENOENT,
			  "this kernel has no BTF (" BTF_PATH
			  " is missing); boot Linux 6.1 or later built with "
			  "CONFIG_DEBUG_INFO_BTF=y, or mount /sys if this is a container");
}

int diagnose_privilege(struct error *err)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return 0;
	return error_fail(
		err, -EPERM,
		"tracing needs privilege; run as root (sudo), or with CAP_BPF and CAP_PERFMON");
}

int diagnose_lockdown(struct error *err)
{
	char modes[128];

	if (read_small_file("/sys/kernel/security/lockdown", modes, sizeof(modes)) ||
	    !strstr(modes, "[confidentiality]"))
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
		return error_fail(
			err, code,
			"cannot %s: the kernel forbids it, as it does in a user namespace or under "
			"a seccomp or LSM policy; run on the host or in a privileged container",
			action);
	return error_fail(err, code,
			  "cannot %s: %s; wakelat needs Linux 6.1 or later, and WAKELAT_DEBUG=1 "
			  "shows the kernel's reasons",
			  action, strerror(-code));
}
