#include "callers/uprobes.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "callers/entry.h"
#include "collect/diagnose_probes.h"

static bool choose_entry(const struct definition *definition, struct entry *entry)
{
#if defined(__x86_64__)
	uint8_t code[ENTRY_CODE_SIZE];
	ssize_t size = pread(definition->fd, code, sizeof(code), (off_t)definition->offset);

	return size > 0 && entry_choose(code, size, entry);
#else
	*entry = (struct entry){ 0 };
	return definition->offset % 4 == 0;
#endif
}

static int refuse_instruction(const struct definition *definition, struct error *err)
{
	return error_fail(err, -EOPNOTSUPP,
			  "the kernel cannot probe the first instruction of this function in %s; "
			  "trace a function that it calls, with --stacks",
			  definition->file_name);
}

int uprobes_attach(struct uprobes *uprobes, const struct definition *definition, int pid,
		   struct error *err)
{
	bool is_resolver = definition->kind == DEFINITION_RESOLVER;
	size_t page = getpagesize();
	struct entry entry;
	char path[32];

	if (!choose_entry(definition, &entry))
		return refuse_instruction(definition, err);
	if (!vector_reserve(&uprobes->links, 1))
		return error_no_memory(err);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", definition->fd);

	/* Where nobody has the file mapped the kernel would refuse an instruction later, silently.
	 */
	uint64_t offset = definition->offset + entry.skip;
	void *mapped =
		mmap(NULL, page, PROT_READ, MAP_PRIVATE, definition->fd, (off_t)(offset & -page));
	const struct uprobe_site site = { path, offset, pid, is_resolver };
	struct uprobe link;
	int code = uprobe_attach(is_resolver ? uprobes->on_choice : uprobes->on_call, &site, &link);

	if (mapped != MAP_FAILED)
		munmap(mapped, page);
	if (code == -ESRCH)
		return 0;
	if (code == -KERNEL_ENOTSUPP || code == -EOPNOTSUPP || code == -ENOEXEC)
		return refuse_instruction(definition, err);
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

bool uprobes_return_is_risky(const char *kernel_release)
{
	return strverscmp(kernel_release, "6.11") >= 0 &&
	       (strverscmp(kernel_release, "6.12.14") < 0 ||
		(strverscmp(kernel_release, "6.13") >= 0 &&
		 strverscmp(kernel_release, "6.13.3") < 0));
}
