#include "governor/membership.h"

#include "sys/process.h"

#define MAX_GENERATIONS 64

/* `ids` are processes or threads. */
static bool owns_one_of(pid_t pid, const struct id_list *ids)
{
	for (unsigned int i = 0; i < ids->count; i++) {
		struct process_status status;

		if (!process_read_status((pid_t)ids->ids[i], &status) && status.process == pid)
			return true;
	}
	return false;
}

static bool descends_from(pid_t pid, const struct id_list *ids)
{
	struct process_status status;

	for (int generation = 0; generation < MAX_GENERATIONS; generation++) {
		if (owns_one_of(pid, ids))
			return true;
		if (process_read_status(pid, &status))
			break;
		pid = status.parent;
	}
	return false;
}

bool membership_allows(const struct membership *group, const struct ucred *peer, int pidfd)
{
	const struct selection *selection = group->selection;
	bool by_cgroup = selector_by_cgroup(group->selector);
	struct process_status status;

	/* The uid of the process that has this pid now, which may not be the one that connected. */
	if (process_read_status(peer->pid, &status) || status.uid != peer->uid)
		return false;
	if (!selection_by_membership(selection))
		return false;
	return (!(selection->by_descent || selection->ancestors.count) ||
		selector_is_descendant(group->selector, pidfd)) &&
	       (!selection->pids.count || descends_from(peer->pid, &selection->pids)) &&
	       (!selection->tids.count || owns_one_of(peer->pid, &selection->tids)) &&
	       (!by_cgroup || selector_cgroups_hold(group->selector, peer->pid));
}
