#include "probe/no_match.h"

#include <stdio.h>

#include "base/glob.h"
#include "base/nearest.h"
#include "sys/process_list.h"
#include "sys/workload_paths.h"

/* One name of the selection, against the names of its kind that running processes have. */
struct wanted {
	const char *kind;
	const char *name;
	struct name_glob glob;
	struct nearest nearest;
	bool exists;
};

enum {
	WANTED_TARGET,
	WANTED_UNIT,
	WANTED_POD,
	WANTED_CONTAINER,
	WANTED_PROCESS,
	WANTED_THREAD,
	WANTED_KINDS
};

static void offer(struct wanted *wanted, const char *name, bool fits)
{
	if (!wanted->name || !*name)
		return;
	wanted->exists |= fits;
	nearest_offer(&wanted->nearest, name);
}

static void offer_to_glob(const char *name, void *arg)
{
	struct wanted *wanted = arg;

	offer(wanted, name, name_glob_matches(&wanted->glob, name));
}

/* People leave ".service" out, so it must not count as a difference. */
static void offer_unit(struct wanted *wanted, const char *unit, bool fits)
{
	const char *suffix = strstr(unit, ".service");
	char name[NAME_MAX + 1];

	if (!wanted->name)
		return;
	snprintf(name, sizeof(name), "%.*s",
		 suffix && !strstr(wanted->name, ".se") ? (int)(suffix - unit) : NAME_MAX, unit);
	offer(wanted, name, fits);
}

static void offer_process(struct wanted all[WANTED_KINDS], struct workloads *workloads,
			  const struct listed_process *process)
{
	struct workload workload = workloads_find(workloads, process->cgroup, process->name);
	const char *path = cgroup_name(workloads_cgroups(workloads), process->cgroup);
	const char *unit = all[WANTED_UNIT].name, *pod = all[WANTED_POD].name;
	const char *container = all[WANTED_CONTAINER].name;
	char name[2 * (NAME_MAX + 1)];
	struct cgroup_owners owners;

	workloads_owners(workloads, process->cgroup, &owners);
	offer_unit(&all[WANTED_UNIT], workload.unit,
		   unit && unit_name_complete(unit, name) && unit_fit(path, &owners, name));
	snprintf(name, sizeof(name), "%s/%s", workload.namespace, workload.pod);
	if (pod && *workload.pod)
		offer(&all[WANTED_POD], strchr(pod, '/') ? name : workload.pod,
		      pod_is_called(&workload, pod));
	offer(&all[WANTED_CONTAINER], workload.container,
	      container && container_is_called(&workload, &owners, container));
	offer_to_glob(process->name, &all[WANTED_PROCESS]);
	if (all[WANTED_THREAD].name)
		process_visit_thread_names(process->pid, offer_to_glob, &all[WANTED_THREAD]);
	offer_unit(&all[WANTED_TARGET], workload.unit, false);
	offer(&all[WANTED_TARGET], workload.pod, false);
	offer(&all[WANTED_TARGET], workload.container, false);
	offer_to_glob(process->name, &all[WANTED_TARGET]);
}

static void compare_names(struct wanted all[WANTED_KINDS], struct workloads *workloads)
{
	struct process_list list;
	struct error ignored;

	for (size_t i = 0; i < WANTED_KINDS; i++) {
		nearest_init(&all[i].nearest, all[i].name ?: "");
		if (all[i].name && name_glob_compile(all[i].name, &all[i].glob, &ignored))
			all[i].glob.accepts = 0;
	}
	process_list_read(&list, workloads_cgroups(workloads));
	foreach (process, &list.all)
		offer_process(all, workloads, process);
	free(list.all.items);
}

bool selector_no_match(struct selector *selector, char *text, size_t size)
{
	const struct selection *whom = selector_selection(selector);
	const char *target = whom->process ? whom->target : NULL;
	struct wanted all[WANTED_KINDS] = {
		[WANTED_TARGET] = { .kind = "unit, pod, container or process", .name = target },
		[WANTED_UNIT] = { .kind = "running unit", .name = whom->unit },
		[WANTED_POD] = { .kind = "running pod", .name = whom->pod },
		[WANTED_CONTAINER] = { .kind = "running container", .name = whom->container },
		[WANTED_PROCESS] = { .kind = "process", .name = target ? NULL : whom->process },
		[WANTED_THREAD] = { .kind = "thread", .name = whom->comm },
	};
	char phrase[NEAREST_PHRASE_SIZE];

	if (selector_has_matched(selector))
		return false;
	compare_names(all, selector_workloads(selector));
	for (const struct wanted *each = all; each < all + WANTED_KINDS; each++) {
		if (!each->name || each->exists)
			continue;
		nearest_phrase(&each->nearest, phrase);
		if (!*phrase && each == &all[WANTED_POD] && !whom->host_root)
			strcpy(phrase,
			       "; if the host's /var/log is mounted elsewhere, give --host-root");
		snprintf(text, size, "nothing matched: no %s is named '%s'%s", each->kind,
			 each->name, phrase);
		return true;
	}
	if (whom->cgroup && !selection_by_workload(whom) && !whom->comm && !whom->process &&
	    !whom->pids.count && !whom->tids.count)
		snprintf(text, size, "nothing matched: no thread is in the cgroup '%s'",
			 whom->cgroup);
	else
		snprintf(text, size,
			 "nothing matched: no thread fits all of the selection at once%s",
			 whom->pids.count ? "; -p leaves children out unless --children is given"
					  : "");
	return true;
}

bool selector_omissions(struct selector *selector, char *text, size_t size)
{
	const struct selection *whom = selector_selection(selector);
	const struct select_state *state =
		whom->pids.count || whom->comm ? selector_survey(selector) : NULL;

	if (state && state->threads_left_out)
		snprintf(text, size,
			 "--comm '%s' leaves out %u thread%s of the same process%s; "
			 "--process selects them too",
			 whom->comm, state->threads_left_out,
			 state->threads_left_out > 1 ? "s" : "",
			 state->threads_left_out > 1 ? ", which have other names"
						     : ", which has another name");
	else if (state && state->children_left_out && !whom->tids.count)
		snprintf(text, size,
			 "-p leaves out %u child process%s; --children selects them too",
			 state->children_left_out, state->children_left_out > 1 ? "es" : "");
	else
		return false;
	return true;
}
