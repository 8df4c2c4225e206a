#include "probe/describe.h"

#include <stdio.h>
#include <string.h>

#include "base/files.h"
#include "sys/workload_paths.h"

static void name_ids(const struct id_list *ids, const char *plural, const char *tail, char *text,
		     size_t size)
{
	char path[32], comm[COMM_SIZE + 1];

	snprintf(path, sizeof(path), "/proc/%u/comm", ids->ids[0]);
	if (ids->count > 1)
		snprintf(text, size, "%u %s%s", ids->count, plural, tail);
	else if (read_small_file(path, comm, sizeof(comm)))
		snprintf(text, size, "%u%s", ids->ids[0], tail);
	else
		snprintf(text, size, "%s (%u)%s", comm, ids->ids[0], tail);
}

bool selector_subject(const struct selector *selector, char *text, size_t size)
{
	const struct selection *whom = selector_selection(selector);
	char unit[WORKLOAD_NAME_BYTES];

	*text = '\0';
	if (whom->tids.count)
		name_ids(&whom->tids, "threads", "", text, size);
	else if (whom->pids.count)
		name_ids(&whom->pids, "processes", "", text, size);
	else if (whom->ancestors.count)
		name_ids(&whom->ancestors, "processes", " and descendants", text, size);
	else if (whom->comm || whom->process)
		snprintf(text, size, "%s", whom->comm ?: whom->target ?: whom->process);
	else if (whom->pod && whom->container)
		snprintf(text, size, "%s/%s", whom->pod, whom->container);
	else if (whom->unit && !whom->pod && !whom->container &&
		 unit_name_complete(whom->unit, unit))
		snprintf(text, size, "%s", unit);
	else if (whom->pod || whom->container || whom->cgroup)
		snprintf(text, size, "%s", whom->container ?: whom->pod ?: whom->cgroup);
	else if (whom->by_descent)
		snprintf(text, size, "%s", whom->command ? basename(whom->command) : "the command");
	return selection_is_narrow(whom);
}

static void describe_ids(FILE *out, const char *singular, const char *plural,
			 const struct id_list *list)
{
	if (list->count == 1)
		fprintf(out, " of %s %u", singular, list->ids[0]);
	else if (list->count)
		fprintf(out, " of %u %s", list->count, plural);
}

static void describe_name(FILE *out, const char *label, const char *name)
{
	if (name)
		fprintf(out, " %s '%s'", label, name);
}

void selection_describe(const struct selection *whom, char *text, size_t size)
{
	FILE *out = fmemopen(memset(text, 0, size), size - 1, "w");

	if (!out)
		return;
	describe_ids(out, "process", "processes", &whom->pids);
	describe_ids(out, "process", "processes", &whom->ancestors);
	if (whom->ancestors.count)
		fprintf(out, " and %s descendants", whom->ancestors.count > 1 ? "their" : "its");
	describe_ids(out, "thread", "threads", &whom->tids);
	describe_name(out, "of", whom->by_descent ? whom->command : NULL);
	describe_name(out, "of threads named", whom->comm);
	describe_name(out, "of processes named", whom->process);
	describe_name(out, "in container", whom->container);
	describe_name(out, "in pod", whom->pod);
	describe_name(out, "in unit", whom->unit);
	describe_name(out, "in cgroup", whom->cgroup);
	fclose(out);
}
