#include "sys/privileges.h"

#include <bpf/bpf.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

/* Loads helper(stack - 8, 8, 0), and never runs it. */
static bool may_call(enum bpf_func_id helper)
{
	const struct bpf_insn program[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3, .imm = 0 },
		{ .code = BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, NULL, "Dual MIT/GPL", program,
			       ARRAY_SIZE(program), NULL);

	close_if_open(fd);
	return fd >= 0;
}

enum lockdown kernel_lockdown(void)
{
	char modes[128];

	if (!read_small_file("/sys/kernel/security/lockdown", modes, sizeof(modes))) {
		if (strstr(modes, "[confidentiality]"))
			return LOCKDOWN_CONFIDENTIALITY;
		return strstr(modes, "[integrity]") ? LOCKDOWN_INTEGRITY : LOCKDOWN_NONE;
	}
	/* Containers have no securityfs, but lockdown shows in the helper that it takes away. */
	if (may_call(BPF_FUNC_probe_read_kernel))
		return LOCKDOWN_LENIENT;
	return may_call(BPF_FUNC_probe_read_user) ? LOCKDOWN_CONFIDENTIALITY : LOCKDOWN_UNKNOWN;
}

bool in_initial_namespace(enum namespace_kind kind)
{
	/* The inode numbers of the first namespaces are fixed, since Linux 3.8. */
	static const struct {
		const char *path;
		ino_t initial;
	} kinds[] = {
		[NAMESPACE_USER] = { "/proc/self/ns/user", 0xeffffffd },
		[NAMESPACE_PID] = { "/proc/self/ns/pid", 0xeffffffc },
		[NAMESPACE_CGROUP] = { "/proc/self/ns/cgroup", 0xeffffffb },
	};
	struct stat status;

	return stat(kinds[kind].path, &status) || status.st_ino == kinds[kind].initial;
}

int capabilities_drop(struct error *err)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) || syscall(SYS_capset, &header, none))
		return error_system(err, -errno, "give up capabilities");
	return 0;
}
