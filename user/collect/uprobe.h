/* One uprobe, attached in the cheapest way that this kernel has. */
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
};

struct uprobe {
	struct bpf_link *through_perf;
	int direct; /* a link's descriptor, or -1 */
};

/* Call between a skeleton's open and load, for each program that uprobe_attach() will be given. */
void uprobe_prepare(struct bpf_program *program);

/* Returns 0 or a negative errno. */
int uprobe_attach(const struct bpf_program *program, const struct uprobe_site *site,
		  struct uprobe *out);
void uprobe_detach(struct uprobe *uprobe);
