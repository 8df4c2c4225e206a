/*
 * The uprobes of one run. They go into a few listed processes where that can be done, so that no
 * other process pays for the traps, and otherwise into every process that maps the file.
 *
 * The kernel ties a process's uprobe to its main thread, which need not outlive the others. When
 * a main thread ends and its process lives on, all uprobes move into every process.
 */
#pragma once

#include "probe/function.h"
#include "probe/uprobe.h"

struct uprobes;

struct uprobe_request {
	struct definition definition;	   /* its descriptor stays open until the detach */
	const struct bpf_program *program; /* it has been through uprobe_prepare() */
	bool at_return;
	uint64_t cookie;
};

/* `only` lists the processes that matter. If it is empty, any may. */
int uprobes_new(const struct pids *only, struct uprobes **out, struct error *err);
void uprobes_free(struct uprobes *uprobes); /* accepts NULL */

/* A listed process that has gone is no error. */
int uprobes_attach(struct uprobes *uprobes, const struct uprobe_request *request,
		   struct error *err);

/* Removes those that were attached with this cookie. */
void uprobes_detach(struct uprobes *uprobes, uint64_t cookie);

/*
 * Poll when the descriptor is readable. Returns 1 if uprobes have moved into every process, and so
 * missed the calls of a moment; otherwise 0, or a negative errno.
 */
int uprobes_fd(const struct uprobes *uprobes);
int uprobes_poll(struct uprobes *uprobes, struct error *err);

/* Whether the kernel must single-step an entry probe's instruction, which costs a second trap. */
bool uprobes_are_stepped(const struct uprobes *uprobes);
