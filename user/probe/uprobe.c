/*
 * Since Linux 6.6 (89ae89f53d20) a uprobe_multi link attaches a program to a uprobe without a perf
 * event, which makes each hit cheaper. libbpf 1.1 is older than that, so the system call is made
 * here.
 */
#include "probe/uprobe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"

#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48) /* BPF_TRACE_UPROBE_MULTI */
#define UPROBE_MULTI_RETURN 1

struct uprobe_multi_attr {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t link_flags;
	uint64_t path;
	uint64_t offsets;
	uint64_t semaphores;
	uint64_t cookies;
	uint32_t count;
	uint32_t flags;
	uint32_t pid; /* 0 for every process */
	uint32_t unused;
};

static int uprobe_multi_link(int program, const struct uprobe_site *site, uint32_t pid)
{
	struct uprobe_multi_attr attr = {
		.program = program,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)site->path,
		.offsets = (uintptr_t)&site->offset,
		.cookies = (uintptr_t)&site->cookie,
		.count = 1,
		.flags = site->at_return ? UPROBE_MULTI_RETURN : 0,
		.pid = pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

/*
 * A kernel that has such links gets as far as refusing a directory. At first they saw only the
 * main thread of a pid; the fix (46ba0e49b642, in 6.10) came with the refusal of a negative one.
 */
static bool has_uprobe_multi(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV },
					    { .code = BPF_JMP | BPF_EXIT } };
	struct bpf_prog_load_opts opts = { .sz = sizeof(opts),
					   .expected_attach_type = ATTACH_UPROBE_MULTI };
	const struct uprobe_site directory = { .path = "/" };
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", nothing,
				    ARRAY_SIZE(nothing), &opts);

	if (program < 0)
		return false;

	bool works = uprobe_multi_link(program, &directory, 0) == -EBADF &&
		     uprobe_multi_link(program, &directory, UINT32_MAX) == -EINVAL;

	close(program);
	return works;
}

void uprobe_prepare(struct bpf_program *program)
{
	if (has_uprobe_multi())
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
}

int uprobe_attach(const struct bpf_program *program, const struct uprobe_site *site,
		  struct uprobe *out)
{
	*out = (struct uprobe){ .multi_link = -1 };
	if (bpf_program__expected_attach_type(program) == ATTACH_UPROBE_MULTI) {
		out->multi_link = uprobe_multi_link(bpf_program__fd(program), site,
						    site->pid == EVERY_PROCESS ? 0 : site->pid);
		return MIN(out->multi_link, 0);
	}

	LIBBPF_OPTS(bpf_uprobe_opts, opts, .bpf_cookie = site->cookie, .retprobe = site->at_return);

	out->perf_link = bpf_program__attach_uprobe_opts(program, site->pid, site->path,
							 site->offset, &opts);
	return out->perf_link ? 0 : -errno;
}

void uprobe_detach(struct uprobe *uprobe)
{
	bpf_link__destroy(uprobe->perf_link);
	close_if_open(uprobe->multi_link);
	*uprobe = (struct uprobe){ .multi_link = -1 };
}

bool uprobe_return_is_risky(const char *kernel_release)
{
	return strverscmp(kernel_release, "6.11") >= 0 &&
	       (strverscmp(kernel_release, "6.12.14") < 0 ||
		(strverscmp(kernel_release, "6.13") >= 0 &&
		 strverscmp(kernel_release, "6.13.3") < 0));
}
