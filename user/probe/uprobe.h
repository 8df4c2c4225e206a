/* One uprobe, attached in the cheapest way that this kernel has. See also uprobes.h. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

#define EVERY_PROCESS (-1)

struct uprobe_site {
	const char *path;
	uint64_t offset;
	int pid; /* a process with all its threads, or EVERY_PROCESS */
	bool at_return;
	uint64_t cookie;
};

struct uprobe {
	struct bpf_link *perf_link;
	int multi_link; /* the descriptor of a uprobe_multi link, or -1 */
};

/* Call between a skeleton's open and load, for each program that uprobe_attach() will be given. */
void uprobe_prepare(struct bpf_program *program);

/* Returns 0 or a negative errno. */
int uprobe_attach(const struct bpf_program *program, const struct uprobe_site *site,
		  struct uprobe *out);
void uprobe_detach(struct uprobe *uprobe);

/*
 * From Linux 6.11 (ff474a78cef5) a return probe makes the program issue a system call of its own,
 * and a seccomp filter killed it for that until cf6cb56ef244, which is in 6.12.14 and 6.13.3. This
 * goes by the version, since the only way to probe for it is to get a process killed.
 */
bool uprobe_return_is_risky(const char *kernel_release);
