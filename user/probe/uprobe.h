/* One uprobe, attached in the cheapest way that this kernel has. */
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/entry.h"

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

/* Where to probe the function at `offset` in a file. False if nowhere is safe. */
bool uprobe_choose_entry(int fd, uint64_t offset, struct entry *entry);

/*
 * Keep the page mapped while attaching. Where nobody has the file mapped, the kernel would refuse
 * an instruction only later, and silently.
 */
void *uprobe_map_page(int fd, uint64_t offset);
void uprobe_unmap_page(void *page);

/*
 * From Linux 6.11 a return probe makes the program issue a system call of its own, and until
 * 6.12.14 and 6.13.3 a seccomp filter killed it for that.
 */
bool uprobe_return_is_risky(const char *kernel_release);
