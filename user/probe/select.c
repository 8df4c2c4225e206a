#include "probe/select.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/glob.h"
#include "sys/cgroup.h"
#include "probe/misses.h"
#include "sys/privileges.h"

struct selector {
	struct select_config config;
	struct cgroup_place cgroup;
	struct workloads *workloads;
	struct bpf_object *object;
};

int check_cpu_online(unsigned int cpu, struct error *err)
{
	char online[1024];
	int result = read_small_file("/sys/devices/system/cpu/online", online, sizeof(online));

	if (result)
		return error_system(err, result, "read /sys/devices/system/cpu/online");
	for (char *at = online; *at; at += *at == ',') {
		unsigned long first = strtoul(at, &at, 10);
		unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;

		if (first <= cpu && cpu <= last)
			return 0;
		if (*at != ',')
			break;
	}
	return error_input(err, "CPU %u is offline or does not exist; choose among %s", cpu,
			   online);
}

/* System calls, not /proc, which may belong to another pid namespace. */
static bool thread_exists(pid_t tid)
{
	return sched_getscheduler(tid) >= 0 || errno != ESRCH;
}

static int check_process(pid_t pid, struct error *err)
{
	int pidfd = pidfd_open(pid, 0);

	if (pidfd >= 0) {
		close(pidfd);
		return 0;
	}
	if (errno != ESRCH && errno != EINVAL && errno != ENOENT)
		return error_system(err, -errno, "look up process %d", pid);
	if (thread_exists(pid))
		return error_input(
			err,
			"%d is a thread, not a process; use -t %d, or give -p its process's id",
			pid, pid);
	return error_input(err, "no process has the pid %d; look it up with pidof or ps", pid);
}

static int check_selection(const struct selection *selection, struct error *err)
{
	int result = 0;

	for (unsigned int i = 0; !result && i < selection->pids.count; i++)
		result = check_process((pid_t)selection->pids.ids[i], err);
	for (unsigned int i = 0; !result && i < selection->tids.count; i++)
		if (!thread_exists((pid_t)selection->tids.ids[i]))
			result = error_input(err, "no thread has the id %u; look it up with ps -eL",
					     selection->tids.ids[i]);
	for (unsigned int cpu = 0; !result && selection->by_cpu && cpu < SELECT_MAX_CPUS; cpu++)
		if (selection->cpus[cpu / 8] & 1 << cpu % 8)
			result = check_cpu_online(cpu, err);
	return result;
}

static void fill_id_set(struct id_set *set, const struct id_list *list)
{
	set->count = list->count;
	for (unsigned int i = 0; i < list->count; i++) {
		uint32_t bit = list->ids[i] % ID_FILTER_BITS;

		set->ids[i] = list->ids[i];
		set->filter[bit / 8] |= 1 << bit % 8;
	}
}

static int configure(struct selector *selector, const struct selection *selection,
		     struct error *err)
{
	struct select_config *config = &selector->config;
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return error_fail(err, -errno,
				  "/proc is not mounted for this pid namespace; run: mount -t proc "
				  "proc /proc");
	config->pid_namespace = in_initial_namespace(NAMESPACE_PID) ? 0 : namespace.st_ino;
	fill_id_set(&config->pids, &selection->pids);
	fill_id_set(&config->tids, &selection->tids);
	config->by_descent = selection->by_descent;
	config->by_cpu = selection->by_cpu;
	memcpy(config->cpus, selection->cpus, sizeof(config->cpus));
	if (selection->comm && name_glob_compile(selection->comm, &config->comm, err))
		return -EINVAL;
	if (selection->cgroup && cgroup_find(selection->cgroup, &selector->cgroup, err))
		return -EINVAL;
	config->cgroup_id = selector->cgroup.id;
	config->cgroup_least_level = selector->cgroup.depth;
	config->cgroup_controller = selector->cgroup.controller;
	config->is_narrow = config->pid_namespace || config->pids.count || config->tids.count ||
			    config->by_descent || selection->comm || selection->cgroup;
	return 0;
}

int selector_new(const struct selection *selection, struct selector **out, struct error *err)
{
	struct selector *selector;
	int result = check_selection(selection, err);

	if (result)
		return result;
	selector = calloc(1, sizeof(*selector));
	if (!selector)
		return error_no_memory(err);
	selector->workloads = workloads_new(selection->host_root);
	result = selector->workloads ? configure(selector, selection, err) : error_no_memory(err);
	if (result) {
		selector_free(selector);
		return result;
	}
	*out = selector;
	return 0;
}

void selector_free(struct selector *selector)
{
	if (!selector)
		return;
	workloads_free(selector->workloads);
	free(selector);
}

static bool follows_lineage(const struct bpf_program *program)
{
	static const char prefix[] = "select_on_";

	return !strncmp(bpf_program__name(program), prefix, sizeof(prefix) - 1);
}

void selector_install(struct selector *selector, struct bpf_object *object,
		      struct select_config *config)
{
	struct bpf_program *program;

	*config = selector->config;
	selector->object = object;
	bpf_object__for_each_program (program, object)
		if (follows_lineage(program))
			bpf_program__set_autoload(program, config->by_descent);
}

static int map_fd(const struct selector *selector, const char *name)
{
	return bpf_object__find_map_fd_by_name(selector->object, name);
}

int selector_adopt(const struct selector *selector, int pidfd, struct error *err)
{
	uint32_t mark = LINEAGE_AWAITS_EXEC;

	if (!selector->config.by_descent || !selector->object)
		return 0;
	if (bpf_map_update_elem(map_fd(selector, "lineage"), &pidfd, &mark, BPF_ANY))
		return error_system(err, -errno, "select the command");
	return 0;
}

bool selector_is_descendant(const struct selector *selector, int pidfd)
{
	uint32_t mark;

	return selector->object && !bpf_map_lookup_elem(map_fd(selector, "lineage"), &pidfd, &mark);
}

uint64_t selector_lost_descendants(const struct selector *selector)
{
	struct bpf_program *program;
	uint32_t zero = 0;
	uint64_t lost = 0;

	if (!selector->config.by_descent || !selector->object)
		return 0;
	bpf_map_lookup_elem(map_fd(selector, "lineage_lost"), &zero, &lost);
	/* Where tracepoints can be preempted, a fork is skipped while another is in the program. */
	bpf_object__for_each_program (program, selector->object)
		if (follows_lineage(program))
			lost += program_misses(program);
	return lost;
}

const char *selector_cgroup_directory(const struct selector *selector)
{
	return selector->cgroup.id ? selector->cgroup.directory : NULL;
}

bool selector_by_cgroup(const struct selector *selector)
{
	return selector->cgroup.id;
}

bool selector_cgroups_hold(const struct selector *selector, pid_t pid)
{
	return cgroup_holds(&selector->cgroup, pid);
}

struct workloads *selector_workloads(const struct selector *selector)
{
	return selector->workloads;
}

bool selector_is_narrow(const struct selector *selector)
{
	return selector->config.is_narrow;
}

bool selector_in_pid_namespace(const struct selector *selector)
{
	return selector->config.pid_namespace;
}
