#include "probe/hooks.h"

#include <errno.h>

#include "probe/diagnose.h"

int attach_in_order(const struct hook *hooks, size_t count, struct error *err)
{
	for (const struct hook *hook = hooks; hook < hooks + count; hook++)
		if (bpf_program__autoload(hook->program) &&
		    !(*hook->link = bpf_program__attach(hook->program)))
			return diagnose_failure(-errno, "attach the BPF programs", err);
	return 0;
}

void detach_in_reverse(const struct hook *hooks, size_t count)
{
	while (count--) {
		bpf_link__destroy(*hooks[count].link);
		*hooks[count].link = NULL;
	}
}
