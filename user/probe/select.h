/* Whom to measure: checks a selection against this machine, and hands it to select.bpf.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "select_abi.h"
#include "sys/workloads.h"

struct bpf_object;

struct id_list {
	uint32_t ids[SELECT_MAX_IDS];
	unsigned int count;
};

/* All zeros selects the whole machine. */
struct selection {
	struct id_list pids;
	struct id_list tids;
	const char *comm;
	const char *cgroup;
	const char *host_root; /* where the host's files are mounted, or NULL */
	bool by_cpu;
	uint8_t cpus[SELECT_MAX_CPUS / 8];
	bool by_descent; /* the process given to selector_adopt(), and its descendants */
};

struct selector;

int selector_new(const struct selection *selection, struct selector **out, struct error *err);
void selector_free(struct selector *selector); /* accepts NULL */

/* Call between a skeleton's open and load, with skel->obj and &skel->rodata->select_config. */
void selector_install(struct selector *selector, struct bpf_object *object,
		      struct select_config *config);

/* Selects the process from its next exec on. The object must be loaded. */
int selector_adopt(const struct selector *selector, int pidfd, struct error *err);

/* Whether the process is the adopted one or descends from it, even if it has been reparented. */
bool selector_is_descendant(const struct selector *selector, int pidfd);

/* Descendants that may have been missed. The object must still be loaded. */
uint64_t selector_lost_descendants(const struct selector *selector);

/* The directory of the selected cgroup, or NULL. */
const char *selector_cgroup_directory(const struct selector *selector);

/* Whether it selects by cgroup, and whether the process is in one that it selects. */
bool selector_by_cgroup(const struct selector *selector);
bool selector_cgroups_hold(const struct selector *selector, pid_t pid);

/* The command's one cache of the names of cgroups and workloads. It lives as long as the selector.
 */
struct workloads *selector_workloads(const struct selector *selector);

/* Whether it leaves some threads out, on whatever CPU they run. */
bool selector_is_narrow(const struct selector *selector);

/* True inside a pid namespace, where threads outside it are never selected. */
bool selector_in_pid_namespace(const struct selector *selector);

/* Refuses a CPU that is offline or does not exist. */
int check_cpu_online(unsigned int cpu, struct error *err);
