/*
 * Since Linux 6.6 a program can hang directly on a uprobe ("uprobe_multi"), which spares each hit
 * the way through perf. libbpf 1.1 is older than that, so the system call is made here.
 */
#include "probe/uprobe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/files.h"

#define ATTACH_DIRECT ((enum bpf_attach_type)48) /* BPF_TRACE_UPROBE_MULTI */
#define DIRECT_AT_RETURN 1

struct direct_link_attr {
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

static int link_directly(int program, const struct uprobe_site *site, uint32_t pid)
{
	struct direct_link_attr attr = {
		.program = program,
		.attach_type = ATTACH_DIRECT,
		.path = (uintptr_t)site->path,
		.offsets = (uintptr_t)&site->offset,
		.count = 1,
		.flags = site->at_return ? DIRECT_AT_RETURN : 0,
		.pid = pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));

	return fd < 0 ? -errno : fd;
}

/*
 * A kernel that has such links gets as far as refusing a directory. At first they saw only the
 * main thread of a pid; the fix (46ba0e49b642, in 6.10) came with the refusal of a negative one.
 */
static bool has_direct_links(void)
{
	const struct bpf_insn nothing[] = { { .code = BPF_ALU64 | BPF_MOV },
					    { .code = BPF_JMP | BPF_EXIT } };
	struct bpf_prog_load_opts opts = { .sz = sizeof(opts),
					   .expected_attach_type = ATTACH_DIRECT };
	const struct uprobe_site directory = { .path = "/" };
	int program = bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "Dual MIT/GPL", nothing,
				    ARRAY_SIZE(nothing), &opts);

	if (program < 0)
		return false;

	bool works = link_directly(program, &directory, 0) == -EBADF &&
		     link_directly(program, &directory, UINT32_MAX) == -EINVAL;

	close(program);
	return works;
}

void uprobe_prepare(struct bpf_program *program)
{
	if (has_direct_links())
		bpf_program__set_expected_attach_type(program, ATTACH_DIRECT);
}

int uprobe_attach(const struct bpf_program *program, const struct uprobe_site *site,
		  struct uprobe *out)
{
	*out = (struct uprobe){ .direct = -1 };
	if (bpf_program__expected_attach_type(program) == ATTACH_DIRECT) {
		out->direct = link_directly(bpf_program__fd(program), site,
					    site->pid == EVERY_PROCESS ? 0 : site->pid);
		return MIN(out->direct, 0);
	}
	out->through_perf = bpf_program__attach_uprobe(program, site->at_return, site->pid,
						       site->path, site->offset);
	return out->through_perf ? 0 : -errno;
}

void uprobe_detach(struct uprobe *uprobe)
{
	bpf_link__destroy(uprobe->through_perf);
	close_if_open(uprobe->direct);
	*uprobe = (struct uprobe){ .direct = -1 };
}

bool uprobe_choose_entry(int fd, uint64_t offset, struct entry *entry)
{
#if defined(__x86_64__)
	uint8_t code[ENTRY_CODE_SIZE];
	ssize_t size = pread(fd, code, sizeof(code), (off_t)offset);

	return size > 0 && entry_choose(code, size, entry);
#else
	(void)fd;
	*entry = (struct entry){ 0 };
	return offset % 4 == 0;
#endif
}

void *uprobe_map_page(int fd, uint64_t offset)
{
	size_t page = getpagesize();

	return mmap(NULL, page, PROT_READ, MAP_PRIVATE, fd, (off_t)(offset & -page));
}

void uprobe_unmap_page(void *page)
{
	if (page != MAP_FAILED)
		munmap(page, getpagesize());
}

bool uprobe_return_is_risky(const char *kernel_release)
{
	return strverscmp(kernel_release, "6.11") >= 0 &&
	       (strverscmp(kernel_release, "6.12.14") < 0 ||
		(strverscmp(kernel_release, "6.13") >= 0 &&
		 strverscmp(kernel_release, "6.13.3") < 0));
}
