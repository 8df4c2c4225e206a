#include "probe/pids.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/files.h"
#include "probe/diagnose.h"
#include "probe/iterator.h"

static void sort_unique(struct pids *pids)
{
	size_t kept = 0;

	vector_sort(pids, pids_compare);
	foreach (pid, pids)
		if (!kept || *pid != pids->items[kept - 1])
			pids->items[kept++] = *pid;
	pids->count = kept;
}

int pids_add(struct pids *pids, const uint32_t *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!vector_push(pids, ids[i]))
			return -ENOMEM;
	sort_unique(pids);
	return 0;
}

int pids_list(struct pids *pids, const struct bpf_program *iterator, struct error *err)
{
	struct bpf_link *link = bpf_program__attach_iter(iterator, NULL);
	int fd = link ? bpf_iter_create(bpf_link__fd(link)) : -errno, result;
	iterator_output ids = { 0 };

	pids->count = 0;
	result = fd < 0 ? fd : iterator_read(fd, &ids);
	if (!result)
		result = pids_add(pids, (const uint32_t *)ids.items, ids.count / sizeof(uint32_t));
	free(ids.items);
	close_if_open(fd);
	bpf_link__destroy(link);
	return result ? diagnose_failure(result, "list the selected processes", err) : 0;
}
