/* The uprobes on the definitions of a function. */
#pragma once

#include "callers/definitions.h"
#include "probe/uprobe.h"

struct uprobes {
	const struct bpf_program *on_call;
	const struct bpf_program *on_choice;
	VECTOR(struct uprobe) links;
	bool are_stepped; /* some make the kernel single-step, which costs more */
};

/* `pid` is a process, with all its threads, or EVERY_PROCESS. One that has gone is no error. */
int uprobes_attach(struct uprobes *uprobes, const struct definition *definition, int pid,
		   struct error *err);
void uprobes_detach_all(struct uprobes *uprobes);
