#include "explain/names.h"

#include <string.h>

/* Looking `other` up also names its cgroup while that still exists. */
bool is_own(const struct namer *names, const struct identity *who, const struct identity *other)
{
	struct workload ours, theirs;

	if (other->pid == who->pid && other->cgroup == who->cgroup && who->pid)
		return true;
	theirs = workload_of(names, other);
	if (!other->is_selected || !who->is_selected)
		return false;
	ours = workload_of(names, who);
	if (!names->is_narrow)
		return !strncmp(ours.name, theirs.name,
				ours.name == who->process ? COMM_SIZE : SIZE_MAX / 2);
	return !strcmp(ours.unit, theirs.unit) && !strcmp(ours.namespace, theirs.namespace) &&
	       !strcmp(ours.pod, theirs.pod) && !strcmp(ours.container, theirs.container);
}

const char *place_of(const struct namer *names, const struct identity *who)
{
	struct workload workload = workload_of(names, who);
	const char *path = cgroup_of(names, who->cgroup);

	if (strncmp(workload.name, who->process, COMM_SIZE))
		return workload.name;
	if (path[0] == '/' && path[1] && !workload.unit[0])
		return path;
	return strncmp(who->process, who->comm, COMM_SIZE) ? who->process : "";
}
