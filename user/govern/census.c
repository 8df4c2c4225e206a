#include "govern/census.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "fastpath/election.h"
#include "sys/process.h"
#include "select_abi.h"

#define QUOTA_EVERY_NS (2 * NS_PER_S)
#define QUOTA_EARLY_CENSUSES 4 /* a command may move itself to a cgroup as it starts */

struct census {
	struct roles *roles;
	const struct roles_config *rules;
	struct census_result result;
	uint32_t dispatcher_tid; /* 0 while rules name the dispatcher, or there is none yet */
	struct dispatcher_hint hint;
	uint32_t hinted_tid; /* the thread that the hint was found to name, or 0 */
	unsigned int online_cpus;
	unsigned int quota_cpus;
	uint64_t quota_read_ns;
	uint64_t taken;
	struct cast cast; /* as published, but with our view of the ids */
};

struct cpu_mask {
	cpu_set_t sets[SELECT_MAX_CPUS / CPU_SETSIZE];
};

static unsigned int add_affinity(struct cpu_mask *all, pid_t tid)
{
	struct cpu_mask own;

	if (!sched_getaffinity(tid, sizeof(own), own.sets))
		CPU_OR_S(sizeof(own), all->sets, all->sets, own.sets);
	return (unsigned int)CPU_COUNT_S(sizeof(*all), all->sets);
}

static void set_cpus(struct census *census, unsigned int allowed)
{
	census->result.allowed_cpus = allowed;
	census->result.cpus = census->quota_cpus ? MIN(allowed, census->quota_cpus) : allowed;
}

static void set_dispatcher(struct census *census, uint32_t tid)
{
	census->dispatcher_tid = tid;
	roles_set_dispatcher(census->roles, tid);
}

struct census *census_new(struct roles *roles, const struct roles_config *rules, pid_t first_pid)
{
	struct census *census = calloc(1, sizeof(*census));
	struct cpu_mask mask = { 0 };
	unsigned int allowed = first_pid ? add_affinity(&mask, first_pid) : 0;

	if (!census)
		return NULL;
	census->roles = roles;
	census->rules = rules;
	census->online_cpus = (unsigned int)sysconf(_SC_NPROCESSORS_ONLN);
	census->quota_cpus = first_pid ? process_quota_cpus(first_pid) : 0;
	census->cast.default_role = PAGE_WORKER;
	set_cpus(census, allowed ? allowed : census->online_cpus);
	if (!rules->rule_counts[GROUP_DISPATCHER])
		set_dispatcher(census, (uint32_t)first_pid);
	return census;
}

void census_free(struct census *census)
{
	free(census);
}

const struct census_result *census_result(const struct census *census)
{
	return &census->result;
}

/* The kernel has already narrowed each affinity to the cpuset and to the CPUs that are online. */
static void count_cpus(struct census *census, const struct member *members, size_t count,
		       uint64_t now_ns)
{
	struct cpu_mask mask = { 0 };
	unsigned int allowed = 0;

	for (size_t i = 0; i < count && allowed < census->online_cpus; i++)
		allowed = add_affinity(&mask, (pid_t)members[i].tid);
	if (!allowed)
		return;
	if (census->taken < QUOTA_EARLY_CENSUSES ||
	    now_ns - census->quota_read_ns >= QUOTA_EVERY_NS) {
		census->quota_cpus = process_quota_cpus((pid_t)members[0].pid);
		census->quota_read_ns = now_ns;
	}
	census->online_cpus = MAX(census->online_cpus, allowed);
	set_cpus(census, allowed);
}

static uint32_t own_id(uint32_t tid)
{
	struct process_status status;

	return process_read_status((pid_t)tid, &status) ? tid : (uint32_t)status.own_id;
}

/* Only a thread of the client that gave the hint will do. */
static uint32_t look_up(const struct member *members, size_t count, struct dispatcher_hint hint)
{
	bool same_ids = hint.own_tid && own_id((uint32_t)hint.pid) == (uint32_t)hint.pid;

	for (const struct member *each = members; hint.own_tid && each < members + count; each++)
		if (each->pid == (uint32_t)hint.pid &&
		    (same_ids ? each->tid : own_id(each->tid)) == hint.own_tid)
			return each->tid;
	return 0;
}

/* A look-up reads /proc, for a client in a container once for each thread, so it is kept. */
static uint32_t hinted(struct census *census, const struct member *members, size_t count,
		       struct dispatcher_hint hint)
{
	bool is_new = hint.pid != census->hint.pid || hint.own_tid != census->hint.own_tid;

	for (const struct member *each = members; !is_new && each < members + count; each++)
		if (each->tid == census->hinted_tid && each->pid == (uint32_t)hint.pid)
			return each->tid;
	census->hint = hint;
	census->hinted_tid = look_up(members, count, hint);
	return census->hinted_tid;
}

static uint32_t elected(struct census *census, const struct member *members, size_t count)
{
	struct candidate *candidates = calloc(count, sizeof(*candidates));
	uint32_t winner;

	if (!candidates)
		return 0;
	for (size_t i = 0; i < count; i++)
		candidates[i] =
			(struct candidate){ members[i].tid, members[i].pid, members[i].wakeups };
	winner = elect_dispatcher(candidates, count, census->dispatcher_tid);
	free(candidates);
	if (winner)
		roles_restart_wakeups(census->roles);
	return winner;
}

static void find_dispatcher(struct census *census, const struct member *members, size_t count,
			    struct dispatcher_hint hint)
{
	uint32_t tid = hinted(census, members, count, hint);

	if (!tid)
		tid = elected(census, members, count);
	for (size_t i = 0; i < count && !tid && !census->dispatcher_tid; i++)
		if (members[i].tid == members[i].pid)
			tid = members[i].tid;
	if (tid && tid != census->dispatcher_tid)
		set_dispatcher(census, tid);
}

static enum page_role default_role(const struct census *census)
{
	return census->rules->rule_counts[GROUP_WORKER] ? PAGE_NO_ROLE : PAGE_WORKER;
}

static enum page_role role_of(const struct census *census, const struct member *member)
{
	if (member->ruled_role != GROUP_NO_ROLE)
		return (enum page_role)member->ruled_role;
	return member->tid == census->dispatcher_tid ? PAGE_DISPATCHER : default_role(census);
}

static void list_roles(struct census *census, const struct member *members, size_t count,
		       struct cast *cast)
{
	struct role_view views[SIDES] = { 0 };

	for (const struct member *each = members; each < members + count; each++) {
		enum page_role role = role_of(census, each);
		struct role_view *view;

		if (role != cast->default_role && cast->count < PAGE_THREADS)
			cast->threads[cast->count++] = each->tid << PAGE_ROLE_BITS | role;
		if (role == PAGE_NO_ROLE)
			continue;
		view = &views[role];
		if (view->count < VIEW_THREADS) {
			view->threads[view->count].tid = each->tid;
			memcpy(view->threads[view->count].comm, each->comm, COMM_SIZE);
		}
		view->count++;
	}
	/* The last report comes after the threads have ended, and should still name them. */
	for (enum side side = 0; side < SIDES; side++)
		if (views[side].count)
			census->result.roles[side] = views[side];
}

static void publish_cast(struct census *census, struct cast *cast, struct board *board)
{
	const uint32_t role_mask = (1U << PAGE_ROLE_BITS) - 1;

	if (!memcmp(cast, &census->cast, sizeof(*cast)))
		return;
	census->cast = *cast;
	for (uint32_t *entry = cast->threads; entry < cast->threads + cast->count; entry++)
		*entry = own_id(*entry >> PAGE_ROLE_BITS) << PAGE_ROLE_BITS | (*entry & role_mask);
	board_publish_cast(board, cast);
}

void census_take(struct census *census, struct dispatcher_hint hint, struct board *board,
		 uint64_t now_ns)
{
	struct cast cast = { .default_role = default_role(census) };
	const struct member *members;
	size_t count = roles_list_members(census->roles, &members);

	if (!count)
		return;
	count_cpus(census, members, count, now_ns);
	if (!census->rules->rule_counts[GROUP_DISPATCHER])
		find_dispatcher(census, members, count, hint);
	list_roles(census, members, count, &cast);
	publish_cast(census, &cast, board);
	census->taken++;
}
