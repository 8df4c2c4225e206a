#include "probe/select.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/glob.h"
#include "probe/diagnose.h"
#include "probe/iterator.h"
#include "probe/misses.h"
#include "probe/pids.h"
#include "probe/select_cgroups.h"
#include "probe/target.h"
#include "sys/cpu_list.h"
#include "sys/privileges.h"
#include "sys/process_list.h"

struct selector {
	struct selection whom;
	struct matcher target;
	struct select_config config;
	struct workloads *workloads;
	struct cgroup_selection *cgroups;
	bool hears_of_cgroups;

	/* Of the object that it was last installed in. */
	struct bpf_object *object;
	struct select_state *state;
	bool is_started;
	struct bpf_link *survey;
	struct ring_buffer *new_cgroups;
	uint32_t lost_cgroups;
};

int check_cpu_online(unsigned int cpu, struct error *err)
{
	struct cpu_list online;
	int result = cpu_list_read("online", &online);

	if (result)
		return error_system(err, result, "read /sys/devices/system/cpu/online");
	if (cpu_list_has(&online, cpu))
		return 0;
	return error_input(err, "CPU %u is offline or does not exist; choose among %s", cpu,
			   online.text);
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

static int check_host_root(const char *path, struct error *err)
{
	struct stat status;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return 0;
	return error_input(err,
			   "--host-root: '%s' is not a directory; give the one under which the "
			   "host's /var/log is mounted",
			   path);
}

static int check_selection(const struct selection *selection, struct error *err)
{
	int result = selection->host_root ? check_host_root(selection->host_root, err) : 0;

	if (selection->has_children && !selection->ancestors.count && !selection->by_descent)
		return error_input(err, "--children adds the descendants of -p; add -p PID");
	for (unsigned int i = 0; !result && i < selection->pids.count; i++)
		result = check_process((pid_t)selection->pids.ids[i], err);
	for (unsigned int i = 0; !result && i < selection->ancestors.count; i++)
		result = check_process((pid_t)selection->ancestors.ids[i], err);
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

static int configure(struct selector *selector, struct error *err)
{
	const struct selection *whom = &selector->whom;
	struct select_config *config = &selector->config;
	struct stat namespace;

	if (stat("/proc/self/ns/pid", &namespace))
		return error_fail(err, -errno,
				  "/proc is not mounted for this pid namespace; run: mount -t proc "
				  "proc /proc");
	if (whom->target &&
	    target_resolve(&selector->whom, selector->workloads, &selector->target, err))
		return -EINVAL;
	config->pid_namespace = in_initial_namespace(NAMESPACE_PID) ? 0 : namespace.st_ino;
	fill_id_set(&config->pids, &whom->pids);
	fill_id_set(&config->tids, &whom->tids);
	fill_id_set(&config->ancestors, &whom->ancestors);
	config->by_descent = whom->by_descent || whom->ancestors.count;
	config->by_cpu = whom->by_cpu;
	memcpy(config->cpus, whom->cpus, sizeof(config->cpus));
	config->by_name = selection_by_name(whom);
	config->is_narrow = config->pid_namespace || selection_is_narrow(whom);
	selector->hears_of_cgroups = selector_by_cgroup(selector);
	if ((whom->comm && name_glob_compile(whom->comm, &config->comm, err)) ||
	    (whom->process && name_glob_compile(whom->process, &config->process, err)))
		return -EINVAL;
	return cgroup_selection_new(whom, selector->workloads, config, &selector->cgroups, err);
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
	selector->whom = *selection;
	selector->workloads = workloads_new(selection->host_root);
	result = selector->workloads ? configure(selector, err) : error_no_memory(err);
	if (result) {
		selector_free(selector);
		return result;
	}
	*out = selector;
	return 0;
}

static void stop(struct selector *selector)
{
	bpf_link__destroy(selector->survey);
	ring_buffer__free(selector->new_cgroups);
	selector->survey = NULL;
	selector->new_cgroups = NULL;
	selector->is_started = false;
}

void selector_free(struct selector *selector)
{
	if (!selector)
		return;
	stop(selector);
	cgroup_selection_free(selector->cgroups);
	workloads_free(selector->workloads);
	free(selector);
}

const struct selection *selector_selection(const struct selector *selector)
{
	return &selector->whom;
}

void selector_name_new_cgroups(struct selector *selector)
{
	selector->hears_of_cgroups = true;
}

static struct bpf_program *program(const struct selector *selector, const char *name)
{
	return bpf_object__find_program_by_name(selector->object, name);
}

static int map_fd(const struct selector *selector, const char *name)
{
	return bpf_object__find_map_fd_by_name(selector->object, name);
}

void selector_install(struct selector *selector, struct bpf_object *object,
		      struct select_config *config)
{
	const struct selection *whom = &selector->whom;
	size_t size;

	stop(selector);
	*config = selector->config;
	selector->object = object;
	/* Loading maps the kernel's copy over this one, at the same address. */
	selector->state = (struct select_state *)bpf_map__initial_value(
		bpf_object__find_map_by_name(object, ".data.select"), &size);
	bpf_program__set_autoload(program(selector, "select_on_exec"), whom->by_descent);
	bpf_program__set_autoload(program(selector, "select_on_fork"), config->by_descent);
	config->is_locked_down =
		selector->hears_of_cgroups && kernel_lockdown() == LOCKDOWN_CONFIDENTIALITY;
	bpf_program__set_autoload(program(selector, "select_on_mkdir"),
				  selector->hears_of_cgroups && !config->is_locked_down);
	bpf_program__set_autoload(program(selector, "select_survey"),
				  config->by_name || whom->pids.count || whom->ancestors.count);
	bpf_program__set_autoattach(program(selector, "select_survey"), false);
	if (selector->hears_of_cgroups)
		cgroup_selection_fill(selector->cgroups, selector->state);
	else
		bpf_map__set_autocreate(bpf_object__find_map_by_name(object, "select_cgroups"),
					false);
}

static int run_survey(struct selector *selector)
{
	int fd = bpf_iter_create(bpf_link__fd(selector->survey)), result;
	iterator_output nothing = { 0 };

	selector->state->children_left_out = selector->state->threads_left_out = 0;
	result = fd < 0 ? fd : iterator_read(fd, &nothing);
	free(nothing.items);
	close_if_open(fd);
	return result;
}

static int on_new_cgroup(void *selector, void *event, size_t size)
{
	(void)size;
	cgroup_selection_on_mkdir(((struct selector *)selector)->cgroups, event);
	return 0;
}

int selector_start(struct selector *selector, struct error *err)
{
	int result;

	if (!selector->object || selector->is_started)
		return 0;
	selector->is_started = true;
	if (selector->hears_of_cgroups) {
		selector->new_cgroups = ring_buffer__new(map_fd(selector, "select_cgroups"),
							 on_new_cgroup, selector, NULL);
		if (!selector->new_cgroups)
			return error_system(err, -errno, "map the kernel's ring buffer");
		/* Again, for those that were made while the programs were being loaded. */
		cgroup_selection_fill(selector->cgroups, selector->state);
	}
	if (!bpf_program__autoload(program(selector, "select_survey")))
		return 0;
	selector->survey = bpf_program__attach_iter(program(selector, "select_survey"), NULL);
	result = !selector->survey		  ? -errno
		 : selector->whom.ancestors.count ? run_survey(selector)
						  : 0;
	return result ? diagnose_failure(result, "list the selected threads", err) : 0;
}

int selector_fd(const struct selector *selector)
{
	return selector->new_cgroups ? ring_buffer__epoll_fd(selector->new_cgroups) : -1;
}

uint64_t selector_tend(struct selector *selector, uint64_t now_ns)
{
	uint32_t lost;

	workloads_trim(selector->workloads);
	if (!selector->new_cgroups)
		return NO_DEADLINE;
	ring_buffer__consume(selector->new_cgroups);
	lost = __atomic_load_n(&selector->state->lost_cgroups, __ATOMIC_ACQUIRE);
	if (lost != selector->lost_cgroups)
		cgroup_selection_fill(selector->cgroups, selector->state);
	selector->lost_cgroups = lost;
	return cgroup_selection_poll(selector->cgroups, now_ns);
}

const struct select_state *selector_survey(struct selector *selector)
{
	return selector->survey && !run_survey(selector) ? selector->state : NULL;
}

bool selector_has_matched(struct selector *selector)
{
	return !selector->config.by_name || !selector->survey || selector->state->has_matched ||
	       !selector_survey(selector) || selector->state->has_matched;
}

bool selector_overflowed(const struct selector *selector)
{
	return cgroup_selection_overflowed(selector->cgroups);
}

int selector_adopt(const struct selector *selector, int pidfd, struct error *err)
{
	uint32_t mark = LINEAGE_AWAITS_EXEC;

	if (!selector->whom.by_descent || !selector->object)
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

int selector_open_descendant(const struct selector *selector)
{
	struct process_list list = { 0 };
	int pidfd = -1;

	if (selector->whom.ancestors.count)
		process_list_read(&list, NULL);
	foreach (process, &list.all) {
		pidfd = pidfd_open(process->pid, 0);
		if (pidfd >= 0 && selector_is_descendant(selector, pidfd) &&
		    !poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0))
			break;
		close_if_open(pidfd);
		pidfd = -1;
	}
	free(list.all.items);
	return pidfd;
}

uint64_t selector_lost_descendants(const struct selector *selector)
{
	if (!selector->config.by_descent || !selector->object)
		return 0;
	/* Where tracepoints can be preempted, a fork is skipped while another is in the program. */
	return selector->state->lost_descendants +
	       program_misses(program(selector, "select_on_fork")) +
	       (selector->whom.by_descent ? program_misses(program(selector, "select_on_exec"))
					  : 0);
}

const char *selector_cgroup_directory(const struct selector *selector)
{
	const struct selection *whom = &selector->whom;

	return cgroup_selection_directory(selector->cgroups) ?: whom->container ?: whom->pod ?: whom->unit;
}

bool selector_by_cgroup(const struct selector *selector)
{
	return selector->whom.cgroup || selection_by_workload(&selector->whom);
}

bool selector_cgroups_hold(const struct selector *selector, pid_t pid)
{
	return cgroup_selection_holds(selector->cgroups, pid);
}

static int list_members(struct selector *selector, struct pids *out)
{
	struct select_state *state = calloc(1, sizeof(*state));
	struct process_list list = { 0 };
	int result = state ? process_list_read(&list, NULL) : -ENOMEM;

	if (!result)
		cgroup_selection_fill(selector->cgroups, state);
	foreach (process, &list.all) {
		if (!result && selector_cgroups_hold(selector, process->pid) &&
		    !vector_push(out, process->pid))
			result = -ENOMEM;
	}
	free(list.all.items);
	free(state);
	return result;
}

int selection_list_members(const struct selection *selection, struct pids *out, struct error *err)
{
	struct selector *selector = NULL;
	int result = selector_new(selection, &selector, err);

	if (!result && selector_by_cgroup(selector) && (result = list_members(selector, out)))
		result = error_system(err, result, "list the selected processes");
	selector_free(selector);
	return result;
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
