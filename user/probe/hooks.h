/* Programs of a skeleton that are detached for a while. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"

struct hook {
	struct bpf_program *program;
	struct bpf_link **link;
};

#define HOOK(skeleton, name) ((struct hook){ (skeleton)->progs.name, &(skeleton)->links.name })

/* Those that are not loaded are passed over. */
int attach_in_order(const struct hook *hooks, size_t count, struct error *err);

void detach_in_reverse(const struct hook *hooks, size_t count);
