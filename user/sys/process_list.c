#include "sys/process_list.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>

#include "base/files.h"
#include "select_abi.h"
#include "sys/cgroup.h"
#include "sys/workload_paths.h"

/* The next process or thread in a directory of /proc, or 0. */
static pid_t next_task(DIR *list, const char *directory, char name[COMM_SIZE])
{
	for (const struct dirent *entry; (entry = readdir(list));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
		char path[64], text[COMM_SIZE + 1];

		snprintf(path, sizeof(path), "%s/%d/comm", directory, id);
		if (id <= 0 || read_small_file(path, text, sizeof(text)))
			continue;
		/* /proc shows more of a kernel thread's name than the thread has. */
		snprintf(name, COMM_SIZE, "%.*s", COMM_SIZE - 1, text);
		return id;
	}
	return 0;
}

void process_visit_thread_names(pid_t pid, void (*visit)(const char *name, void *arg), void *arg)
{
	char directory[32], name[COMM_SIZE];
	DIR *list;

	snprintf(directory, sizeof(directory), "/proc/%d/task", pid);
	list = opendir(directory);
	if (!list)
		return;
	while (next_task(list, directory, name))
		visit(name, arg);
	closedir(list);
}

static int by_pid(const void *a, const void *b)
{
	return COMPARE(((const struct listed_process *)a)->pid,
		       ((const struct listed_process *)b)->pid);
}

struct placing {
	struct process_list *list;
	struct cgroup_names *cgroups;
};

/* Of a process's two cgroups, the one that task_cgroup_id() gives. */
static uint64_t shown_cgroup(struct cgroup_names *cgroups, uint64_t known, uint64_t other)
{
	uint64_t v1 = other & CGROUP_ID_V1 ? other : known, v2 = v1 == other ? known : other;
	const char *path = cgroup_name(cgroups, v1);

	if (known == CGROUP_ROOT_ID || !((known ^ other) & CGROUP_ID_V1))
		return other;
	return cgroup_path_level(cgroup_name(cgroups, v2)) <= cgroup_path_level(path) &&
			       cgroup_path_is_contained(path)
		       ? v1
		       : v2;
}

/* From the cgroup's side, since /proc/PID/cgroup has paths, which depend on our namespace. */
static void place_members(uint64_t id, void *arg)
{
	const struct placing *placing = arg;
	char directory[PATH_MAX], path[PATH_MAX + 16], line[32];
	FILE *members;

	if ((id & ~CGROUP_ID_V1) == CGROUP_ROOT_ID ||
	    !cgroup_directory(placing->cgroups, id, directory))
		return;
	snprintf(path, sizeof(path), "%s/cgroup.procs", directory);
	members = fopen(path, "re");
	if (!members)
		return;
	while (fgets(line, sizeof(line), members)) {
		struct listed_process wanted = { .pid = (pid_t)strtol(line, NULL, 10) };
		struct listed_process *process =
			bsearch(&wanted, placing->list->all.items, placing->list->all.count,
				sizeof(wanted), by_pid);

		if (process)
			process->cgroup = shown_cgroup(placing->cgroups, process->cgroup, id);
	}
	fclose(members);
}

int process_list_read(struct process_list *list, struct cgroup_names *cgroups)
{
	struct listed_process process = { .cgroup = CGROUP_ROOT_ID };
	DIR *directory = opendir("/proc");
	int result = 0;

	*list = (struct process_list){ 0 };
	if (!directory)
		return -errno;
	while (!result && (process.pid = next_task(directory, "/proc", process.name)))
		result = vector_push(&list->all, process) ? 0 : -ENOMEM;
	closedir(directory);
	vector_sort(&list->all, by_pid);
	if (!result && cgroups && list->all.count) {
		cgroup_names_walk(cgroups);
		cgroup_names_visit(cgroups, place_members, &(struct placing){ list, cgroups });
	}
	return result;
}
