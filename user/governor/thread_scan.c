#include "governor/thread_scan.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/units.h"
#include "fastpath/election.h"
#include "governor/quota.h"
#include "sys/process.h"

#define QUOTA_EVERY_NS (2 * NS_PER_S)
#define QUOTA_EARLY_SCANS 8 /* a command may move itself to a cgroup as it starts */

struct thread_scan {
	struct roles *roles;
	const struct roles_config *rules;
	struct thread_scan_result result;
	uint32_t dispatcher_tid; /* 0 while rules name the dispatcher, or there is none yet */
	struct dispatcher_hint hint;
	uint32_t hinted_tid; /* the thread that the hint was found to name, or 0 */
	unsigned int online_cpus;
	struct quota quota;
	struct quota_meter *meter;
	uint64_t quota_read_ns;
	uint64_t taken;
	struct role_table table; /* as published, but with our view of the ids */
};

static unsigned int add_affinity(struct cpu_mask *all, pid_t tid)
{
	struct cpu_mask own;

	if (!sched_getaffinity(tid, sizeof(own), own.sets))
		CPU_OR_S(sizeof(own), all->sets, all->sets, own.sets);
	return cpu_mask_count(all);
}

static void set_cpus(struct thread_scan *scan, unsigned int allowed, bool quota_is_new)
{
	const struct quota *quota = &scan->quota;
	bool was_in_reach = scan->result.quota_in_reach;

	scan->result.allowed_cpus = allowed;
	scan->result.may_use_all = cpu_mask_count(&scan->result.allowed) >= scan->online_cpus;
	scan->result.cpus = quota->ns ? MIN(allowed, quota_whole_cpus(quota)) : allowed;
	scan->result.quota_cpus = quota->ns ? (double)quota->ns / (double)quota->period_ns : 0;
	scan->result.quota_in_reach = quota->ns && quota->ns < allowed * quota->period_ns;
	if (quota_is_new || scan->result.quota_in_reach != was_in_reach)
		quota_meter_follow(scan->meter,
				   scan->result.quota_in_reach ? quota : &(struct quota){ 0 });
}

static void set_dispatcher(struct thread_scan *scan, uint32_t tid)
{
	scan->dispatcher_tid = tid;
	roles_set_dispatcher(scan->roles, tid);
}

struct thread_scan *thread_scan_new(struct roles *roles, const struct roles_config *rules,
				    pid_t first_pid)
{
	struct thread_scan *scan = calloc(1, sizeof(*scan));
	struct cpu_mask mask = { 0 };
	unsigned int allowed = first_pid ? add_affinity(&mask, first_pid) : 0;

	if (!scan || !(scan->meter = quota_meter_new())) {
		free(scan);
		return NULL;
	}
	scan->roles = roles;
	scan->rules = rules;
	scan->online_cpus = (unsigned int)sysconf(_SC_NPROCESSORS_ONLN);
	if (first_pid)
		scan->quota = quota_of_process(first_pid);
	scan->result.allowed = mask;
	scan->table.default_role = WORKER;
	set_cpus(scan, allowed ? allowed : scan->online_cpus, true);
	if (!rules->rule_counts[DISPATCHER])
		set_dispatcher(scan, (uint32_t)first_pid);
	return scan;
}

void thread_scan_free(struct thread_scan *scan)
{
	if (scan)
		quota_meter_free(scan->meter);
	free(scan);
}

const struct thread_scan_result *thread_scan_result(const struct thread_scan *scan)
{
	return &scan->result;
}

void thread_scan_read_cpus(struct thread_scan *scan, struct period *period)
{
	period->cpus = scan->result.cpus;
	if (!scan->result.quota_in_reach)
		return;
	period->allowed_cpus = scan->result.allowed_cpus;
	quota_meter_read(scan->meter, period);
}

/* The kernel has already narrowed each affinity to the cpuset and to the CPUs that are online. */
static void count_cpus(struct thread_scan *scan, const struct listed_member *members, size_t count,
		       uint64_t now_ns)
{
	bool quota_is_due =
		scan->taken < QUOTA_EARLY_SCANS || now_ns - scan->quota_read_ns >= QUOTA_EVERY_NS;
	struct cpu_mask mask = { 0 };
	unsigned int allowed = 0;

	for (size_t i = 0; i < count && allowed < scan->online_cpus; i++)
		allowed = add_affinity(&mask, (pid_t)members[i].tid);
	if (!allowed)
		return;
	if (quota_is_due) {
		scan->quota = quota_of_process((pid_t)members[0].pid);
		scan->quota_read_ns = now_ns;
	}
	scan->online_cpus = MAX(scan->online_cpus, allowed);
	scan->result.allowed = mask;
	set_cpus(scan, allowed, quota_is_due);
	quota_meter_clear_processes(scan->meter);
	for (size_t i = 0; i < count; i++)
		quota_meter_add_process(scan->meter, (pid_t)members[i].pid);
}

static uint32_t own_id(uint32_t tid)
{
	struct process_status status;

	return process_read_status((pid_t)tid, &status) ? tid : (uint32_t)status.own_id;
}

/* Only a thread of the client that gave the hint will do. */
static uint32_t look_up(const struct listed_member *members, size_t count,
			struct dispatcher_hint hint)
{
	bool same_ids = hint.own_tid && own_id((uint32_t)hint.pid) == (uint32_t)hint.pid;

	for (const struct listed_member *each = members; hint.own_tid && each < members + count;
	     each++)
		if (each->pid == (uint32_t)hint.pid &&
		    (same_ids ? each->tid : own_id(each->tid)) == hint.own_tid)
			return each->tid;
	return 0;
}

/* A look-up reads /proc, for a client in a container once for each thread, so it is kept. */
static uint32_t hinted(struct thread_scan *scan, const struct listed_member *members, size_t count,
		       struct dispatcher_hint hint)
{
	bool is_new = hint.pid != scan->hint.pid || hint.own_tid != scan->hint.own_tid;

	for (const struct listed_member *each = members; !is_new && each < members + count; each++)
		if (each->tid == scan->hinted_tid && each->pid == (uint32_t)hint.pid)
			return each->tid;
	scan->hint = hint;
	scan->hinted_tid = look_up(members, count, hint);
	return scan->hinted_tid;
}

static uint32_t elected(struct thread_scan *scan, const struct listed_member *members, size_t count)
{
	struct dispatcher_candidate *candidates = calloc(count, sizeof(*candidates));
	uint32_t winner;

	if (!candidates)
		return 0;
	for (size_t i = 0; i < count; i++)
		candidates[i] = (struct dispatcher_candidate){ members[i].tid, members[i].pid,
							       members[i].wakeups };
	winner = elect_dispatcher(candidates, count, scan->dispatcher_tid);
	free(candidates);
	if (winner)
		roles_restart_wakeups(scan->roles);
	return winner;
}

static void find_dispatcher(struct thread_scan *scan, const struct listed_member *members,
			    size_t count, struct dispatcher_hint hint)
{
	uint32_t tid = hinted(scan, members, count, hint);

	if (!tid)
		tid = elected(scan, members, count);
	for (size_t i = 0; i < count && !tid && !scan->dispatcher_tid; i++)
		if (members[i].tid == members[i].pid)
			tid = members[i].tid;
	if (tid && tid != scan->dispatcher_tid)
		set_dispatcher(scan, tid);
}

static enum role default_role(const struct thread_scan *scan)
{
	return scan->rules->rule_counts[WORKER] ? NO_ROLE : WORKER;
}

static enum role role_of(const struct thread_scan *scan, const struct listed_member *member)
{
	if (member->ruled_role != NO_ROLE)
		return (enum role)member->ruled_role;
	return member->tid == scan->dispatcher_tid ? DISPATCHER : default_role(scan);
}

static void list_roles(struct thread_scan *scan, const struct listed_member *members, size_t count,
		       struct role_table *table)
{
	struct role_view views[ROLES] = { 0 };

	for (const struct listed_member *each = members; each < members + count; each++) {
		enum role role = role_of(scan, each);
		struct role_view *view;

		if (role != table->default_role && table->count < PAGE_THREADS)
			table->threads[table->count++] = each->tid << PAGE_ROLE_BITS | role;
		if (role == NO_ROLE)
			continue;
		view = &views[role];
		if (view->count < VIEW_THREADS) {
			view->threads[view->count].tid = each->tid;
			memcpy(view->threads[view->count].comm, each->comm, COMM_SIZE);
		}
		view->count++;
	}
	/* The last report comes after the threads have ended, and should still name them. */
	for (enum role role = 0; role < ROLES; role++)
		if (views[role].count)
			scan->result.roles[role] = views[role];
}

static void publish_roles(struct thread_scan *scan, struct role_table *table,
			  struct decision_writer *decisions)
{
	const uint32_t role_mask = (1U << PAGE_ROLE_BITS) - 1;

	if (!memcmp(table, &scan->table, sizeof(*table)))
		return;
	scan->table = *table;
	for (uint32_t *entry = table->threads; entry < table->threads + table->count; entry++)
		*entry = own_id(*entry >> PAGE_ROLE_BITS) << PAGE_ROLE_BITS | (*entry & role_mask);
	decision_page_publish_roles(decisions, table);
}

void thread_scan_take(struct thread_scan *scan, struct dispatcher_hint hint,
		      struct decision_writer *decisions, uint64_t now_ns)
{
	struct role_table table = { .default_role = default_role(scan) };
	const struct listed_member *members;
	size_t count = roles_list_members(scan->roles, &members);

	if (!count)
		return;
	count_cpus(scan, members, count, now_ns);
	if (!scan->rules->rule_counts[DISPATCHER])
		find_dispatcher(scan, members, count, hint);
	list_roles(scan, members, count, &table);
	publish_roles(scan, &table, decisions);
	scan->taken++;
}
