/* Whom to measure: checks a selection against this machine, and hands it to select.bpf.h. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "probe/selection.h"
#include "sys/workloads.h"

struct bpf_object;
struct pids;
struct selector;

int selector_new(const struct selection *selection, struct selector **out, struct error *err);
void selector_free(struct selector *selector); /* accepts NULL */

/*
 * Adds the processes that are now in the selected cgroup, unit, pod or container, if one is
 * selected. It needs no BPF object.
 */
int selection_list_members(const struct selection *selection, struct pids *out, struct error *err);

/* The selection with its target resolved. */
const struct selection *selector_selection(const struct selector *selector);

/*
 * Call before selector_install() if cgroups will be named: one that lives briefly then keeps its
 * name.
 */
void selector_name_new_cgroups(struct selector *selector);

/* Call between a skeleton's open and load, with skel->obj and &skel->rodata->select_config. */
void selector_install(struct selector *selector, struct bpf_object *object,
		      struct select_config *config);

/*
 * Call once the programs are attached; session_start() does if nobody has. It selects the cgroups
 * and the descendants that exist. From then on, call selector_tend() when the descriptor is
 * readable and by the time that it returned; session_wait() does. The descriptor may be -1.
 */
int selector_start(struct selector *selector, struct error *err);
int selector_fd(const struct selector *selector);
uint64_t selector_tend(struct selector *selector, uint64_t now_ns);

/* Looks at every thread now, and returns the state with its findings. NULL if it is not started. */
const struct select_state *selector_survey(struct selector *selector);

/* False if the selection goes by a name or a cgroup that no thread has had so far. */
bool selector_has_matched(struct selector *selector);

/* Whether more cgroups matched than there is room for. */
bool selector_overflowed(const struct selector *selector);

/* Selects the process from its next exec on. The object must be loaded. */
int selector_adopt(const struct selector *selector, int pidfd, struct error *err);

/* Whether the process is the adopted one or descends from it, even if it has been reparented. */
bool selector_is_descendant(const struct selector *selector, int pidfd);

/* With --children, a pidfd of some descendant that has not ended; or -1. */
int selector_open_descendant(const struct selector *selector);

/* Descendants that may have been missed. The object must still be loaded. */
uint64_t selector_lost_descendants(const struct selector *selector);

/* The directory of the selected cgroup, or else the selected container, pod or unit; or NULL. */
const char *selector_cgroup_directory(const struct selector *selector);

/* Whether it selects by cgroup, and whether the process is in one that it selects. */
bool selector_by_cgroup(const struct selector *selector);
bool selector_cgroups_hold(const struct selector *selector, pid_t pid);

/*
 * The command's one cache of the names of cgroups and workloads. It lives as long as the selector.
 */
struct workloads *selector_workloads(const struct selector *selector);

/* Whether it leaves some threads out, on whatever CPU they run. */
bool selector_is_narrow(const struct selector *selector);

/* True inside a pid namespace, where threads outside it are never selected. */
bool selector_in_pid_namespace(const struct selector *selector);

/* Refuses a CPU that is offline or does not exist. */
int check_cpu_online(unsigned int cpu, struct error *err);
