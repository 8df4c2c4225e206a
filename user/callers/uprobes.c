#include "callers/uprobes.h"

#include <stdio.h>

#include "probe/diagnose_probes.h"

int uprobes_attach(struct uprobes *uprobes, const struct definition *definition, int pid,
		   struct error *err)
{
	bool is_resolver = definition->kind == DEFINITION_RESOLVER;
	struct entry entry;
	char path[32];

	if (!uprobe_choose_entry(definition->fd, definition->offset, &entry))
		return diagnose_instruction(definition->file_name, err);
	if (!vector_reserve(&uprobes->links, 1))
		return error_no_memory(err);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", definition->fd);

	uint64_t offset = definition->offset + entry.skip;
	void *page = uprobe_map_page(definition->fd, offset);
	const struct uprobe_site site = { path, offset, pid, is_resolver };
	struct uprobe link;
	int code = uprobe_attach(is_resolver ? uprobes->on_choice : uprobes->on_call, &site, &link);

	uprobe_unmap_page(page);
	if (code == -ESRCH)
		return 0;
	if (code)
		return diagnose_uprobe_failure(code, definition->file_name, err);
	uprobes->links.items[uprobes->links.count++] = link;
	uprobes->are_stepped |= !is_resolver && !entry.is_emulated;
	return 0;
}

void uprobes_detach_all(struct uprobes *uprobes)
{
	foreach (link, &uprobes->links)
		uprobe_detach(link);
	free(uprobes->links.items);
	memset(&uprobes->links, 0, sizeof(uprobes->links));
}
